//! Tells the user what the plan tapes and what it recomputes.

use crate::diagnose::remarks::{Remark, Taped, Topic};
use crate::flow::{Flow, Scope};
use crate::ir::{Function, Op, Value};
use crate::opt::liveness;
use crate::reverse::needs::Need;
use rustc_hash::FxHashSet;

/// Leaves out what a function with both sweeps computes outside loops, because that stays in registers.
pub fn describe_taped(function: &Function, flow: &Flow, taped: &[Value]) -> Vec<Taped> {
    let mut described = Vec::new();
    for &value in taped {
        let inst = &function[value];
        let depth = flow.loops_apart_from(flow.scope(value), Scope::BODY).count();
        if depth == 0 && function.signature.context.has_both_sweeps() {
            continue;
        }
        let why = match &inst.op {
            Op::Load(_) => "the memory is overwritten before the reverse sweep",
            Op::Phi(_) | Op::Identity => "it depends on the path taken",
            Op::Parameter(_) => "it is an argument of a call that is not inlined",
            op if op.is_pure() => "that is cheaper than recomputing it",
            _ => "it cannot be recomputed",
        };
        let location = match inst.op {
            Op::Phi(_) | Op::Identity | Op::Parameter(_) => function.blocks[flow.block_of(value)].location,
            _ => inst.source.location,
        };
        described.push(Taped { location, bytes: inst.ty.size(), depth, why });
    }
    described
}

/// A remark on each float that the reverse sweep loads or computes again.
pub fn describe_recomputed(function: &Function, needs: &[Need], taped: &[Value]) -> Vec<Remark> {
    let taped: FxHashSet<Value> = taped.iter().copied().collect();
    let mut remarks = Vec::new();
    liveness::find(needs.iter().map(|need| need.value), |value, worklist| {
        let inst = &function[value];
        if taped.contains(&value) || !(inst.op.is_pure() || matches!(inst.op, Op::Load(_))) {
            return;
        }
        worklist.extend(&inst.args);
        let text = match inst.op {
            Op::Load(_) => "loaded again in the reverse sweep: the memory still holds it, or is put back",
            Op::Math(_) => "recomputed in the reverse sweep: that is cheaper than the tape",
            _ => return,
        };
        if inst.ty.float_kind().is_some() {
            remarks.push(Remark::new(inst.source.location, Topic::Recomputed, text));
        }
    });
    remarks
}
