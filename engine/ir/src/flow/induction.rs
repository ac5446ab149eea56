//! What is known about a loop's iterations: how many there are, and which values step along with them.

use super::{Flow, Scope};
use crate::{Function, IntegerOp, Op, Value};

/// How often a loop repeats, if the host knows and the loop can only be left at its latch.
pub fn repeats(function: &Function, flow: &Flow, scope: Scope) -> Option<Value> {
    let data = &flow.scopes[scope];
    let insts = &function.blocks[data.preheader].insts;
    let count = insts.iter().find(|&&value| function[value].op == Op::Repeats(data.header))?;
    flow.exits(function, scope).iter().all(|exit| exit.0 == data.latch).then(|| function[*count].args[0])
}

/// A phi that starts at `start`, and to which each iteration adds the same step.
pub struct Induction {
    pub phi: Value,
    pub start: Value,
    pub next: Value,
}

pub fn inductions(function: &Function, flow: &Flow, scope: Scope) -> Vec<Induction> {
    let data = &flow.scopes[scope];
    let is_invariant = |value: Value| flow.scope(value) != scope && flow.encloses(flow.scope(value), scope);
    let induction = |phi: Value| {
        let [start, next] = [data.preheader, data.latch].map(|block| function[phi].incoming_from(block));
        let steps = match (&function[next].op, &function[next].args[..]) {
            (Op::Integer(IntegerOp::Add), &[a, b]) => {
                (a == phi && is_invariant(b)) || (b == phi && is_invariant(a))
            }
            (Op::Integer(IntegerOp::Sub), &[a, b]) => a == phi && is_invariant(b),
            (Op::Address(_), &[base, ref indices @ ..]) => {
                base == phi && indices.iter().all(|&index| is_invariant(index))
            }
            _ => false,
        };
        (steps && function[phi].ty.lanes() == 1 && is_invariant(start)).then_some(Induction {
            phi,
            start,
            next,
        })
    };
    function.phis(data.header).filter_map(induction).collect()
}
