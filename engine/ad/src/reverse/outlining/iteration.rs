//! Makes the iteration function: one iteration of an outlined loop, as a function of its own.
//!
//! It takes the carried values and the inputs. It returns the carried values, the outputs, and whether the loop
//! goes on. [`declare_adjoints`] appends the seeds of the carried tangents to its parameters, and the adjoints of the
//! loop's tangent arguments to its results.
//!
//! It starts as a clone of the loop's function, so its values and blocks keep their numbers.

use super::add_function;
use crate::ir::{
    BasicBlock, Block, Builder, Constant, Context, Function, FunctionId, Inst, Linear, Looping, Op,
    Signature, Terminator, Type, Value,
};
use crate::linearise::Linearised;
use crate::opt::edit::LoopBlocks;
use crate::opt::interface::OutlinedLoop;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Execution {
    /// The function takes the loop's place, so it must fail where the loop would have.
    First,
    /// The loop itself has run without failing, so the function needs no ways to failure.
    Repeated,
}

pub fn add_iteration(linear: &mut Linearised, outlined: &OutlinedLoop, execution: Execution) -> FunctionId {
    let root = &linear.program.functions[outlined.function];
    let mut function = clone_body(root, outlined, execution);
    add_parameters(&mut function, outlined);
    add_return(&mut function, outlined);
    let tangents = outlined.tangent_signature(root);
    add_function(linear, function, tangents)
}

/// A clone of the function with only the loop's blocks, and without the phis of the header.
fn clone_body(root: &Function, outlined: &OutlinedLoop, execution: Execution) -> Function {
    let (flow, header) = (&outlined.flow, outlined.ends.header);
    let failures = match (execution, &outlined.failures) {
        (Execution::First, Some(failures)) => &failures[..],
        _ => &[],
    };
    let is_kept =
        |block: Block| flow.encloses(outlined.scope, flow.scope_of[block]) || failures.contains(&block);

    let mut function = root.clone();
    function.signature = Signature {
        name: format!("{}.step{}", root.signature.name, header.as_u32()),
        context: Context::Joint,
        origin: root.signature.origin,
        ..Signature::default()
    };
    for value in root.all_parameters() {
        function[value].op = Op::Constant(Constant::Undefined);
    }
    for block in root.blocks.keys().filter(|&block| !is_kept(block)) {
        function.blocks[block] = BasicBlock::default();
    }
    for phi in failures.iter().flat_map(|&block| root.phis(block)) {
        let (predecessors, args) = root[phi].incoming().filter(|&(from, _)| is_kept(from)).unzip();
        *function[phi].op.predecessors_mut().expect("it is a phi") = predecessors;
        function[phi].args = args;
    }
    function.blocks[header].insts.drain(..root.phis(header).count());
    function
}

/// Redefines the carried values and the inputs as parameters, and adds an entry that leads to the header.
fn add_parameters(function: &mut Function, outlined: &OutlinedLoop) {
    for (index, value) in (0..).zip(outlined.phis().chain(outlined.inputs.iter().copied())) {
        let ty = function[value].ty.clone();
        function.signature.parameters.push(ty.clone());
        function[value] = Inst::new(Op::Parameter(index), ty, &[]);
    }
    let entry = function.add_block();
    function.entry = entry;
    let builder = &mut Builder::new(function, entry);
    let carried = outlined.carried_tangents.iter().map(|carried| carried.phi);
    for (index, tangent) in (0..).zip(carried.chain(outlined.input_tangents.iter().copied().map(Some))) {
        if let Some(tangent) = tangent {
            builder.function[tangent] =
                Inst::new(Op::Linear(Linear::Parameter(index)), builder.ty(tangent), &[]);
            builder.place(tangent);
        }
    }
    builder.finish(Terminator::Jump(outlined.ends.header));
}

/// Makes the latch return instead of branching.
fn add_return(function: &mut Function, outlined: &OutlinedLoop) {
    let (condition, goes_on_if) = outlined.latch_condition(function);
    let builder = &mut Builder::new(function, outlined.ends.latch);
    let goes_on = if goes_on_if { condition } else { builder.not(condition) };
    for (index, carried) in (0..).zip(&outlined.carried_tangents) {
        builder.emit(Op::Linear(Linear::Return(index)), Type::Void, &[carried.next]);
    }
    let mut values: Vec<Value> = outlined.carried.iter().map(|carried| carried.next).collect();
    values.extend(&outlined.outputs);
    values.push(goes_on);
    builder.function.signature.results = values.iter().map(|&value| builder.ty(value)).collect();
    builder.finish(Terminator::Return { values, rethrow: None });
}

/// Makes an iteration function go round as often as the runtime says, as the loop itself did.
pub fn close_loop(function: &mut Function, outlined: &OutlinedLoop) {
    let (entry, LoopBlocks { header, latch, .. }) = (function.entry, outlined.ends);
    let carried = outlined.carried.iter().chain(&outlined.carried_tangents);
    for (phi, next) in carried.filter_map(|carried| Some((carried.phi?, carried.next))) {
        let start = function.values.push(function[phi].clone());
        let (ty, predecessors) = (function[phi].ty.clone(), vec![entry, latch]);
        let op = if function[phi].op.is_linear() {
            Op::Linear(Linear::Phi(predecessors))
        } else {
            Op::Phi(predecessors)
        };
        function[phi] = Inst::new(op, ty, &[start, next]);
        function.blocks[entry]
            .insts
            .iter_mut()
            .filter(|value| **value == phi)
            .for_each(|value| *value = start);
        function.blocks[header].insts.insert(0, phi);
    }
    let returns = function.blocks[latch].insts.len() - outlined.carried_tangents.len();
    let exit = function.split_block(latch, returns);
    let builder = &mut Builder::new(function, latch);
    let tapes_more = builder.looping(Looping::TapesMore, &[]);
    function.blocks[latch].terminator = Terminator::Branch(tapes_more, header, exit);
}

/// Gives an iteration function the signature with which its driver calls it. It returns undefined adjoints until
/// its reverse sweep is emitted.
pub fn declare_adjoints(linear: &mut Linearised, id: FunctionId) {
    let (function, tangents) = (&mut linear.program.functions[id], &linear.tangents[id]);
    function.signature.parameters.extend(tangents.results.iter().cloned());
    function.signature.results.extend(tangents.parameters.iter().cloned());
    let mut values = function.returned().to_vec();
    values.extend(tangents.parameters.iter().map(|ty| function.constant(Constant::Undefined, ty.clone())));
    let return_block = function.return_block().expect("an iteration returns");
    function.blocks[return_block].terminator = Terminator::Return { values, rethrow: None };
}
