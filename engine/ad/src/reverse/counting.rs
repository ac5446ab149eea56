//! Makes every reversed loop a counted one, and its induction variables functions of the count.

use super::weights::carries_only_sums;
use crate::flow::{Flow, Induction, Leaving, Scope, inductions, repeats};
use crate::ir::*;

#[derive(Clone, Copy)]
pub struct Counting {
    /// Counts iterations from zero.
    pub counter: Value,
    /// The counter's last value, if that is known before the loop starts.
    pub last: Option<Value>,
    /// Its iterations may be reversed in any order, and so from the first, which suits caches and vectors.
    pub is_order_free: bool,
}

/// They only add to shadows, with the same adjoints in each, and take nothing from the top of the tape.
fn is_order_free(function: &Function, flow: &Flow, scope: Scope, leaving: &Leaving) -> bool {
    let data = &flow.scopes[scope];
    let is_carried =
        |value: Value| function.phis(data.header).any(|phi| function[phi].incoming_from(data.latch) == value);
    let only_adds = |value: Value| match &function[value] {
        Inst { op: Op::Call(_) | Op::Runtime(Routine::Push), .. } => false,
        Inst { op: Op::Linear(_), ty, .. } => {
            ty.float_kind().is_some() && (leaving[value].is_none() || is_carried(value))
        }
        _ => true,
    };
    !flow.has_inner_loops(scope)
        && flow.instructions_in(function, scope).all(only_adds)
        && carries_only_sums(function, flow, scope)
}

/// Gives a loop its counter, and restates its induction variables as functions of that.
pub fn count_iterations(function: &mut Function, flow: &Flow, scope: Scope, leaving: &Leaving) -> Counting {
    let data = &flow.scopes[scope];
    let (found, last) = (inductions(function, flow, scope), repeats(function, flow, scope));
    let is_order_free = last.is_some() && is_order_free(function, flow, scope, leaving);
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
    Counting { counter, last, is_order_free }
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
