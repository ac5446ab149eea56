//! Turns prepared functions into the engine's IR.
//!
//! The engine knows nothing of unwinding: an `invoke` becomes a call, a test of whether it threw,
//! and a branch, and a landing pad becomes a phi of what its calls caught.

mod instruction;
mod wrapping;

use crate::Settings;
use crate::binding::{Block, Module, Opcode, PassManager, Value};
use crate::calls::targets::is_virtual_table;
use crate::inspect::annotations::Annotations;
use crate::inspect::handles::{Globals, Handles};
use crate::inspect::names::demangle;
use crate::inspect::trace::named_in;
use crate::runtime::ON_TAGS;
use enzyme_cc_ad::ir::{self, Constant, FunctionId, Op, Program, Terminator, Users};
use enzyme_cc_ad::request::Mode;
use rustc_hash::{FxHashMap, FxHashSet};

/// What lifting reads besides the functions.
#[derive(Clone, Copy)]
pub struct Surroundings<'s> {
    pub passes: &'s PassManager,
    pub annotations: &'s Annotations,
    pub settings: &'s Settings,
    pub mode: Mode,
    /// The functions that are lifted when they are called.
    pub prepared: &'s FxHashSet<Value>,
    /// An exception can be caught within the request.
    pub catches: bool,
    /// The `__shared__` variables that the kernel also uses outside the root.
    pub used_outside: &'s [Value],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// The program gets all that LLVM knows and the analyses can use, and the rules for its calls.
    Differentiating,
    /// The program has nothing but what the functions have.
    Editing,
}

/// The functions may gain instructions that compute how often their loops repeat.
pub fn lift(root: Value, globals: Globals, handles: &mut Handles, around: Surroundings) -> Program {
    lift_program(root, globals, handles, around, Purpose::Differentiating)
}

/// Lifts a function that need not be prepared, so that [`apply_edits`](crate::lower::edits::apply_edits) can change it.
/// The location of each instruction and block is then the very instruction or terminator that it stands for.
pub fn lift_for_editing(root: Value, handles: &mut Handles, around: Surroundings) -> Program {
    lift_program(root, Globals::default(), handles, around, Purpose::Editing)
}

fn lift_program(
    root: Value,
    globals: Globals,
    handles: &mut Handles,
    around: Surroundings,
    purpose: Purpose,
) -> Program {
    let mut lifter =
        Lifter { around, purpose, handles, globals, functions: vec![root], ids: FxHashMap::default() };
    let mut program = Program::default();
    while let Some(&function) = lifter.functions.get(program.functions.len()) {
        program.functions.push(FunctionLifter::lift(&mut lifter, function));
    }
    for variable in lifter.globals.0 {
        let users = match variable {
            _ if !handles.module.is_device() || variable.is_read_only() => Users::Request,
            _ if crate::languages::gpu::is_shared(variable) => Users::Block,
            _ => Users::Grid,
        };
        let is_fixed = variable.is_read_only() && !variable.is_interposable();
        program.globals.push(ir::Global {
            name: demangle(&variable.name()),
            ty: handles.lift_type(variable.value_type()),
            handle: handles.add(variable),
            constant: variable.is_read_only(),
            address_stored: is_stored(variable),
            inactive: around.annotations.is_inactive_variable(variable),
            nulls: variable
                .initializer()
                .filter(|_| is_fixed)
                .map(|it| nulls(handles.module, it))
                .unwrap_or_default(),
            is_virtual_table: is_virtual_table(variable),
            users,
            is_thread_local: variable.is_thread_local(),
            is_used_outside: users == Users::Grid || around.used_outside.contains(&variable),
        });
    }
    program
}

/// The offsets of the null pointers within a record. Variables are initialised from such constants.
fn nulls(module: Module, constant: Value) -> Vec<u64> {
    let ty = constant.ty();
    let of_field = |index: u32| {
        let inner = constant.aggregate_element(index).map(|field| nulls(module, field)).unwrap_or_default();
        inner.into_iter().map(move |offset| offset + module.offset_of(ty, index))
    };
    match ty.is_struct() {
        true => (0..ty.field_count()).flat_map(of_field).collect(),
        false => Vec::from_iter((ty.is_pointer() && constant.is_zero()).then_some(0)),
    }
}

/// Whether the address is seen to go into memory, or out of a function, by way of any variables and calls. This
/// only chooses between tags and a check at run time.
fn is_stored(variable: Value) -> bool {
    let (mut pending, mut seen) = (vec![variable], FxHashSet::default());
    while let Some(address) = pending.pop() {
        for user in address.users().into_iter().filter(|&user| seen.insert((address, user))) {
            match user.opcode() {
                Some(Opcode::LLVMStore) if user.operand(0) != address => {}
                Some(Opcode::LLVMStore) if user.operand(1).is(Opcode::LLVMAlloca) => {
                    pending.extend(user.operand(1).users().into_iter().filter(|it| it.is(Opcode::LLVMLoad)));
                }
                Some(Opcode::LLVMStore | Opcode::LLVMRet) => return true,
                Some(
                    Opcode::LLVMGetElementPtr
                    | Opcode::LLVMAddrSpaceCast
                    | Opcode::LLVMPHI
                    | Opcode::LLVMSelect,
                ) => pending.push(user),
                Some(Opcode::LLVMCall | Opcode::LLVMInvoke) => {
                    let callee = user.called_function().filter(|callee| !callee.is_declaration());
                    let passed =
                        callee.into_iter().flat_map(|callee| user.arguments().zip(callee.parameters()));
                    pending.extend(passed.filter(|pair| pair.0 == address).map(|pair| pair.1));
                }
                Some(_) => {}
                None if !user.is_variable() => pending.push(user),
                None if !user.name().contains("__enzyme_") && !user.name().starts_with("llvm.") => {
                    return true;
                }
                None => {}
            }
        }
    }
    false
}

struct Lifter<'l> {
    around: Surroundings<'l>,
    purpose: Purpose,
    handles: &'l mut Handles,
    globals: Globals,
    functions: Vec<Value>,
    ids: FxHashMap<Value, FunctionId>,
}

impl Lifter<'_> {
    fn function_id(&mut self, function: Value) -> FunctionId {
        *self.ids.entry(function).or_insert_with(|| {
            self.functions.push(function);
            FunctionId::from_u32(self.functions.len() as u32 - 1)
        })
    }
}

struct FunctionLifter<'a, 'l> {
    outer: &'a mut Lifter<'l>,
    source: Value,
    builder: ir::Builder<'a>,
    blocks: FxHashMap<Block, ir::Block>,
    values: FxHashMap<Value, ir::Value>,
    /// The address of each of a GPU's variables, in the generic address space.
    generic: FxHashMap<Value, ir::Value>,
    /// The latest call, and what each block's `invoke` caught.
    latest_call: Option<ir::Value>,
    caught: FxHashMap<Block, ir::Value>,
    /// Each way out that is reversed: its block, its result, and its exception.
    exits: Vec<(ir::Block, Option<ir::Value>, Option<ir::Value>)>,
}

impl FunctionLifter<'_, '_> {
    fn lift(outer: &mut Lifter, source: Value) -> ir::Function {
        let result = outer.handles.lift_type(source.value_type().result());
        let features = |function: Value| function.attributes().string("target-features");
        let mut function = ir::Function::new(ir::Signature {
            name: source
                .name()
                .trim_end_matches(|last: char| {
                    last == '.' || last.is_ascii_digit() && source.name().contains('.')
                })
                .to_owned(),
            results: Some(result).filter(|result| *result != ir::Type::Void).into_iter().collect(),
            origin: Some(outer.handles.add(source)),
            has_own_target: features(source).is_some() && features(source) != features(outer.functions[0]),
            works_on_tags: source.attributes().string(ON_TAGS).is_some(),
            team: source.attributes().string(crate::languages::openmp::TEAM).map(|_| ir::Team::Runs),
            ..ir::Signature::default()
        });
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
        let loops =
            if outer.purpose == Purpose::Differentiating { passes.count_loops(source) } else { Vec::new() };
        let builder = ir::Builder::new(&mut function, entry);
        let mut lifter = FunctionLifter {
            outer,
            source,
            builder,
            blocks,
            values,
            generic: FxHashMap::default(),
            latest_call: None,
            caught: FxHashMap::default(),
            exits: Vec::new(),
        };
        for block in source.blocks() {
            lifter.builder.block = lifter.blocks[&block];
            block.instructions().for_each(|instruction| lifter.instruction(instruction));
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

    /// Constants are made anew for each use, because the engine learns what each one's bytes are.
    fn operand(&mut self, value: Value) -> ir::Value {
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

    fn constant(&mut self, value: Value) -> Constant {
        if value.is_alias() && value.aliasee().is_variable() {
            return self.constant(value.aliasee());
        }
        let lanes =
            || (0..value.ty().lanes()).map(|lane| value.aggregate_element(lane)).collect::<Option<Vec<_>>>();
        let lanes = (value.is_constant() && value.ty().is_vector()).then(lanes).flatten();
        let scalar = lanes
            .as_ref()
            .filter(|lanes| lanes.iter().all(|lane| *lane == lanes[0]))
            .map_or(value, |lanes| lanes[0]);
        match (scalar.as_int(), scalar.as_float()) {
            _ if value.is_variable() => Constant::Global(self.outer.globals.id(value)),
            _ if value.is_undefined() => Constant::Undefined,
            (Some(number), _) => Constant::Int(number),
            (_, Some(number)) => Constant::Float(number),
            _ if value.is_constant() && value.is_zero() => Constant::Zero,
            _ => {
                let width = self.outer.handles.module.size_of(value.ty().scalar()).min(16) as usize;
                let lane_bytes = |lane: &Value| {
                    Some(lane.as_int().or(lane.is_undefined().then_some(0))?.to_le_bytes()[..width].to_vec())
                };
                let bytes = lanes
                    .and_then(|lanes| lanes.iter().map(lane_bytes).collect::<Option<Vec<_>>>())
                    .map(|lanes| lanes.concat());
                let may_point =
                    value.is_constant() && named_in(value).iter().any(|global| global.is_variable());
                Constant::Foreign(
                    self.outer.handles.add(value),
                    if may_point { None } else { Some(bytes.unwrap_or_default()) },
                )
            }
        }
    }

    /// Places the engine's value for an instruction, which a phi may already have named.
    fn define(&mut self, instruction: Value, op: Op, args: &[ir::Value], origin: bool) -> ir::Value {
        let value = self.operand(instruction);
        let location = self.builder.location;
        // A GPU's threads are numbered by unsigned arithmetic, and a launch has fewer than 2^32 along an axis.
        let may_wrap = !self.outer.handles.module.is_device() && wrapping::may_show_in(instruction);
        let source = ir::Source { origin: location.filter(|_| origin), location, may_wrap };
        self.builder.function[value] = ir::Inst { source, ..ir::Inst::new(op, self.builder.ty(value), args) };
        self.builder.place(value)
    }

    fn phi(&mut self, instruction: Value, incoming: impl Iterator<Item = (Block, ir::Value)>) {
        let mut seen = FxHashSet::default();
        let (blocks, args): (Vec<_>, Vec<_>) = incoming
            .filter(|edge| seen.insert(edge.0))
            .map(|(block, value)| (self.blocks[&block], value))
            .unzip();
        self.define(instruction, Op::Phi(blocks), &args, false);
    }

    fn caught_in(&mut self, block: Block, ty: ir::Type) -> ir::Value {
        *self.caught.entry(block).or_insert_with(|| self.builder.function.add(Op::Caught, ty, &[]))
    }

    fn landing_pad(&mut self, pad: Value) {
        let ty = self.outer.handles.lift_type(pad.ty());
        let invokes = pad.block().users().into_iter().rev().map(Value::block);
        let incoming: Vec<_> = invokes.map(|block| (block, self.caught_in(block, ty.clone()))).collect();
        self.phi(pad, incoming.into_iter());
    }

    fn exit(&mut self, terminator: Value) {
        let targets: Vec<ir::Block> = terminator.successors().map(|block| self.blocks[&block]).collect();
        let is_root = self.source == self.outer.functions[0];
        let exit = match terminator.opcode() {
            Some(Opcode::LLVMBr) if terminator.is_conditional() => {
                Terminator::Branch(self.operand(terminator.condition()), targets[0], targets[1])
            }
            Some(Opcode::LLVMBr) => Terminator::Jump(targets[0]),
            Some(Opcode::LLVMSwitch) => Terminator::Switch {
                value: self.operand(terminator.operand(0)),
                cases: (1..)
                    .zip(&targets[1..])
                    .map(|(index, &to)| {
                        (terminator.case(index).as_int().expect("a case of at most 128 bits"), to)
                    })
                    .collect(),
                default: targets[0],
            },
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
                Terminator::Branch(
                    self.builder.emit(Op::Threw, ir::Type::BOOL, &[call]),
                    targets[1],
                    targets[0],
                )
            }
            Some(Opcode::LLVMResume) if is_root || !self.outer.around.catches => {
                Terminator::Unwind(self.operand(terminator.operand(0)))
            }
            Some(opcode @ (Opcode::LLVMRet | Opcode::LLVMResume)) => {
                let value = terminator.operands().next().map(|value| self.operand(value));
                let (result, exception) =
                    if opcode == Opcode::LLVMRet { (value, None) } else { (None, value) };
                self.exits.push((self.builder.block, result, exception));
                Terminator::Unreachable
            }
            _ => Terminator::Unreachable,
        };
        self.builder.finish(exit);
    }

    /// Gives the function its single return.
    fn merge_exits(&mut self) {
        let (builder, exits) = (&mut self.builder, &self.exits);
        match exits[..] {
            [] => return,
            [(block, result, None)] => {
                builder.function.blocks[block].terminator =
                    Terminator::Return { values: result.into_iter().collect(), rethrow: None };
                return;
            }
            _ => builder.block = builder.function.add_block(),
        }
        exits
            .iter()
            .for_each(|exit| builder.function.blocks[exit.0].terminator = Terminator::Jump(builder.block));
        let merge = |builder: &mut ir::Builder, ty: ir::Type, values: Vec<Option<ir::Value>>| {
            let args: Vec<_> =
                values.into_iter().map(|value| value.unwrap_or_else(|| builder.zero(ty.clone()))).collect();
            builder.emit(Op::Phi(exits.iter().map(|exit| exit.0).collect()), ty, &args)
        };
        let results = builder.function.signature.results.clone();
        let values = results
            .into_iter()
            .map(|ty| merge(builder, ty, exits.iter().map(|exit| exit.1).collect()))
            .collect();
        let rethrow = exits.iter().find_map(|exit| exit.2).map(|exception| {
            let flags = exits.iter().map(|exit| exit.2.map(|_| builder.int(1, ir::Type::BOOL))).collect();
            [
                merge(builder, ir::Type::BOOL, flags),
                merge(builder, builder.ty(exception), exits.iter().map(|exit| exit.2).collect()),
            ]
        });
        builder.finish(Terminator::Return { values, rethrow });
    }
}
