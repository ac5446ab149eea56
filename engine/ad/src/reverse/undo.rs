//! Undo logs: makes chosen writes reversible, so that the reverse sweep can load again what they overwrote.
//!
//! The old bytes are saved before the write, and a linear operation after the write restores them when the
//! reverse sweep passes it. A `free` is instead deferred to the end of the request. The invariant is that, at
//! each point of the reverse sweep, the undone writes after that point have left no trace in memory. A write
//! that the caller can see is also redone when the request ends.
//!
//! Only writes that [`Clobbers::can_undo`] accepts are undone. A load that any other write may clobber is taped.

use super::clobber::Clobbers;
use super::plan::{self, Policy};
use crate::flow::Flow;
use crate::ir::{
    Access, Block, Builder, Copied, Function, FunctionId, Linear, MemoryEffects, Op, Type, Value,
};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// Undoes the writes for which the planner finds that cheaper than taping, and the `required` ones at any cost.
pub fn insert(
    function: &mut Function,
    id: FunctionId,
    clobbers: &Clobbers,
    policy: Policy,
    required: &[Value],
) {
    let flow = Flow::new(function);
    let mut writes = plan::draft(function, &flow, clobbers.within(id, function, &flow), policy).undone;
    writes.extend(required);
    make_reversible(function, &flow, &writes, clobbers);
}

pub fn make_reversible(function: &mut Function, flow: &Flow, writes: &[Value], clobbers: &Clobbers) {
    let blocks: BTreeSet<Block> = writes.iter().map(|&write| flow.block_of(write)).collect();
    let writes: FxHashSet<Value> = writes.iter().copied().collect();
    let builder = &mut Builder::new(function, flow.order[0]);
    for block in blocks {
        for value in builder.reopen(block) {
            if writes.contains(&value) {
                place_with_undo(builder, value, clobbers.is_visible(&builder.function[value]));
            } else {
                builder.place(value);
            }
        }
    }
}

fn place_with_undo(builder: &mut Builder, write: Value, visible: bool) {
    let inst = builder.function[write].clone();
    builder.location = inst.source.location;
    // The planner never repeats a load that has no region, so the old value is taped.
    let effects = MemoryEffects { reads: None, writes: None, ..inst.effects };
    let (restore, args) = match inst.op {
        Op::Store(Access { align, .. }) => {
            let (stored, address) = (inst.args[0], inst.args[1]);
            let old = builder.load(address, builder.ty(stored), align);
            builder.touching(old, effects);
            (Linear::Restore { align, visible }, vec![address, old])
        }
        Op::Copy(_) | Op::Fill => {
            let (address, length) = (inst.args[0], builder.bits(inst.args[2], Type::WORD));
            let size = builder.tape_size(length, 1);
            let saved = builder.push(size);
            builder.emit(Op::Copy(Copied::default()), Type::Void, &[saved, address, length]);
            (Linear::RestoreBytes { visible }, vec![address, saved, length])
        }
        // All that remains is a `free`.
        _ => return builder.defer(write, inst.args[0]),
    };
    builder.place(write);
    let restore = builder.emit(Op::Linear(restore), Type::Void, &args);
    builder.touching(restore, effects);
}
