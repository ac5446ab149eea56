//! Induction variable substitution: gives a reversed loop a counter, and restates its induction variables as
//! functions of that counter.
//!
//! The reverse sweep cannot recompute a phi, so it would have to tape each induction variable. It always knows
//! the counter, and from that it can recompute `start + counter * step`. Wrapping arithmetic makes the two forms
//! equal in every iteration. A phi that is not recognised as an induction variable stays as it is.

use super::weights::carries_only_sums;
use crate::flow::{Flow, Induction, Leaving, Scope, inductions, repeats};
use crate::ir::{Builder, Cast, Function, IntegerOp, Op, Routine, Type, Value};
use crate::opt::edit::{LoopBlocks, emit_after_phis, remove_instructions};

#[derive(Clone, Copy)]
pub struct Counting {
    /// Numbers the iterations from zero.
    pub counter: Value,
    /// The counter's last value, if that is known before the loop starts. The loop is then *counted*.
    pub last: Option<Value>,
    /// The iterations may be reversed in any order. They are then reversed from the first, which suits caches
    /// and vectors.
    pub is_order_free: bool,
}

pub fn count_iterations(function: &mut Function, flow: &Flow, scope: Scope, leaving: &Leaving) -> Counting {
    let ends = LoopBlocks::of(flow, scope);
    let variables = inductions(function, flow, scope);
    let last = repeats(function, flow, scope);
    let is_order_free = last.is_some() && is_order_free(function, flow, scope, leaving);

    let counter = ends.add_counter(function);
    remove_instructions(function, &[ends.header], |value, _| {
        variables.iter().any(|found| found.phi == value)
    });
    emit_after_phis(function, ends.header, |builder| {
        for induction in &variables {
            builder.location = builder.function[induction.phi].source.location;
            let value = emit_closed_form(builder, induction, counter);
            builder.redefine(induction.phi, value);
        }
    });
    Counting { counter, last, is_order_free }
}

/// Whether the reversed iterations only add to adjoints, all have the same seeds, and pop nothing off the tape.
fn is_order_free(function: &Function, flow: &Flow, scope: Scope, leaving: &Leaving) -> bool {
    let LoopBlocks { header, latch, .. } = LoopBlocks::of(flow, scope);
    let is_carried =
        |value: Value| function.phis(header).any(|phi| function[phi].incoming_from(latch) == value);
    let only_adds = |value: Value| match function[value].op {
        Op::Call(_) | Op::Runtime(Routine::Push) => false,
        // Any other tangent that leaves the loop has its seed in the last iteration alone.
        Op::Linear(_) => {
            function[value].ty.float_kind().is_some() && (leaving[value].is_none() || is_carried(value))
        }
        _ => true,
    };
    !flow.has_inner_loops(scope)
        && flow.instructions_in(function, scope).all(only_adds)
        && carries_only_sums(function, flow, scope)
}

/// Emits the value that the induction variable has in an iteration.
fn emit_closed_form(builder: &mut Builder, induction: &Induction, iteration: Value) -> Value {
    let next = builder.function[induction.next].clone();
    match &next.op {
        Op::Integer(op) => {
            let step = if next.args[0] == induction.phi { next.args[1] } else { next.args[0] };
            let iteration = builder.bits(iteration, next.ty);
            let distance = builder.integer(IntegerOp::Mul, iteration, step);
            builder.integer(*op, induction.start, distance)
        }
        Op::Address(address) => {
            let mut pointer = builder.index(induction.start, iteration, address.offset);
            for term in &address.terms {
                let step = builder.cast(Cast::SignExtend, next.args[term.operand as usize], Type::WORD);
                let distance = builder.integer(IntegerOp::Mul, iteration, step);
                pointer = builder.index(pointer, distance, term.scale);
            }
            pointer
        }
        _ => unreachable!("an induction adds or indexes"),
    }
}
