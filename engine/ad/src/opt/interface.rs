//! The interface of a loop that is to be outlined: its live-in and live-out values, and what it carries from one
//! iteration to the next.
//!
//! To its function, the outlined loop looks like a call. Its tangent arguments are the starts of the carried tangents
//! and then the tangent inputs, and its tangent results are the carried tangents after the last iteration.

use crate::flow::{Flow, Scope};
use crate::ir::{Block, Builder, Constant, Function, FunctionId, Inst, Linear, Op, Terminator, Type, Value};
use crate::linearise::TangentSignature;
use crate::opt::edit::{LoopBlocks, clear_blocks, remove_instructions};
use rustc_hash::FxHashSet;

/// A value that one iteration hands to the next.
#[derive(Clone, Copy)]
pub struct Carried {
    /// Absent for a tangent that no iteration reads, but that leaves the loop.
    pub phi: Option<Value>,
    pub start: Value,
    pub next: Value,
}

/// A loop that can only be left at its latch on a way to its function's return.
pub struct OutlinedLoop {
    pub function: FunctionId,
    /// The function's flow before the loop was outlined.
    pub flow: Flow,
    pub scope: Scope,
    pub ends: LoopBlocks,
    pub exit: Block,
    pub carried: Vec<Carried>,
    /// Defined before the loop, and used in it.
    pub inputs: Vec<Value>,
    /// Defined in the loop, and used after it.
    pub outputs: Vec<Value>,
    pub carried_tangents: Vec<Carried>,
    pub input_tangents: Vec<Value>,
    pub output_tangents: Vec<Value>,
    /// The blocks outside the loop through which it may end the program. Absent if it may also unwind.
    pub failures: Option<Vec<Block>>,
}

impl OutlinedLoop {
    /// Absent if the loop has another way out.
    pub fn of(id: FunctionId, function: &mut Function, header: Block) -> Option<OutlinedLoop> {
        let flow = Flow::new(function);
        let scope = flow.loop_headed_by(header)?;
        let exit = flow.only_exit(function, scope)?;
        let ends = LoopBlocks::of(&flow, scope);
        let failures = find_failures(function, &flow, scope);

        let (mut carried, mut carried_tangents) = (Vec::new(), Vec::new());
        for phi in function.phis(header) {
            let (start, next) = ends.start_and_next(&function[phi]);
            let list = if function[phi].op.is_linear() { &mut carried_tangents } else { &mut carried };
            list.push(Carried { phi: Some(phi), start, next });
        }
        let is_tangent = |value: &Value| function[*value].op.is_linear();
        let blocks = [flow.blocks_in(scope), failures.as_deref().unwrap_or_default()].concat();
        let (input_tangents, inputs) = live_in(function, &blocks).into_iter().partition(is_tangent);
        let (output_tangents, outputs): (Vec<Value>, Vec<Value>) =
            live_out(function, &flow, scope, exit).into_iter().partition(is_tangent);
        for &next in &output_tangents {
            if carried_tangents.iter().all(|carried| carried.next != next) {
                let start = function.constant(Constant::Zero, function[next].ty.clone());
                carried_tangents.push(Carried { phi: None, start, next });
            }
        }
        Some(OutlinedLoop {
            function: id,
            flow,
            scope,
            ends,
            exit,
            carried,
            inputs,
            outputs,
            carried_tangents,
            input_tangents,
            output_tangents,
            failures,
        })
    }

    pub fn blocks(&self) -> &[Block] {
        self.flow.blocks_in(self.scope)
    }

    /// The phis of the primal values that it carries.
    pub fn phis(&self) -> impl Iterator<Item = Value> {
        self.carried.iter().filter_map(|carried| carried.phi)
    }

    pub fn tangent_arguments(&self) -> impl Iterator<Item = Value> {
        self.carried_tangents.iter().map(|carried| carried.start).chain(self.input_tangents.iter().copied())
    }

    pub fn tangent_signature(&self, function: &Function) -> TangentSignature {
        let ty = |value: Value| function[value].ty.clone();
        TangentSignature {
            parameters: self.tangent_arguments().map(ty).collect(),
            results: self.carried_tangents.iter().map(|carried| ty(carried.next)).collect(),
        }
    }

    /// The latch's condition, and the value of that for which the loop goes on.
    pub fn latch_condition(&self, function: &Function) -> (Value, bool) {
        let Terminator::Branch(condition, if_true, _) = function.blocks[self.ends.latch].terminator else {
            unreachable!("the latch is the way out")
        };
        (condition, if_true == self.ends.header)
    }

    /// Takes the loop out of its function, and returns an empty block in its place.
    pub fn remove(&self, function: &mut Function) -> Block {
        let LoopBlocks { preheader, latch, .. } = self.ends;
        clear_blocks(function, self.blocks());
        self.ends.remove_trip_count(function);
        // The old latch serves, because the phis of the exit already name it.
        function.blocks[preheader].terminator = Terminator::Jump(latch);
        function.blocks[latch].terminator = Terminator::Jump(self.exit);
        crate::flow::drop_unreachable(function);
        latch
    }

    /// Has the reverse sweep call the driver, on the operands and then the seeds, where it would have reversed
    /// the loop. `block` is empty, and follows the loop or stands in its place.
    pub fn replay(&self, function: &mut Function, block: Block, driver: FunctionId, operands: &[Value]) {
        let builder = &mut Builder::new(function, block);
        for (index, tangent) in (0..).zip(self.tangent_arguments()) {
            builder.emit(Op::Linear(Linear::Argument(index)), Type::Void, &[tangent]);
        }
        builder.emit(Op::Linear(Linear::Replay(driver)), Type::Void, operands);
        for &output in &self.output_tangents {
            let index = self.carried_tangents.iter().position(|carried| carried.next == output);
            let result = Linear::Result(index.expect("each tangent output is carried") as u32);
            builder.function[output] = Inst::new(Op::Linear(result), builder.ty(output), &[]);
            builder.place(output);
        }
    }
}

/// Removes the linear operations of the blocks that cannot return. They are never reversed, and may use tangents
/// of a loop that has been outlined.
pub fn drop_tangents_on_failure(function: &mut Function) {
    let flow = Flow::new(function);
    let failures: Vec<Block> =
        flow.order.iter().copied().filter(|&block| !flow.returns_from(block)).collect();
    remove_instructions(function, &failures, |_, inst| inst.op.is_linear());
}

/// The instructions that may run after a loop, on a way to the function's return.
pub fn instructions_after(function: &Function, flow: &Flow, scope: Scope) -> impl Iterator<Item = Value> {
    let end = flow.scopes[scope].positions.end;
    flow.returning_instructions(function).filter(move |&value| flow.position(value) >= end)
}

/// The operands that the blocks use while control stays among them, in order.
fn operands_within(function: &Function, blocks: &[Block]) -> Vec<Value> {
    let members: FxHashSet<Block> = blocks.iter().copied().collect();
    let mut operands = Vec::new();
    for &block in blocks {
        for inst in function.blocks[block].insts.iter().map(|&value| &function[value]) {
            if inst.op.predecessors().is_some() {
                operands
                    .extend(inst.incoming().filter(|(from, _)| members.contains(from)).map(|(_, arg)| arg));
            } else {
                operands.extend(&inst.args);
            }
        }
        operands.extend(function.blocks[block].terminator.operands());
    }
    operands
}

/// The values from outside that the blocks use, other than constants, in the order of their first uses.
fn live_in(function: &Function, blocks: &[Block]) -> Vec<Value> {
    let mut seen: FxHashSet<Value> =
        blocks.iter().flat_map(|&block| function.blocks[block].insts.iter().copied()).collect();
    let mut operands = operands_within(function, blocks);
    operands.retain(|&value| !function.is_constant(value) && seen.insert(value));
    operands
}

/// The loop's values that are used after it. A tangent's use only counts if it will be reversed, but a primal
/// value may also be needed on a way to failure, such as for an error message.
fn live_out(function: &Function, flow: &Flow, scope: Scope, exit: Block) -> Vec<Value> {
    let leaving = flow.leaving_values(function);
    let after: Vec<Block> =
        reachable_from(function, &[exit], |block| !flow.encloses(scope, flow.scope_of[block]));
    let used_after: FxHashSet<Value> = operands_within(function, &after).into_iter().collect();
    let is_output = |&value: &Value| {
        leaving[value].is_some_and(|left| left <= scope)
            || (!function[value].op.is_linear() && used_after.contains(&value))
    };
    flow.instructions_in(function, scope).filter(is_output).collect()
}

fn find_failures(function: &Function, flow: &Flow, scope: Scope) -> Option<Vec<Block>> {
    let inside = flow.blocks_in(scope);
    let mut blocks = reachable_from(function, inside, |block| !flow.returns_from(block));
    if blocks.iter().any(|&block| matches!(function.blocks[block].terminator, Terminator::Unwind(_))) {
        return None;
    }
    Some(blocks.split_off(inside.len()))
}

/// The starts, and then the blocks that they lead to by way of accepted blocks, breadth first.
fn reachable_from(function: &Function, starts: &[Block], accepts: impl Fn(Block) -> bool) -> Vec<Block> {
    let mut seen: FxHashSet<Block> = starts.iter().copied().collect();
    let mut blocks = starts.to_vec();
    let mut next = 0;
    while let Some(&block) = blocks.get(next) {
        let successors = function.blocks[block].terminator.successors();
        blocks.extend(successors.into_iter().filter(|&target| accepts(target) && seen.insert(target)));
        next += 1;
    }
    blocks
}
