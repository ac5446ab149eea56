//! Path recording, or control-flow reversal: finds which blocks the reverse sweep visits, and how it learns in
//! which order they ran.
//!
//! A block is *visited* if it has something to reverse, or if the way back divides there. All other blocks, and
//! whole loops of them, are skipped. Each visited block has one or more [`Route`]s to the visited blocks before
//! it, and the reverse sweep must take the route by which the forward sweep came:
//!
//! - At a loop's header, the loop's counter decides. Every reversed loop gets one, from `counting`.
//! - At a join that is decided by one branch, the branch's condition decides.
//! - At any other join, a new phi records the number of the route.
//!
//! Counts, conditions and those phis are ordinary primal values, which the planner may tape or recompute. So the
//! path needs no stack of its own. The last case is always possible, and is taken whenever the second is not proved.

use super::ReverseFunctions;
use super::counting::{Counting, count_iterations};
use super::needs::{Need, needs_of_operations};
use crate::flow::{Flow, Scope};
use crate::ir::{Block, Constant, Dominators, Function, Op, Operands, Routine, Terminator, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

/// A way back from a block. It stands for all the predecessors that the reverse sweep need not tell apart.
#[derive(Clone, Copy)]
pub struct Route {
    pub predecessor: Block,
    /// The latest visited block: the predecessor itself, or one before it.
    pub resumes_at: Block,
}

/// How the reverse sweep leaves a visited block.
#[derive(Clone, Default)]
pub struct Visit {
    /// At a loop's header, the route to the preheader and then the one to the latch. The entry has none.
    pub routes: Vec<Route>,
    /// The number of the route that was taken. Absent at a header, and where there is no choice.
    pub selector: Option<Value>,
}

pub struct Path {
    /// Present for the visited blocks.
    pub visits: SecondaryMap<Block, Option<Visit>>,
    /// Present for the reversed loops.
    pub loops: SecondaryMap<Scope, Option<Counting>>,
}

/// For each block so far, the latest visited block when that block ends.
type LatestVisited = SecondaryMap<Block, Option<Block>>;

fn route_to(predecessor: Block, latest: &LatestVisited) -> Route {
    Route { predecessor, resumes_at: latest[predecessor].expect("blocks are taken in order") }
}

impl Path {
    /// Adds the counters and selectors to the function. It adds no block.
    pub fn record(function: &mut Function, reverse_functions: &ReverseFunctions) -> Path {
        let flow = Flow::new(function);
        let with_work = blocks_with_work(function, &flow, reverse_functions);
        let dominators = Dominators::new(function);
        let leaving = flow.leaving_values(function);
        let mut path = Path { visits: SecondaryMap::new(), loops: SecondaryMap::new() };
        let mut latest = LatestVisited::new();
        for block in flow.returning_blocks() {
            let visit = match flow.loop_headed_by(block) {
                Some(scope) if with_work.contains(block) => {
                    path.loops[scope] = Some(count_iterations(function, &flow, scope, &leaving));
                    // Its routes are added below, when the latch has been seen.
                    Visit::default()
                }
                Some(scope) => {
                    Visit { routes: vec![route_to(flow.scopes[scope].preheader, &latest)], selector: None }
                }
                None => visit_join(function, &flow, &dominators, block, &latest),
            };
            if let [only] = visit.routes[..]
                && !with_work.contains(block)
            {
                latest[block] = Some(only.resumes_at);
            } else {
                latest[block] = Some(block);
                path.visits[block] = Some(visit);
            }
        }
        for data in flow.loops().map(|scope| &flow.scopes[scope]) {
            if let Some(visit) = &mut path.visits[data.header] {
                visit.routes = vec![route_to(data.preheader, &latest), route_to(data.latch, &latest)];
            }
        }
        path
    }

    /// The last value of a counted loop's counter.
    pub fn last_count(&self, scope: Scope) -> Option<Value> {
        self.loops[scope]?.last
    }

    pub fn counters(&self) -> impl Iterator<Item = Value> {
        self.loops.values().flatten().map(|counting| counting.counter)
    }

    /// All that the reverse sweep needs: for its operations, and to follow this path.
    pub fn needs(&self, function: &Function, flow: &Flow) -> Vec<Need> {
        let mut needs = needs_of_operations(function, flow);
        for (block, visit) in self.visits.iter() {
            if let Some(Visit { selector: Some(value), .. }) = *visit {
                needs.push(Need { value, scope: flow.scope_of[block], position: flow.start_of(block) });
            }
        }
        for scope in flow.loops() {
            if let Some(value) = self.last_count(scope) {
                needs.push(Need { value, scope, position: flow.scopes[scope].positions.end });
            }
        }
        needs
    }
}

/// The blocks with something to reverse, the headers of the loops that hold them, the entry and the return block.
fn blocks_with_work(
    function: &Function,
    flow: &Flow,
    reverse_functions: &ReverseFunctions,
) -> EntitySet<Block> {
    let is_reversed = |&value: &Value| match function[value].op {
        Op::Linear(_) | Op::Runtime(Routine::Push) => true,
        Op::Call(callee) => reverse_functions[callee].is_some(),
        _ => false,
    };
    let mut blocks = EntitySet::new();
    blocks.insert(function.entry);
    blocks.extend(function.return_block());
    for block in flow.returning_blocks() {
        if function.blocks[block].insts.iter().any(is_reversed) {
            blocks.insert(block);
            let loops = flow.loops_apart_from(flow.scope_of[block], Scope::BODY);
            blocks.extend(loops.map(|scope| flow.scopes[scope].header));
        }
    }
    blocks
}

/// The routes from a block that is not a header. Adds a phi to select among them, if one is needed.
fn visit_join(
    function: &mut Function,
    flow: &Flow,
    dominators: &Dominators,
    block: Block,
    latest: &LatestVisited,
) -> Visit {
    let predecessors = &flow.predecessors[block];
    let mut routes: Vec<Route> = Vec::new();
    // For each predecessor, the number of its route.
    let mut numbers = Vec::new();
    for &predecessor in predecessors {
        let route = route_to(predecessor, latest);
        match routes.iter().position(|&known| are_alike(function, block, known, route)) {
            Some(number) => numbers.push(number),
            None => {
                numbers.push(routes.len());
                routes.push(route);
            }
        }
    }
    if routes.len() < 2 {
        return Visit { routes, selector: None };
    }
    if let Some((condition, if_true)) = deciding_branch(function, flow, dominators, block, &numbers) {
        // As a selector, true is the number one.
        routes.swap(if_true, 1);
        return Visit { routes, selector: Some(condition) };
    }
    let ty = Type::Int(match routes.len() {
        2 => 1,
        3..=256 => 8,
        _ => 32,
    });
    let numbers: Operands =
        numbers.iter().map(|&number| function.constant(Constant::Int(number as u128), ty.clone())).collect();
    let selector = function.add(Op::Phi(predecessors.clone()), ty, &numbers);
    function.blocks[block].insts.insert(0, selector);
    Visit { routes, selector: Some(selector) }
}

/// Whether two routes resume at the same block, and pass the adjoints of the block's phis to the same tangents.
fn are_alike(function: &Function, block: Block, one: Route, other: Route) -> bool {
    let has_same_tangent = |phi: Value| {
        let [first, second] = [one, other].map(|route| function[phi].incoming_from(route.predecessor));
        // Every constant tangent is zero.
        first == second || (function.is_constant(first) && function.is_constant(second))
    };
    one.resumes_at == other.resumes_at
        && function.phis(block).filter(|&phi| function[phi].op.is_linear()).all(has_same_tangent)
}

/// If the branch of the block's immediate dominator alone decides between two routes: its condition, and the
/// number of the route that is taken where the condition holds.
fn deciding_branch(
    function: &Function,
    flow: &Flow,
    dominators: &Dominators,
    block: Block,
    numbers: &[usize],
) -> Option<(Value, usize)> {
    let dominator = dominators.parent(block)?;
    let Terminator::Branch(condition, yes, no) = function.blocks[dominator].terminator else { return None };
    if flow.scope_of[dominator] != flow.scope_of[block] || numbers.iter().any(|&number| number >= 2) {
        return None;
    }
    let only_follows = |side: Block, predecessor: Block| {
        if predecessor == dominator {
            side == block
        } else {
            flow.predecessors[side] == [dominator] && dominators.dominates(side, predecessor)
        }
    };
    for if_true in [0, 1] {
        let mut edges = flow.predecessors[block].iter().zip(numbers);
        if edges.all(|(&from, &number)| only_follows(if number == if_true { yes } else { no }, from)) {
            return Some((condition, if_true));
        }
    }
    None
}
