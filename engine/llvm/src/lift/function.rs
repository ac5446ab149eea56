//! Lifts one function: its signature, its operands and its control flow.
//!
//! The engine knows nothing of unwinding. An `invoke` becomes a call, a test of whether it threw, and a branch, and a
//! landing pad becomes a phi of what its calls caught. All ways out that are reversed are merged into one return.

use super::{Lifter, Purpose};
use crate::binding::{Block, Opcode, Value};
use crate::inspect::trace::named_in;
use crate::languages::openmp;
use crate::runtime::ON_TAGS;
use enzyme_cc_ad::ir::{self, Constant, Op, Terminator};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct FunctionLifter<'a, 'l> {
    pub outer: &'a mut Lifter<'l>,
    pub source: Value,
    pub builder: ir::Builder<'a>,
    blocks: FxHashMap<Block, ir::Block>,
    values: FxHashMap<Value, ir::Value>,
    /// The address of each of a GPU's variables, in the generic address space.
    pub generic: FxHashMap<Value, ir::Value>,
    pub latest_call: Option<ir::Value>,
    /// What each block's `invoke` caught.
    caught: FxHashMap<Block, ir::Value>,
    exits: Vec<Exit>,
}

/// A way out of the function that is reversed: a return, or unwinding to a handler within the request.
struct Exit {
    block: ir::Block,
    result: Option<ir::Value>,
    exception: Option<ir::Value>,
}

fn signature(outer: &mut Lifter, source: Value) -> ir::Signature {
    let result = outer.handles.lift_type(source.value_type().result());
    let features = |function: Value| function.attributes().string("target-features");
    // LLVM tells copies of a function apart by a dot and a number.
    let name = source.name();
    let is_of_copy = |last: char| last == '.' || (last.is_ascii_digit() && name.contains('.'));
    ir::Signature {
        name: name.trim_end_matches(is_of_copy).to_owned(),
        results: if result == ir::Type::Void { Vec::new() } else { vec![result] },
        origin: Some(outer.handles.add(source)),
        has_own_target: features(source).is_some() && features(source) != features(outer.functions[0]),
        works_on_tags: source.attributes().string(ON_TAGS).is_some(),
        team: source
            .attributes()
            .string(openmp::TEAM)
            .map(|kind| if kind == crate::languages::jobs::JOB { ir::Team::Job } else { ir::Team::Runs }),
        ..ir::Signature::default()
    }
}

/// The lanes of a constant vector, if each is known.
fn lanes_of(value: Value) -> Option<Vec<Value>> {
    if !value.is_constant() || !value.ty().is_vector() {
        return None;
    }
    (0..value.ty().lanes()).map(|lane| value.aggregate_element(lane)).collect()
}

impl FunctionLifter<'_, '_> {
    pub fn lift(outer: &mut Lifter, source: Value) -> ir::Function {
        let mut function = ir::Function::new(signature(outer, source));
        let values = source
            .parameters()
            .map(|parameter| (parameter, function.add_parameter(outer.handles.lift_type(parameter.ty()))))
            .collect();
        let entry = function.entry;
        let blocks = source
            .blocks()
            .enumerate()
            .map(|(index, block)| (block, if index == 0 { entry } else { function.add_block() }))
            .collect();
        let passes = outer.around.passes;
        let loops = match outer.purpose {
            Purpose::Differentiating => passes.count_loops(source),
            Purpose::Editing => Vec::new(),
        };
        let mut lifter = FunctionLifter {
            outer,
            source,
            builder: ir::Builder::new(&mut function, entry),
            blocks,
            values,
            generic: FxHashMap::default(),
            latest_call: None,
            caught: FxHashMap::default(),
            exits: Vec::new(),
        };
        for block in source.blocks() {
            lifter.builder.block = lifter.blocks[&block];
            for instruction in block.instructions() {
                lifter.instruction(instruction);
            }
        }
        for counted in loops {
            lifter.builder.block = lifter.blocks[&counted.preheader];
            let count = lifter.operand(counted.repeats);
            lifter.builder.emit(Op::Repeats(lifter.blocks[&counted.header]), ir::Type::Void, &[count]);
        }
        lifter.merge_exits();
        passes.forget(source);
        function
    }

    /// An instruction that has not been lifted yet gets its value now, and `define` fills that in.
    /// Constants are made anew for each use, because the engine learns what each one's bytes are.
    pub fn operand(&mut self, value: Value) -> ir::Value {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let ty = self.outer.handles.lift_type(value.ty());
        if value.is_instruction() {
            let placeholder = self.builder.function.constant(Constant::Undefined, ty);
            self.values.insert(value, placeholder);
            return placeholder;
        }
        let constant = self.constant(value);
        self.builder.function.constant(constant, ty)
    }

    pub fn operands(&mut self, values: impl IntoIterator<Item = Value>) -> Vec<ir::Value> {
        values.into_iter().map(|value| self.operand(value)).collect()
    }

    fn constant(&mut self, value: Value) -> Constant {
        if value.is_alias() && value.aliasee().is_variable() {
            return self.constant(value.aliasee());
        }
        if value.is_variable() {
            return Constant::Global(self.outer.globals.id(value));
        }
        if value.is_undefined() {
            return Constant::Undefined;
        }
        let lanes = lanes_of(value);
        let scalar = match &lanes {
            Some(lanes) if lanes.iter().all(|lane| *lane == lanes[0]) => lanes[0],
            _ => value,
        };
        if let Some(number) = scalar.as_int() {
            return Constant::Int(number);
        }
        if let Some(number) = scalar.as_float() {
            return Constant::Float(number);
        }
        if value.is_constant() && value.is_zero() {
            return Constant::Zero;
        }
        let may_point = value.is_constant() && named_in(value).iter().any(|global| global.is_variable());
        let bytes = lanes.and_then(|lanes| self.bytes_of_integers(&lanes)).unwrap_or_default();
        Constant::Foreign(self.outer.handles.add(value), if may_point { None } else { Some(bytes) })
    }

    /// An undefined lane counts as zero.
    fn bytes_of_integers(&self, lanes: &[Value]) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        for lane in lanes {
            let number = if lane.is_undefined() { 0 } else { lane.as_int()? };
            let width = self.outer.handles.module.size_of(lane.ty()).min(16) as usize;
            bytes.extend(&number.to_le_bytes()[..width]);
        }
        Some(bytes)
    }

    /// Places the value of an instruction. Lowering will generate it from `op`.
    pub fn define(&mut self, instruction: Value, op: Op, args: &[ir::Value]) -> ir::Value {
        let value = self.operand(instruction);
        // A GPU's threads are numbered by unsigned arithmetic, and a launch has fewer than 2^32 along an axis.
        let may_wrap = !self.outer.handles.module.is_device() && super::wrapping::may_show_in(instruction);
        let source = ir::Source { origin: None, location: self.builder.location, may_wrap };
        self.builder.function[value] = ir::Inst { source, ..ir::Inst::new(op, self.builder.ty(value), args) };
        self.builder.place(value)
    }

    /// Has lowering clone the instruction that is being lifted, for this value.
    pub fn keep_origin(&mut self, value: ir::Value) -> ir::Value {
        self.builder.function[value].source.origin = self.builder.location;
        value
    }

    /// Places the value of an instruction that lowering will clone.
    pub fn define_clone(&mut self, instruction: Value, op: Op, args: &[ir::Value]) -> ir::Value {
        let value = self.define(instruction, op, args);
        self.keep_origin(value)
    }

    /// LLVM lists a predecessor once for each of its edges, and the engine only once.
    pub fn phi(&mut self, instruction: Value, mut incoming: Vec<(Block, ir::Value)>) {
        let mut seen = FxHashSet::default();
        incoming.retain(|&(block, _)| seen.insert(block));
        let (blocks, args): (Vec<_>, Vec<_>) =
            incoming.into_iter().map(|(block, value)| (self.blocks[&block], value)).unzip();
        self.define(instruction, Op::Phi(blocks), &args);
    }

    fn caught_in(&mut self, block: Block, ty: ir::Type) -> ir::Value {
        *self.caught.entry(block).or_insert_with(|| self.builder.function.add(Op::Caught, ty, &[]))
    }

    pub fn landing_pad(&mut self, pad: Value) {
        let ty = self.outer.handles.lift_type(pad.ty());
        let invokes = pad.block().users().into_iter().rev().map(Value::block);
        let incoming = invokes.map(|block| (block, self.caught_in(block, ty.clone()))).collect();
        self.phi(pad, incoming);
    }

    pub fn terminator(&mut self, terminator: Value) {
        let targets: Vec<ir::Block> = terminator.successors().map(|block| self.blocks[&block]).collect();
        let leaves_request = self.source == self.outer.functions[0] || !self.outer.around.catches;
        let block = self.builder.block;
        let lifted = match terminator.opcode() {
            Some(Opcode::LLVMBr) if terminator.is_conditional() => {
                Terminator::Branch(self.operand(terminator.condition()), targets[0], targets[1])
            }
            Some(Opcode::LLVMBr) => Terminator::Jump(targets[0]),
            Some(Opcode::LLVMSwitch) => {
                let case = |index: u32| terminator.case(index).as_int().expect("a case has at most 128 bits");
                Terminator::Switch {
                    value: self.operand(terminator.operand(0)),
                    cases: (1..).zip(&targets[1..]).map(|(index, &to)| (case(index), to)).collect(),
                    default: targets[0],
                }
            }
            // The engine sees where these may lead, but not why.
            Some(Opcode::LLVMIndirectBr | Opcode::LLVMCallBr) if !targets.is_empty() => Terminator::Switch {
                value: self.builder.function.constant(Constant::Undefined, ir::Type::WORD),
                cases: (1..).zip(targets[1..].iter().copied()).collect(),
                default: targets[0],
            },
            Some(Opcode::LLVMInvoke) => {
                let call = self.latest_call.expect("the invoke has been lifted as a call");
                let ty = self.outer.handles.lift_type(terminator.successor(1).landing_pad().ty());
                let caught = self.caught_in(terminator.block(), ty);
                self.builder.function[caught].args.push(call);
                self.builder.place(caught);
                let threw = self.builder.emit(Op::Threw, ir::Type::BOOL, &[call]);
                Terminator::Branch(threw, targets[1], targets[0])
            }
            Some(Opcode::LLVMResume) if leaves_request => {
                Terminator::Unwind(self.operand(terminator.operand(0)))
            }
            // `merge_exits` gives these two their terminators.
            Some(Opcode::LLVMResume) => {
                let exception = Some(self.operand(terminator.operand(0)));
                self.exits.push(Exit { block, result: None, exception });
                Terminator::Unreachable
            }
            Some(Opcode::LLVMRet) => {
                let result = terminator.operands().next().map(|value| self.operand(value));
                self.exits.push(Exit { block, result, exception: None });
                Terminator::Unreachable
            }
            _ => Terminator::Unreachable,
        };
        self.builder.finish(lifted);
    }

    /// Gives the function its single return.
    fn merge_exits(&mut self) {
        let (builder, exits) = (&mut self.builder, &self.exits);
        match exits[..] {
            [] => return,
            [Exit { block, result, exception: None }] => {
                builder.function.blocks[block].terminator =
                    Terminator::Return { values: result.into_iter().collect(), rethrow: None };
                return;
            }
            _ => builder.block = builder.function.add_block(),
        }
        for exit in exits {
            builder.function.blocks[exit.block].terminator = Terminator::Jump(builder.block);
        }
        // An exit that has no such value gives zero.
        let merge = |builder: &mut ir::Builder, ty: ir::Type, values: Vec<Option<ir::Value>>| {
            let args: Vec<_> =
                values.into_iter().map(|value| value.unwrap_or_else(|| builder.zero(ty.clone()))).collect();
            builder.emit(Op::Phi(exits.iter().map(|exit| exit.block).collect()), ty, &args)
        };
        let results = builder.function.signature.results.clone();
        let values = results
            .into_iter()
            .map(|ty| merge(builder, ty, exits.iter().map(|exit| exit.result).collect()))
            .collect();
        let rethrow = exits.iter().find_map(|exit| exit.exception).map(|exception| {
            let flags =
                exits.iter().map(|exit| exit.exception.map(|_| builder.int(1, ir::Type::BOOL))).collect();
            [
                merge(builder, ir::Type::BOOL, flags),
                merge(builder, builder.ty(exception), exits.iter().map(|exit| exit.exception).collect()),
            ]
        });
        builder.finish(Terminator::Return { values, rethrow });
    }
}
