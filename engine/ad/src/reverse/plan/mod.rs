//! Tape planning by a minimum cut: chooses, for each value that the reverse sweep needs, between taping it and
//! rematerialising it.
//!
//! The choice is a flow network, in which the source's side of a cut is the forward sweep and the sink's side is
//! the reverse sweep. Each candidate value has two nodes, `computed` and `available`:
//!
//! | Edge | Capacity | Cutting it means |
//! |---|---|---|
//! | `computed` to `available` | The cost of taping | The value is taped |
//! | The source to `computed` | The cost of recomputing | The reverse sweep computes the value again |
//! | The source to a write | The cost of undoing | The write is undone |
//! | An operand's `available`, or a clobbering write, to `computed` | Unbounded | |
//! | A needed value's `available` to the sink | Unbounded | |
//!
//! The unbounded edges are never cut, and that gives the invariant: each needed value is taped, or is known
//! anyway, or is recomputed from values of which the same holds, with every write that clobbers it undone.
//! Undoing a write tapes the old bytes once, however many loads need them.
//!
//! A value that is not proved safe to compute again has an unbounded edge from the source, so it is taped if it
//! is needed. The costs are estimates, and only affect speed and memory.
//!
//! A [`draft`] lets the cut choose writes, and tells earlier passes what would be taped. Undoing writes adds
//! instructions and needs, as path recording does, and then [`values_to_tape`] chooses the values.

mod costs;
mod mincut;
mod remarks;

use super::clobber::LocalClobbers;
use super::needs::{Need, needs_of_operations};
use super::path::Path;
use crate::flow::{Flow, Scope, inductions};
use crate::ir::{Access, Cast, Function, Inst, Linear, Op, Value};
use costs::Costs;
use cranelift_entity::{EntitySet, SecondaryMap};
use mincut::{Network, Node, SINK, SOURCE, UNBOUNDED};
use std::collections::BTreeMap;

pub use costs::Policy;
pub use remarks::{describe_recomputed, describe_taped};

/// A longer chain of recomputations is cut, because every block that needs its end would repeat all of it.
const LONGEST_CHAIN: u32 = 48;

/// A plan that may undo writes, and that leaves out the needs of the control flow.
pub fn draft<'f>(
    function: &'f Function,
    flow: &'f Flow,
    clobbers: LocalClobbers<'f>,
    policy: Policy,
) -> Plan {
    let mut planner = Planner::new(function, flow, clobbers, policy, Undoing::ToBeChosen);
    // Path recording will restate the induction variables as functions of the counters.
    for scope in flow.loops() {
        planner.known.extend(inductions(function, flow, scope).iter().map(|found| found.phi));
    }
    planner.solve(&needs_of_operations(function, flow))
}

/// The values to tape, in order. The reverse sweep rematerialises whatever else it needs.
pub fn values_to_tape<'f>(
    function: &'f Function,
    flow: &'f Flow,
    clobbers: LocalClobbers<'f>,
    policy: Policy,
    path: &Path,
    needs: &[Need],
) -> Vec<Value> {
    let mut planner = Planner::new(function, flow, clobbers, policy, Undoing::Done);
    planner.known.extend(path.counters());
    planner.solve(needs).taped
}

pub struct Plan {
    pub taped: Vec<Value>,
    pub recomputed: Vec<Value>,
    pub undone: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Undoing {
    ToBeChosen,
    /// The writes that are followed by a restore are undone, and no others can be.
    Done,
}

/// A value that the reverse sweep needs, or would need in order to recompute another.
#[derive(Clone, Copy)]
struct Candidate {
    computed: Node,
    available: Node,
    /// The greatest position at which the reverse sweep may rematerialise it.
    last_use: u32,
}

struct Planner<'f> {
    function: &'f Function,
    flow: &'f Flow,
    clobbers: LocalClobbers<'f>,
    policy: Policy,
    undoing: Undoing,
    costs: Costs<'f>,
    /// Values that the reverse sweep has at no cost, beside those that [`Self::is_known`] recognises.
    known: EntitySet<Value>,
    network: Network,
    candidates: SecondaryMap<Value, Option<Candidate>>,
    /// The node of each write that could be undone.
    writes: BTreeMap<Value, Node>,
}

impl<'f> Planner<'f> {
    fn new(
        function: &'f Function,
        flow: &'f Flow,
        clobbers: LocalClobbers<'f>,
        policy: Policy,
        undoing: Undoing,
    ) -> Self {
        Planner {
            function,
            flow,
            clobbers,
            policy,
            undoing,
            costs: Costs::new(function, flow, policy),
            known: EntitySet::new(),
            network: Network::new(),
            candidates: SecondaryMap::new(),
            writes: BTreeMap::new(),
        }
    }

    fn solve(mut self, needs: &[Need]) -> Plan {
        let repeatable = self.repeatable_values();
        for &need in needs {
            self.add_use(need, SINK);
        }
        let values: Vec<Value> =
            self.function.all_parameters().chain(self.flow.returning_instructions(self.function)).collect();
        // Going backwards, all the uses of a value are known by the time it is reached.
        for &value in values.iter().rev() {
            self.add_choices(value, repeatable.contains(value));
        }

        let in_reverse_sweep = self.network.cut();
        let is_taped = |candidate: Candidate| {
            !in_reverse_sweep[candidate.computed] && in_reverse_sweep[candidate.available]
        };
        let is_recomputed = |candidate: Candidate| in_reverse_sweep[candidate.computed];
        let taped = values.iter().copied().filter(|&value| self.candidates[value].is_some_and(is_taped));
        let recomputed =
            values.iter().copied().filter(|&value| self.candidates[value].is_some_and(is_recomputed));
        let undone = self.writes.iter().filter(|&(_, &node)| in_reverse_sweep[node]).map(|(&write, _)| write);
        Plan { taped: taped.collect(), recomputed: recomputed.collect(), undone: undone.collect() }
    }

    fn is_known(&self, value: Value) -> bool {
        let has_both_sweeps = self.function.signature.context.has_both_sweeps();
        match self.function[value].op {
            Op::Constant(_) => true,
            Op::Parameter(_) => has_both_sweeps,
            Op::Alloca { .. } => has_both_sweeps && self.flow.block_of(value) == self.function.entry,
            _ => self.known.contains(value),
        }
    }

    /// The values that may be computed again from their operands, if no write clobbers them.
    fn repeatable_values(&self) -> EntitySet<Value> {
        let mut repeatable = EntitySet::new();
        let mut chain_length: SecondaryMap<Value, u32> = SecondaryMap::new();
        for value in self.flow.returning_instructions(self.function) {
            let inst = &self.function[value];
            let is_harmless = inst.op.is_pure() || matches!(inst.op, Op::Load(Access { ordered: false, .. }));
            let may_differ = self.policy.changes_rounding && is_rounded_by_primal(inst);
            if !is_harmless || may_differ || uses_value_from_finished_loop(self.function, self.flow, value) {
                continue;
            }
            let length = 1 + inst.args.iter().map(|&arg| chain_length[arg]).max().unwrap_or(0);
            if length <= LONGEST_CHAIN || self.policy.must_spare_tape {
                repeatable.insert(value);
                chain_length[value] = length;
            }
        }
        repeatable
    }

    /// Makes the node `user` depend on a value.
    fn add_use(&mut self, need: Need, user: Node) {
        if self.is_known(need.value) {
            return;
        }
        // What a loop needs from outside is rematerialised once, before the loop is reversed: that is, at its end.
        let position = match self.flow.loops_apart_from(need.scope, self.flow.scope(need.value)).last() {
            Some(outermost) => self.flow.scopes[outermost].positions.end,
            None => need.position,
        };
        let candidate = self.candidates[need.value].get_or_insert_with(|| Candidate {
            computed: self.network.add_node(),
            available: self.network.add_node(),
            last_use: position,
        });
        candidate.last_use = candidate.last_use.max(position);
        self.network.add_edge(candidate.available, user, UNBOUNDED);
    }

    /// Adds the edges for taping a candidate and for recomputing it.
    fn add_choices(&mut self, value: Value, is_repeatable: bool) {
        let Some(Candidate { computed, available, last_use }) = self.candidates[value] else { return };
        self.network.add_edge(computed, available, self.costs.taping(value));
        let writes = if is_repeatable { self.undos_to_repeat(value, last_use) } else { None };
        let Some(writes) = writes else {
            self.network.add_edge(SOURCE, computed, UNBOUNDED);
            return;
        };
        self.network.add_edge(SOURCE, computed, self.costs.recomputing(value));
        for &operand in &self.function[value].args {
            self.add_use(
                Need { value: operand, scope: self.flow.scope(value), position: last_use },
                computed,
            );
        }
        for write in writes {
            let node = self.node_of_write(write);
            self.network.add_edge(node, computed, UNBOUNDED);
        }
    }

    /// The writes that must still be undone for the value to be recomputed at `last_use`. Absent if the value is
    /// a load that would find other bytes even so.
    fn undos_to_repeat(&mut self, value: Value, last_use: u32) -> Option<Vec<Value>> {
        let (function, flow) = (self.function, self.flow);
        if !matches!(function[value].op, Op::Load(_)) {
            return Some(Vec::new());
        }
        let writes = self.clobbers.writers_after(value)?;
        for &write in &writes {
            let is_undone = match self.undoing {
                // Outside loops, taping the load is cheap.
                Undoing::ToBeChosen => {
                    flow.scope(value) != Scope::BODY && self.clobbers.all.can_undo(&function[write])
                }
                Undoing::Done => is_followed_by_restore(function, flow, write),
            };
            // The reverse sweep reaches the use before it undoes a write that stands between the load and the use.
            // A deferred `free` has not happened anywhere in the reverse sweep.
            let is_undone_too_late = (flow.position(value)..last_use).contains(&flow.position(write))
                && !function[write].op.frees();
            if !is_undone || is_undone_too_late {
                return None;
            }
        }
        match self.undoing {
            Undoing::ToBeChosen => Some(writes),
            Undoing::Done => Some(Vec::new()),
        }
    }

    fn node_of_write(&mut self, write: Value) -> Node {
        *self.writes.entry(write).or_insert_with(|| {
            let node = self.network.add_node();
            let is_visible = self.clobbers.all.is_visible(&self.function[write]);
            self.network.add_edge(SOURCE, node, self.costs.undoing(write, is_visible));
            node
        })
    }
}

/// Whether the instruction is the user's, and its result depends on the rounding mode.
fn is_rounded_by_primal(inst: &Inst) -> bool {
    inst.source.origin.is_some()
        && matches!(
            inst.op,
            Op::Math(_) | Op::Cast(Cast::Float | Cast::IntToFloat | Cast::FloatToInt) | Op::External(_)
        )
}

/// Such a value cannot be recomputed, because that loop is not being reversed where the value is needed.
fn uses_value_from_finished_loop(function: &Function, flow: &Flow, value: Value) -> bool {
    function[value].args.iter().any(|&arg| !flow.encloses(flow.scope(arg), flow.scope(value)))
}

fn is_followed_by_restore(function: &Function, flow: &Flow, write: Value) -> bool {
    let block = flow.block_of(write);
    let index = (flow.position(write) - flow.start_of(block)) as usize;
    let Some(&next) = function.blocks[block].insts.get(index + 1) else { return false };
    matches!(function[next].op, Op::Linear(Linear::Restore { .. } | Linear::RestoreBytes { .. }))
}
