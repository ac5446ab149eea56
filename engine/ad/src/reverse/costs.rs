//! What the ways of getting a value back cost, in eighths of the time that taping a byte takes.

use super::clobber::Clobbers;
use super::needs::needs_of_operations;
use crate::flow::{Flow, Scope, repeats};
use crate::ir::*;
use cranelift_entity::{EntitySet, SecondaryMap};

const BYTE: u64 = 8;
/// On a GPU, in a loop. Outside loops the tape is in registers.
const BYTE_IN_KERNEL: u64 = 1024;
const RELOAD: u64 = 6;
/// What logging a write to the caller's memory, or a deallocation, adds.
const LOGGING: u64 = 400;
/// The guess at how often a loop repeats.
const REPEATS: u64 = 32;

/// Each cost is weighted by how often its instruction runs.
pub struct Costs<'f> {
    function: &'f Function,
    flow: &'f Flow,
    clobbers: &'f Clobbers<'f>,
    frequency: SecondaryMap<Scope, u64>,
    /// What the forward sweep computes whatever the plan. All else costs the same in either sweep.
    computed_anyway: EntitySet<Value>,
}

impl<'f> Costs<'f> {
    pub fn new(function: &'f Function, flow: &'f Flow, clobbers: &'f Clobbers<'f>) -> Self {
        let mut frequency = SecondaryMap::with_default(1);
        for scope in flow.loops() {
            let known = repeats(function, flow, scope).and_then(|count| function.int_constant(count));
            let iterations = known.map_or(REPEATS, |count| count.min(1000) as u64 + 1);
            frequency[scope] = (iterations * frequency[flow.scopes[scope].parent]).min(1 << 32);
        }
        Costs { function, flow, clobbers, frequency, computed_anyway: computed_anyway(function, flow) }
    }

    fn weighted(&self, value: Value, cost: u64) -> u64 {
        cost * self.frequency[self.flow.scope(value)]
    }

    pub fn taping(&self, value: Value) -> u64 {
        self.weighted(value, self.function[value].ty.size().max(1) * self.byte(value))
    }

    fn byte(&self, taped: Value) -> u64 {
        if self.clobbers.has_slow_tape && self.flow.scope(taped) != Scope::BODY {
            BYTE_IN_KERNEL
        } else {
            BYTE
        }
    }

    pub fn recomputing(&self, value: Value) -> u64 {
        let inst = &self.function[value];
        let cost = match inst.op {
            _ if self.clobbers.spares_tape || !self.computed_anyway.contains(value) => 0,
            Op::Math(math) => math.cost() * inst.ty.size().div_ceil(16),
            Op::Load(_) => RELOAD,
            Op::Integer(IntegerOp::Divide | IntegerOp::Remainder) => 16,
            Op::Address(_) | Op::Identity | Op::Cast(Cast::Bits | Cast::SignExtend) => 0,
            _ => 1,
        };
        self.weighted(value, cost)
    }

    /// A write that the caller can see must also be redone.
    pub fn undoing(&self, writer: Value, is_visible: bool) -> u64 {
        let inst = &self.function[writer];
        let bytes = match inst.op {
            Op::Store(_) => self.function[inst.args[0]].ty.size(),
            Op::Copy(_) | Op::Fill => {
                self.function.int_constant(inst.args[2]).map_or(8 * REPEATS, |bytes| bytes.min(8000) as u64)
            }
            _ => return self.weighted(writer, LOGGING),
        };
        // The old bytes are also loaded and stored again, so at equal sizes taping wins.
        let cost = bytes * self.byte(writer) * 3 / 2;
        self.weighted(writer, if is_visible { 2 * cost + LOGGING } else { cost })
    }
}

fn computed_anyway(function: &Function, flow: &Flow) -> EntitySet<Value> {
    let has_effect =
        |inst: &Inst| !inst.op.is_linear() && (inst.ty == Type::Void || inst.op.behaviour().is_some());
    let mut pending: Vec<Value> =
        function.instructions().filter(|&value| has_effect(&function[value])).collect();
    pending.extend(function.blocks.values().flat_map(|block| block.terminator.operands()));
    // The reverse sweep cannot compute a phi, so the forward sweep must, with all that leads to it.
    let (mut needed, mut seen): (Vec<Value>, _) =
        (needs_of_operations(function, flow).iter().map(|need| need.value).collect(), EntitySet::new());
    while let Some(value) = needed.pop() {
        let is_repeatable = matches!(function[value].op, Op::Load(_)) || function[value].op.is_pure();
        let has_left_a_loop =
            function[value].args.iter().any(|&arg| !flow.encloses(flow.scope(arg), flow.scope(value)));
        match seen.insert(value) {
            true if is_repeatable && !has_left_a_loop => needed.extend(&function[value].args),
            true => pending.push(value),
            false => {}
        }
    }
    let mut computed = EntitySet::new();
    while let Some(value) = pending.pop() {
        if computed.insert(value) {
            pending.extend(function[value].args.iter().copied());
        }
    }
    computed
}
