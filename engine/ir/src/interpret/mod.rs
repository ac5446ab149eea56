//! An interpreter, with which file tests run programs and their derivatives without LLVM.
//!
//! It is strict: an access beyond a block, a use of freed memory, and a tape that is popped otherwise than it was pushed are
//! errors. It knows `f32` and `f64`, the common rows of the rule table, and the routines for the tape, the shadows and
//! checkpoints. It does not run tags, threads, exceptions or the host's code, and says so.

mod arithmetic;
mod memory;
mod routines;

pub use memory::Memory;

use crate::external::Behaviour;
use crate::{
    Block, Constant, Context, Function, FunctionId, GlobalId, Inst, Op, Program, Terminator, Type, Value,
};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use routines::Runtime;
use smallvec::{SmallVec, smallvec};

/// A value: the bits of each of its scalars, in the order of [`Type::scalars`].
pub type Datum = SmallVec<[u128; 1]>;

/// The error says why the program has stopped.
pub type Outcome<T> = Result<T, String>;

/// Programs in tests are small, so one that runs longer or deeper does not end.
const MOST_STEPS: u64 = 10_000_000;
const DEEPEST_CALLS: usize = 100;

pub struct Interpreter<'p> {
    program: &'p Program,
    pub memory: Memory,
    globals: PrimaryMap<GlobalId, u64>,
    runtime: Runtime,
    /// The text of each message, whose address is its number plus one.
    messages: Vec<&'p str>,
    steps: u64,
    depth: usize,
}

struct Frame<'p> {
    function: &'p Function,
    arguments: Vec<Datum>,
    values: SecondaryMap<Value, Datum>,
    /// The results of each call.
    results: SecondaryMap<Value, Vec<Datum>>,
    /// The blocks that end with this call.
    stack: Vec<u64>,
}

impl<'p> Interpreter<'p> {
    /// The program must be well formed. Its globals start at zero.
    pub fn new(program: &'p Program) -> Self {
        let mut memory = Memory::default();
        let globals =
            program.globals.values().map(|global| memory.allocate(global.ty.size(), true)).collect();
        Interpreter {
            program,
            memory,
            globals,
            runtime: Runtime::default(),
            messages: Vec::new(),
            steps: 0,
            depth: 0,
        }
    }

    /// The most bytes that the tape has held at once.
    pub fn tape_bytes(&self) -> u64 {
        self.runtime.most_tape_bytes
    }

    pub fn call(&mut self, id: FunctionId, arguments: Vec<Datum>) -> Outcome<Vec<Datum>> {
        let function = &self.program.functions[id];
        if function.signature.team.is_some() || self.depth == DEEPEST_CALLS {
            return Err(format!("cannot run this call of `{}`", function.signature.name));
        }
        let (values, results) = Default::default();
        let mut frame = Frame { function, arguments, values, results, stack: Vec::new() };
        self.depth += 1;
        let results = self.run(&mut frame)?;
        self.depth -= 1;
        if function.signature.context == Context::Owned {
            self.end_request()?;
        }
        for block in frame.stack {
            self.memory.free(block)?;
        }
        Ok(results)
    }

    /// Writes back what the reverse sweep has undone, and frees what was deferred. After a split request, the caller does this.
    pub fn end_request(&mut self) -> Outcome<()> {
        self.runtime.close(&mut self.memory)
    }

    fn run(&mut self, frame: &mut Frame<'p>) -> Outcome<Vec<Datum>> {
        let function = frame.function;
        let mut block = function.entry;
        loop {
            for &value in function.blocks[block].insts.iter().skip(function.phis(block).count()) {
                let located = |problem| format!("{problem}, at {value} of `{}`", function.signature.name);
                frame.values[value] = self.instruction(frame, value).map_err(located)?;
            }
            self.steps += 1 + function.blocks[block].insts.len() as u64;
            let next = match &function.blocks[block].terminator {
                _ if self.steps > MOST_STEPS => return Err("the program does not end".to_owned()),
                Terminator::Jump(target) => *target,
                Terminator::Branch(condition, yes, no) => {
                    *if self.operand(frame, *condition)?[0] != 0 { yes } else { no }
                }
                Terminator::Switch { value, cases, default } => {
                    let number = self.operand(frame, *value)?[0];
                    cases.iter().find(|case| case.0 == number).map_or(*default, |case| case.1)
                }
                Terminator::Return { values, .. } => return self.operands(frame, values),
                Terminator::Unwind(_) => return Err("cannot run an exception".to_owned()),
                Terminator::Unreachable => return Err(format!("{block} is reached, but is unreachable")),
            };
            self.enter(frame, block, next)?;
            block = next;
        }
    }

    /// All phis of a block take their values at once.
    fn enter(&mut self, frame: &mut Frame<'p>, from: Block, to: Block) -> Outcome<()> {
        let function = frame.function;
        let incoming: Vec<Value> = function.phis(to).map(|phi| function[phi].incoming_from(from)).collect();
        for (phi, datum) in function.phis(to).zip(self.operands(frame, &incoming)?) {
            frame.values[phi] = datum;
        }
        Ok(())
    }

    fn operands(&mut self, frame: &Frame<'p>, values: &[Value]) -> Outcome<Vec<Datum>> {
        values.iter().map(|&value| self.operand(frame, value)).collect()
    }

    fn operand(&mut self, frame: &Frame<'p>, value: Value) -> Outcome<Datum> {
        let Inst { op, ty, .. } = &frame.function[value];
        let bits = match op {
            Op::Parameter(index) => return Ok(frame.arguments[*index as usize].clone()),
            Op::Variable(_) => return Err("cannot run a variable before it is promoted".to_owned()),
            Op::Constant(Constant::Foreign(_, Some(bytes))) if !bytes.is_empty() => {
                return Ok(memory::decode(bytes, ty));
            }
            Op::Constant(Constant::Zero | Constant::Undefined | Constant::Foreign(..)) => 0,
            Op::Constant(Constant::Int(number)) => arithmetic::wrap(*number, ty.element()),
            Op::Constant(Constant::Float(number)) => arithmetic::from_float(*number, ty.element())?,
            Op::Constant(Constant::Global(global)) => self.globals[*global].into(),
            Op::Constant(Constant::Message(text)) => {
                self.messages.push(text);
                self.messages.len() as u128
            }
            _ => return Ok(frame.values[value].clone()),
        };
        Ok(smallvec![bits; ty.scalars().len()])
    }

    fn instruction(&mut self, frame: &mut Frame<'p>, value: Value) -> Outcome<Datum> {
        let function = frame.function;
        let inst = &function[value];
        let args = self.operands(frame, &inst.args)?;
        let word = |index: usize| args[index][0] as u64;
        if inst.condition().is_some() && word(args.len() - 1) == 0 {
            return Ok(smallvec![0; inst.ty.scalars().len()]);
        }
        let result = match &inst.op {
            Op::Alloca { element, .. } => {
                let block = self.memory.allocate(word(0) * element.stride(), false);
                frame.stack.push(block);
                block
            }
            Op::Load(_) => return self.memory.load(word(0), &inst.ty),
            Op::Store(access) if !access.adds => {
                self.memory.store(word(1), function.accessed_type(inst), &args[0])?;
                0
            }
            Op::Copy(_) => {
                self.memory.copy(word(0), word(1), word(2))?;
                0
            }
            Op::Fill => {
                self.memory.bytes(word(0), word(2))?.fill(word(1) as u8);
                0
            }
            Op::Call(callee) => {
                frame.results[value] = self.call(*callee, args)?;
                0
            }
            Op::Result(index) => return Ok(frame.results[inst.args[0]][*index as usize].clone()),
            Op::Repeats(_) | Op::Threw => 0,
            Op::External(external) => match &external.behaviour {
                Behaviour::Allocate { size, zeroed, .. } => {
                    self.memory.allocate(size.iter().map(|&index| word(index as usize)).product(), *zeroed)
                }
                Behaviour::Free(_) => {
                    self.memory.free(word(0))?;
                    0
                }
                Behaviour::Mark(_) | Behaviour::Declare(_) => 0,
                _ => return Err(format!("cannot run `{}`", external.name)),
            },
            Op::Runtime(routine) => {
                let words: Vec<u64> = (0..args.len()).map(word).collect();
                self.runtime.call(*routine, &words, &mut self.memory, &self.messages)?
            }
            _ => {
                let types: Vec<&Type> = inst.args.iter().map(|&arg| &function[arg].ty).collect();
                return arithmetic::compute(inst, &types, &args);
            }
        };
        Ok(smallvec![result.into()])
    }
}
