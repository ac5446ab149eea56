//! Chooses, for each value that the reverse sweep needs, between taping and recomputing it.
//!
//! Each value is an edge whose capacity is the cost of taping it, weighted by how often it runs.
//! The source feeds it the cost of recomputing it, which is unbounded if that is impossible. The
//! needed values drain into the sink. A minimum cut is then the cheapest plan.
//!
//! A load can be repeated if nothing overwrites what it read, or if all that does is undone first.
//! Undoing a write tapes the old bytes once, however many loads want them, so writes are edges too.

use super::clobber::LocalClobbers;
use super::costs::Costs;
use super::mincut::{Network, SINK, SOURCE, UNBOUNDED};
use super::needs::{Need, needs_of_operations};
use crate::diagnose::remarks::{Remark, Taped, Topic};
use crate::flow::{Flow, Scope, inductions};
use crate::ir::*;
use cranelift_entity::{EntitySet, SecondaryMap};
use std::collections::BTreeMap;

/// A longer chain of recomputations is cut, or every block that needs its end would repeat it all.
const LONGEST_CHAIN: u32 = 48;

pub struct Plan {
    pub taped: Vec<Value>,
    /// Writes that should be undone.
    pub undone: Vec<Value>,
}

/// How the planner may treat writes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Writes {
    MayBeUndone,
    /// Those that `undo` has marked are undone, and no others.
    Settled,
}

/// The writes that are cheaper to undo than to tape around.
pub fn writes_to_undo(function: &Function, flow: &Flow, clobbers: LocalClobbers) -> Vec<Value> {
    let mut planner = Planner::new(function, flow, clobbers, Writes::MayBeUndone);
    planner
        .free
        .extend(flow.loops().flat_map(|scope| inductions(function, flow, scope)).map(|found| found.phi));
    planner.solve(&needs_of_operations(function, flow)).undone
}

/// `known` are the values that the reverse sweep has without any help.
pub fn plan(
    function: &Function,
    flow: &Flow,
    needs: &[Need],
    clobbers: LocalClobbers,
    known: impl Iterator<Item = Value>,
) -> Plan {
    let mut planner = Planner::new(function, flow, clobbers, Writes::Settled);
    planner.free.extend(known);
    planner.solve(needs)
}

/// A value that the reverse sweep may want.
#[derive(Clone, Copy)]
struct Wanted {
    /// Its nodes before and after the edge that stands for taping it.
    before: usize,
    after: usize,
    /// The latest position at which it may be recalled.
    horizon: u32,
}

struct Planner<'f> {
    function: &'f Function,
    flow: &'f Flow,
    clobbers: LocalClobbers<'f>,
    writes: Writes,
    costs: Costs<'f>,
    free: EntitySet<Value>,
    network: Network,
    wanted: SecondaryMap<Value, Option<Wanted>>,
    /// The node of each write that could be undone.
    writers: BTreeMap<Value, usize>,
}

impl<'f> Planner<'f> {
    fn new(function: &'f Function, flow: &'f Flow, clobbers: LocalClobbers<'f>, writes: Writes) -> Self {
        let (costs, network) = (Costs::new(function, flow, clobbers.all), Network::new());
        let (free, wanted, writers) = Default::default();
        Planner { function, flow, clobbers, writes, costs, free, network, wanted, writers }
    }

    fn is_free(&self, value: Value) -> bool {
        let is_root = self.function.signature.context.has_both_sweeps();
        self.free.contains(value)
            || match self.function[value].op {
                Op::Constant(_) => true,
                Op::Parameter(_) => is_root,
                Op::Alloca { .. } => is_root && self.flow.block_of(value) == self.function.entry,
                _ => false,
            }
    }

    /// The values that could be computed again from their operands, leaving overwrites aside.
    fn repeatable(&self) -> EntitySet<Value> {
        let mut repeatable = EntitySet::new();
        let mut depth: SecondaryMap<Value, u32> = SecondaryMap::new();
        for value in self.flow.returning_instructions(self.function) {
            let inst = &self.function[value];
            let chain = 1 + inst.args.iter().map(|&arg| depth[arg]).max().unwrap_or(0);
            let in_reach =
                inst.args.iter().all(|&arg| self.flow.encloses(self.flow.scope(arg), self.flow.scope(value)));
            let is_rounded = inst.source.origin.is_some()
                && matches!(
                    inst.op,
                    Op::Math(_)
                        | Op::Cast(Cast::Float | Cast::IntToFloat | Cast::FloatToInt)
                        | Op::External(_)
                );
            if !(is_rounded && self.clobbers.all.changes_rounding)
                && (inst.op.is_pure() || matches!(inst.op, Op::Load(Access { ordered: false, .. })))
                && in_reach
                && (chain <= LONGEST_CHAIN || self.clobbers.all.spares_tape)
            {
                repeatable.insert(value);
                depth[value] = chain;
            }
        }
        repeatable
    }

    /// The position at which a value is recalled for a use: before any loop in between is reversed.
    fn recalled_at(&self, need: Need) -> u32 {
        let outermost = self.flow.loops_apart_from(need.scope, self.flow.scope(need.value)).last();
        outermost.map_or(need.position, |scope| self.flow.scopes[scope].positions.end)
    }

    /// The writes to undo for a load that is repeated as late as `horizon`, if it can be repeated.
    fn obstacles(&mut self, load: Value, horizon: u32) -> Option<Vec<Value>> {
        let (function, flow) = (self.function, self.flow);
        let writers = self.clobbers.writers_after(load)?;
        let harmless = |&writer: &Value| {
            let is_undone = match self.writes {
                Writes::MayBeUndone => {
                    flow.scope(load) != Scope::BODY && self.clobbers.all.can_undo(&function[writer])
                }
                Writes::Settled => is_undone(function, flow, writer),
            };
            let is_too_late = (flow.position(load)..horizon).contains(&flow.position(writer))
                && function[writer].op.behaviour().is_none();
            is_undone && !is_too_late
        };
        writers
            .iter()
            .all(harmless)
            .then(|| if self.writes == Writes::MayBeUndone { writers } else { Vec::new() })
    }

    fn want(&mut self, need: Need, user: usize) {
        if self.is_free(need.value) {
            return;
        }
        let (horizon, network) = (self.recalled_at(need), &mut self.network);
        let wanted = self.wanted[need.value].get_or_insert_with(|| Wanted {
            before: network.add_node(),
            after: network.add_node(),
            horizon,
        });
        wanted.horizon = wanted.horizon.max(horizon);
        network.add_edge(wanted.after, user, UNBOUNDED);
    }

    /// Adds the ways of getting a value, once all its users have been added.
    fn offer(&mut self, value: Value, is_repeatable: bool) {
        let Some(Wanted { before, after, horizon }) = self.wanted[value] else { return };
        let inst = &self.function[value];
        self.network.add_edge(before, after, self.costs.taping(value));
        let obstacles = match inst.op {
            _ if !is_repeatable => None,
            Op::Load(_) => self.obstacles(value, horizon),
            _ => Some(Vec::new()),
        };
        let Some(obstacles) = obstacles else { return self.network.add_edge(SOURCE, before, UNBOUNDED) };
        self.network.add_edge(SOURCE, before, self.costs.recomputing(value));
        for &arg in &inst.args {
            self.want(Need { value: arg, scope: self.flow.scope(value), position: horizon }, before);
        }
        for writer in obstacles {
            let node = *self.writers.entry(writer).or_insert_with(|| {
                let (node, is_visible) =
                    (self.network.add_node(), self.clobbers.all.is_visible(&self.function[writer]));
                self.network.add_edge(SOURCE, node, self.costs.undoing(writer, is_visible));
                node
            });
            self.network.add_edge(node, before, UNBOUNDED);
        }
    }

    fn solve(mut self, needs: &[Need]) -> Plan {
        let repeatable = self.repeatable();
        needs.iter().for_each(|&need| self.want(need, SINK));
        let values: Vec<Value> =
            self.function.all_parameters().chain(self.flow.returning_instructions(self.function)).collect();
        values.iter().rev().for_each(|&value| self.offer(value, repeatable.contains(value)));

        let in_reverse = self.network.cut();
        let is_cut = |wanted: Wanted| !in_reverse[wanted.before] && in_reverse[wanted.after];
        Plan {
            taped: values.into_iter().filter(|&value| self.wanted[value].is_some_and(is_cut)).collect(),
            undone: self
                .writers
                .into_iter()
                .filter_map(|(writer, node)| in_reverse[node].then_some(writer))
                .collect(),
        }
    }
}

impl Plan {
    /// The floats that the reverse sweep gets without the tape.
    pub fn recomputed(&self, function: &Function, needs: &[Need]) -> Vec<Remark> {
        let (mut seen, mut facts) = (EntitySet::new(), Vec::new());
        seen.extend(self.taped.iter().copied());
        let mut pending: Vec<Value> = needs.iter().map(|need| need.value).collect();
        while let Some(value) = pending.pop() {
            let inst = &function[value];
            if !seen.insert(value) || !(inst.op.is_pure() || matches!(inst.op, Op::Load(_))) {
                continue;
            }
            pending.extend(&inst.args);
            let text = match inst.op {
                Op::Load(_) => "loaded again in the reverse sweep: the memory still holds it, or is put back",
                Op::Math(_) => "recomputed in the reverse sweep: that is cheaper than the tape",
                _ => continue,
            };
            facts.extend(
                inst.ty.float_kind().map(|_| Remark::new(inst.source.location, Topic::Recomputed, text)),
            );
        }
        facts
    }

    /// What reaches the tape proper. The root keeps what it computes outside loops in registers.
    pub fn describe(&self, function: &Function, flow: &Flow) -> Vec<Taped> {
        let describe = |&value: &Value| {
            let inst = &function[value];
            let depth = flow.loops_apart_from(flow.scope(value), Scope::BODY).count();
            let why = match inst.op {
                Op::Load(_) => "the memory is overwritten before the reverse sweep",
                Op::Phi(_) | Op::Identity => "it depends on the path taken",
                Op::Parameter(_) => "it is an argument of a call that is not inlined",
                ref op if op.is_pure() => "that is cheaper than recomputing it",
                _ => "it cannot be recomputed",
            };
            let location = match inst.op {
                Op::Phi(_) | Op::Identity | Op::Parameter(_) => {
                    function.blocks[flow.block_of(value)].location
                }
                _ => inst.source.location,
            };
            let is_on_tape = depth > 0 || !function.signature.context.has_both_sweeps();
            is_on_tape.then(|| Taped { location, bytes: inst.ty.size(), depth, why })
        };
        self.taped.iter().filter_map(describe).collect()
    }
}

/// Whether the write is followed by its undoing.
fn is_undone(function: &Function, flow: &Flow, writer: Value) -> bool {
    let insts = &function.blocks[flow.block_of(writer)].insts;
    let next = insts.get((flow.position(writer) - flow.start_of(flow.block_of(writer))) as usize + 1);
    next.is_some_and(|&next| {
        matches!(function[next].op, Op::Linear(Linear::Restore { .. } | Linear::RestoreBytes { .. }))
    })
}
