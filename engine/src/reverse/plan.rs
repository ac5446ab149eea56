//! Chooses, for each value that the reverse sweep needs, between taping and recomputing it.
//!
//! Each value is an edge whose capacity is the cost of taping it, weighted by how often it runs.
//! The source feeds it the cost of recomputing it, which is unbounded if that is impossible. The
//! needed values drain into the sink. A minimum cut is then the cheapest plan.
//!
//! A load can be repeated if nothing overwrites what it read, or if all that does is undone first.
//! Undoing a write tapes the old bytes once, however many loads want them, so writes are edges too.

use super::clobber::LocalClobbers;
use super::mincut::{Network, SINK, SOURCE, UNBOUNDED};
use crate::Taped;
use crate::flow::{Flow, Scope};
use crate::ir::*;
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

/// Costs are in eighths of the time that taping a byte takes.
const BYTE: u64 = 8;
const RELOAD: u64 = 6;
/// What logging a write to the caller's memory, or a deallocation, adds.
const LOGGING: u64 = 400;
/// The guess at how often a loop repeats.
const REPEATS: u64 = 32;
/// A longer chain of recomputations is cut, or every block that needs its end would repeat it all.
const LONGEST_CHAIN: u32 = 48;

/// The reverse sweep needs `value` when it reaches this position of this scope.
#[derive(Clone, Copy)]
pub struct Need {
    pub value: Value,
    pub scope: Scope,
    pub position: u32,
}

#[derive(Default)]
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

/// The needs of the linear operations themselves.
pub fn needs_of_operations(function: &Function, flow: &Flow) -> Vec<Need> {
    let mut needs = Vec::new();
    for block in flow.returning_blocks() {
        for &user in &function.blocks[block].insts {
            if matches!(function[user].op, Op::Linear(_) | Op::Support(Routine::Push)) {
                let primal = function[user].args.iter().filter(|&&arg| !function[arg].op.is_linear());
                needs.extend(primal.map(|&value| Need {
                    value,
                    scope: flow.scope_of[block],
                    position: flow.position(user),
                }));
            }
        }
    }
    needs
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

struct Planner<'f> {
    function: &'f Function,
    flow: &'f Flow,
    clobbers: LocalClobbers<'f>,
    writes: Writes,
    free: EntitySet<Value>,
    frequency: SecondaryMap<Scope, u64>,
}

impl<'f> Planner<'f> {
    fn new(function: &'f Function, flow: &'f Flow, clobbers: LocalClobbers<'f>, writes: Writes) -> Self {
        let mut frequency = SecondaryMap::with_default(1);
        for scope in flow.loops() {
            let known =
                super::path::repeats(function, flow, scope).and_then(|count| function.int_constant(count));
            let repeats = known.map_or(REPEATS, |count| count.min(1000) as u64 + 1);
            frequency[scope] = (repeats * frequency[flow.scopes[scope].parent]).min(1 << 32);
        }
        Planner { function, flow, clobbers, writes, free: EntitySet::new(), frequency }
    }

    fn is_free(&self, value: Value) -> bool {
        let is_root = self.function.signature.context == Context::Owned;
        self.free.contains(value)
            || match self.function[value].op {
                Op::Constant(_) => true,
                Op::Parameter(_) => is_root,
                Op::Alloca { .. } => is_root && self.flow.block_of(value) == self.function.entry,
                _ => false,
            }
    }

    fn instructions(&self) -> impl DoubleEndedIterator<Item = Value> + use<'f> {
        let function = self.function;
        self.flow.returning_blocks().flat_map(move |block| function.blocks[block].insts.iter().copied())
    }

    /// The values that could be computed again from their operands, leaving overwrites aside.
    fn repeatable(&self) -> EntitySet<Value> {
        let mut repeatable = EntitySet::new();
        let mut depth: SecondaryMap<Value, u32> = SecondaryMap::new();
        for value in self.instructions() {
            let inst = &self.function[value];
            let chain = 1 + inst.args.iter().map(|&arg| depth[arg]).max().unwrap_or(0);
            let in_reach =
                inst.args.iter().all(|&arg| self.flow.encloses(self.flow.scope(arg), self.flow.scope(value)));
            if (inst.op.is_pure() || matches!(inst.op, Op::Load(Access { ordered: false, .. })))
                && in_reach
                && chain <= LONGEST_CHAIN
            {
                repeatable.insert(value);
                depth[value] = chain;
            }
        }
        repeatable
    }

    /// The values that the forward sweep computes whatever the plan. The others cost the same in either sweep.
    fn computed_anyway(&self) -> EntitySet<Value> {
        let function = self.function;
        let has_effect = |&value: &Value| {
            !function[value].op.is_linear()
                && (function[value].ty == Type::Void || function[value].op.behaviour().is_some())
        };
        let mut pending: Vec<Value> = function.instructions().filter(has_effect).collect();
        pending.extend(function.blocks.values().flat_map(|block| block.exit.operands()));
        let mut computed = EntitySet::new();
        while let Some(value) = pending.pop() {
            if computed.insert(value) {
                pending.extend(function[value].args.iter().copied());
            }
        }
        computed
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
                Writes::Settled => super::undo::is_undone(function, flow, writer),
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

    fn undo_cost(&self, writer: Value) -> u64 {
        let inst = &self.function[writer];
        let bytes = match inst.op {
            Op::Store(_) => self.function[inst.args[0]].ty.size(),
            Op::Copy(_) | Op::Fill => {
                self.function.int_constant(inst.args[2]).map_or(8 * REPEATS, |bytes| bytes.min(8000) as u64)
            }
            _ => return LOGGING,
        };
        // The old bytes are also loaded and stored again, so at equal sizes taping wins.
        let cost = bytes * BYTE * 3 / 2;
        if self.clobbers.all.is_visible(inst) { 2 * cost + LOGGING } else { cost }
    }

    fn solve(mut self, needs: &[Need]) -> Plan {
        let (function, flow) = (self.function, self.flow);
        let (repeatable, computed_anyway) = (self.repeatable(), self.computed_anyway());
        let mut network = Network::new();
        // For each wanted value: its node before taping, its node after, and the latest position that wants it.
        let mut wanted: SecondaryMap<Value, Option<(usize, usize, u32)>> = SecondaryMap::new();
        let want = |planner: &Self,
                    wanted: &mut SecondaryMap<Value, Option<_>>,
                    network: &mut Network,
                    need: Need,
                    user: usize| {
            if !planner.is_free(need.value) {
                let entry: &mut (usize, usize, u32) =
                    wanted[need.value].get_or_insert_with(|| (network.add_node(), network.add_node(), 0));
                entry.2 = entry.2.max(planner.recalled_at(need));
                network.add_edge(entry.1, user, UNBOUNDED);
            }
        };
        needs.iter().for_each(|&need| want(&self, &mut wanted, &mut network, need, SINK));

        let mut writers: FxHashMap<Value, usize> = FxHashMap::default();
        let parameters =
            function.values.keys().filter(|&value| matches!(function[value].op, Op::Parameter(_)));
        let users_first: Vec<Value> = self.instructions().rev().chain(parameters).collect();
        for &value in &users_first {
            let Some((before, after, horizon)) = wanted[value] else { continue };
            let (inst, scope) = (&function[value], flow.scope(value));
            let weight = self.frequency[scope];
            network.add_edge(before, after, inst.ty.size().max(1) * BYTE * weight);
            let obstacles = match inst.op {
                _ if !repeatable.contains(value) => None,
                Op::Load(_) => self.obstacles(value, horizon),
                _ => Some(Vec::new()),
            };
            let Some(obstacles) = obstacles else {
                network.add_edge(SOURCE, before, UNBOUNDED);
                continue;
            };
            let cost = match inst.op {
                _ if !computed_anyway.contains(value) => 0,
                Op::Math(math) => math.cost() * inst.ty.size().div_ceil(16),
                Op::Load(_) => RELOAD,
                Op::Integer(IntegerOp::Divide | IntegerOp::Remainder) => 16,
                Op::Address(_) | Op::Identity | Op::Cast(Cast::Bits | Cast::SignExtend) => 0,
                _ => 1,
            };
            network.add_edge(SOURCE, before, cost * weight);
            for &arg in &inst.args {
                want(&self, &mut wanted, &mut network, Need { value: arg, scope, position: horizon }, before);
            }
            for writer in obstacles {
                let node = *writers.entry(writer).or_insert_with(|| {
                    let node = network.add_node();
                    network.add_edge(
                        SOURCE,
                        node,
                        self.undo_cost(writer) * self.frequency[flow.scope(writer)],
                    );
                    node
                });
                network.add_edge(node, before, UNBOUNDED);
            }
        }

        let in_reverse = network.cut();
        let is_taped = |&value: &Value| {
            wanted[value].is_some_and(|(before, after, _)| !in_reverse[before] && in_reverse[after])
        };
        let mut undone: Vec<Value> =
            writers.into_iter().filter(|writer| in_reverse[writer.1]).map(|writer| writer.0).collect();
        undone.sort_unstable();
        Plan { taped: users_first.into_iter().rev().filter(is_taped).collect(), undone }
    }
}

impl Plan {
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
            let is_on_tape = depth > 0 || function.signature.context != Context::Owned;
            is_on_tape.then(|| Taped { location, bytes: inst.ty.size(), depth, why })
        };
        self.taped.iter().filter_map(describe).collect()
    }
}
