//! Makes every reversed loop a counted one, and its induction variables functions of the count.

use crate::flow::{Flow, Scope};
use crate::ir::*;

#[derive(Clone, Copy)]
pub struct Counting {
    /// Counts iterations from zero.
    pub counter: Value,
    /// The counter's last value, if that is known before the loop starts.
    pub last: Option<Value>,
}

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

/// Gives a loop its counter, and restates its induction variables as functions of that.
pub fn count_iterations(function: &mut Function, flow: &Flow, scope: Scope) -> Counting {
    let data = &flow.scopes[scope];
    let (found, last) = (inductions(function, flow, scope), repeats(function, flow, scope));
    let builder = &mut Builder::new(function, data.latch);
    let zero = builder.word(0);
    let counter = builder.function.add(Op::Phi(vec![data.preheader, data.latch]), Type::WORD, &[zero]);
    let next = builder.integer_by(IntegerOp::Add, counter, 1);
    builder.function[counter].args.push(next);

    let (phis, rest): (Vec<Value>, Vec<Value>) = builder
        .reopen(data.header)
        .into_iter()
        .partition(|&value| builder.function[value].op.predecessors().is_some());
    builder.place(counter);
    phis.into_iter()
        .filter(|&phi| found.iter().all(|induction| induction.phi != phi))
        .for_each(|phi| _ = builder.place(phi));
    for induction in &found {
        builder.location = builder.function[induction.phi].source.location;
        let value = value_at(builder, induction, counter);
        builder.redefine(induction.phi, value);
    }
    rest.into_iter().for_each(|value| _ = builder.place(value));
    Counting { counter, last }
}

fn value_at(builder: &mut Builder, induction: &Induction, iteration: Value) -> Value {
    let next = builder.function[induction.next].clone();
    match &next.op {
        Op::Integer(op) => {
            let step = if next.args[0] == induction.phi { next.args[1] } else { next.args[0] };
            let iteration = builder.bits(iteration, next.ty);
            let distance = builder.integer(IntegerOp::Mul, iteration, step);
            builder.integer(*op, induction.start, distance)
        }
        Op::Address(address) => {
            let start = builder.index(induction.start, iteration, address.offset);
            address.terms.iter().fold(start, |sum, term| {
                let step = builder.cast(Cast::SignExtend, next.args[term.operand as usize], Type::WORD);
                let steps = builder.integer(IntegerOp::Mul, iteration, step);
                builder.index(sum, steps, term.scale)
            })
        }
        _ => unreachable!("an induction adds or indexes"),
    }
}
