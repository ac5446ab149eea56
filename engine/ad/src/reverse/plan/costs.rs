//! The planner's cost model. The unit is an eighth of the time that taping one byte takes.
//!
//! Each cost is weighted by a static estimate of how often its instruction runs: the product of the trip counts
//! of the loops around it, with a guess for each count that is not a constant. Branches are ignored.

use super::uses_value_from_finished_loop;
use crate::flow::{Flow, Scope, repeats};
use crate::ir::{Cast, Function, Inst, IntegerOp, Op, Program, Type, Value};
use crate::opt::liveness;
use crate::opt::writes::{Length, Write};
use crate::request::Request;
use crate::reverse::needs::needs_of_operations;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

const TAPED_BYTE: u64 = 8;
/// In a loop on a GPU. Outside loops the tape is in registers.
const SLOWLY_TAPED_BYTE: u64 = 1024;
const RELOAD: u64 = 6;
const DIVISION: u64 = 16;
/// An entry in the log of writes to redo, or of deferred frees.
const LOG_ENTRY: u64 = 400;

const GUESSED_ITERATIONS: u64 = 32;
const GUESSED_COPY_BYTES: u64 = 8 * GUESSED_ITERATIONS;
// These bounds keep the weighted costs from overflowing.
const MOST_REPEATS: u128 = 1000;
const MOST_COPY_BYTES: u128 = 8000;
const HIGHEST_FREQUENCY: u64 = 1 << 32;

/// What the request and the whole program say about planning.
#[derive(Clone, Copy)]
pub struct Policy {
    /// Whatever can be recomputed is.
    pub(super) must_spare_tape: bool,
    has_slow_tape: bool,
    /// The reverse sweep may run in another rounding mode than the primal did.
    pub(super) changes_rounding: bool,
}

impl Policy {
    pub fn new(request: &Request, program: &Program) -> Policy {
        Policy {
            must_spare_tape: request.must_spare_tape(),
            has_slow_tape: request.has_slow_tape(),
            changes_rounding: program.change_of_rounding().is_some(),
        }
    }
}

pub struct Costs<'f> {
    function: &'f Function,
    flow: &'f Flow,
    policy: Policy,
    frequency: SecondaryMap<Scope, u64>,
    /// What the forward sweep computes under any plan. Any other value moves to the reverse sweep at no cost.
    live_in_forward_sweep: FxHashSet<Value>,
}

impl<'f> Costs<'f> {
    pub fn new(function: &'f Function, flow: &'f Flow, policy: Policy) -> Self {
        let mut frequency = SecondaryMap::with_default(1);
        for scope in flow.loops() {
            let iterations =
                match repeats(function, flow, scope).and_then(|count| function.int_constant(count)) {
                    Some(count) => count.min(MOST_REPEATS) as u64 + 1,
                    None => GUESSED_ITERATIONS,
                };
            frequency[scope] = (iterations * frequency[flow.scopes[scope].parent]).min(HIGHEST_FREQUENCY);
        }
        Costs {
            function,
            flow,
            policy,
            frequency,
            live_in_forward_sweep: live_in_forward_sweep(function, flow),
        }
    }

    fn weighted(&self, value: Value, cost: u64) -> u64 {
        cost * self.frequency[self.flow.scope(value)]
    }

    fn taped_byte(&self, at: Value) -> u64 {
        if self.policy.has_slow_tape && self.flow.scope(at) != Scope::BODY {
            SLOWLY_TAPED_BYTE
        } else {
            TAPED_BYTE
        }
    }

    pub fn taping(&self, value: Value) -> u64 {
        self.weighted(value, self.function[value].ty.size().max(1) * self.taped_byte(value))
    }

    pub fn recomputing(&self, value: Value) -> u64 {
        if self.policy.must_spare_tape || !self.live_in_forward_sweep.contains(&value) {
            return 0;
        }
        let inst = &self.function[value];
        let cost = match inst.op {
            Op::Math(math) | Op::Relaxed(math) => math.cost() * inst.ty.size().div_ceil(16),
            Op::Load(_) => RELOAD,
            Op::Integer(IntegerOp::Divide | IntegerOp::Remainder) => DIVISION,
            Op::Address(_) | Op::Identity | Op::Cast(Cast::Bits | Cast::SignExtend) => 0,
            _ => 1,
        };
        self.weighted(value, cost)
    }

    /// A write that the caller can see must also be redone. A `free` is only logged.
    pub fn undoing(&self, write: Value, is_visible: bool) -> u64 {
        let Some(Write { length, .. }) = Write::of(self.function, write) else {
            return self.weighted(write, LOG_ENTRY);
        };
        let bytes = match length {
            Length::Static(bytes) => bytes,
            Length::Operand(length) => match self.function.int_constant(length) {
                Some(bytes) => bytes.min(MOST_COPY_BYTES) as u64,
                None => GUESSED_COPY_BYTES,
            },
        };
        // The old bytes are also loaded and stored again, so at equal sizes taping wins.
        let cost = bytes * self.taped_byte(write) * 3 / 2;
        self.weighted(write, if is_visible { 2 * cost + LOG_ENTRY } else { cost })
    }
}

fn live_in_forward_sweep(function: &Function, flow: &Flow) -> FxHashSet<Value> {
    let has_effect =
        |inst: &Inst| !inst.op.is_linear() && (inst.ty == Type::Void || inst.op.behaviour().is_some());
    let mut roots: Vec<Value> =
        function.instructions().filter(|&value| has_effect(&function[value])).collect();
    roots.extend(liveness::terminator_operands(function, function.blocks.keys()));
    // The forward sweep also computes what the reverse sweep needs and cannot recompute, such as a phi.
    let needs = needs_of_operations(function, flow);
    liveness::find(needs.iter().map(|need| need.value), |value, worklist| {
        let inst = &function[value];
        let is_repeatable = inst.op.is_pure() || matches!(inst.op, Op::Load(_));
        if is_repeatable && !uses_value_from_finished_loop(function, flow, value) {
            worklist.extend(&inst.args);
        } else {
            roots.push(value);
        }
    });
    liveness::through_operands(function, roots)
}
