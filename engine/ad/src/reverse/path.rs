//! Finds the way back through a function: which blocks have anything to reverse, and how the
//! reverse sweep learns which of them ran before which.
//!
//! Blocks and whole loops with nothing to reverse are skipped. Every other loop gets a counter, so
//! that it runs backwards as a counted loop. At a join, the way back is read off the branch that
//! led there if that is possible, and is otherwise recorded by a new phi.

use super::Reversals;
use super::counting::{Counting, count_iterations};
use super::needs::{Need, needs_of_operations};
use crate::flow::{Flow, Scope};
use crate::ir::*;
use cranelift_entity::{EntitySet, SecondaryMap};

/// Predecessors that the reverse sweep need not tell apart.
#[derive(Clone)]
pub struct Way {
    pub predecessor: Block,
    /// The last block before it that has anything to reverse.
    pub resumes_at: Block,
}

#[derive(Clone)]
pub struct Step {
    /// At a loop's header, the way in and then the way round.
    pub ways: Vec<Way>,
    /// The number of the way that was taken, if there are several and this is not a header.
    pub selector: Option<Value>,
}

pub struct Path {
    pub steps: SecondaryMap<Block, Option<Step>>,
    pub loops: SecondaryMap<Scope, Option<Counting>>,
    /// The function is the root of a request that many threads make.
    pub ends_in_kernel: bool,
}

impl Path {
    /// Adds the counters and selectors to the function, and returns all that the reverse sweep needs.
    pub fn find(function: &mut Function, reversals: &Reversals, ends_in_kernel: bool) -> (Path, Vec<Need>) {
        let flow = Flow::new(function);
        let busy = busy_blocks(function, &flow, reversals);
        let (dominators, leaving) = (Dominators::new(function), flow.leaving_values(function));
        let mut path = Path { steps: SecondaryMap::new(), loops: SecondaryMap::new(), ends_in_kernel };
        let mut last_busy: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
        for block in flow.returning_blocks() {
            let resumes_at =
                |predecessor: Block| last_busy[predecessor].expect("blocks are visited in order");
            let step = match flow.loop_headed_by(block) {
                Some(scope) if !busy.contains(block) => {
                    last_busy[block] = Some(resumes_at(flow.scopes[scope].preheader));
                    continue;
                }
                Some(scope) => {
                    path.loops[scope] = Some(count_iterations(function, &flow, scope, &leaving));
                    Step { ways: Vec::new(), selector: None }
                }
                None => join(function, &flow, &dominators, block, resumes_at),
            };
            if let ([only], false) = (&step.ways[..], busy.contains(block)) {
                last_busy[block] = Some(only.resumes_at);
            } else {
                last_busy[block] = Some(block);
                path.steps[block] = Some(step);
            }
        }
        for data in flow.loops().map(|scope| &flow.scopes[scope]) {
            if let Some(step) = &mut path.steps[data.header] {
                let way = |predecessor| Way {
                    predecessor,
                    resumes_at: last_busy[predecessor].expect("it returns"),
                };
                step.ways = vec![way(data.preheader), way(data.latch)];
            }
        }
        let needs = path.needs(function);
        (path, needs)
    }

    /// The last value of a counted loop's counter.
    pub fn last_count(&self, scope: Scope) -> Option<Value> {
        self.loops[scope]?.last
    }

    pub fn counters(&self) -> impl Iterator<Item = Value> {
        self.loops.values().flatten().map(|counting| counting.counter)
    }

    fn needs(&self, function: &Function) -> Vec<Need> {
        let flow = Flow::new(function);
        let mut needs = needs_of_operations(function, &flow);
        for (block, step) in self.steps.iter().filter_map(|(block, step)| Some((block, step.as_ref()?))) {
            let position = flow.start_of(block);
            needs.extend(step.selector.map(|value| Need { value, scope: flow.scope_of[block], position }));
        }
        for (scope, counting) in self.loops.iter() {
            let last = counting.and_then(|counting| counting.last);
            needs.extend(last.map(|value| Need { value, scope, position: flow.scopes[scope].positions.end }));
        }
        needs
    }
}

/// The blocks with something to reverse, the headers of the loops that hold them, and both ends.
fn busy_blocks(function: &Function, flow: &Flow, reversals: &Reversals) -> EntitySet<Block> {
    let has_work = |&value: &Value| match function[value].op {
        Op::Linear(_) | Op::Runtime(Routine::Push) => true,
        Op::Call(callee) => reversals[callee].is_some(),
        _ => false,
    };
    let mut busy = EntitySet::new();
    busy.extend([function.entry].into_iter().chain(function.return_block()));
    for block in flow.returning_blocks().filter(|&block| function.blocks[block].insts.iter().any(has_work)) {
        busy.insert(block);
        busy.extend(
            flow.loops_apart_from(flow.scope_of[block], Scope::BODY).map(|scope| flow.scopes[scope].header),
        );
    }
    busy
}

fn join(
    function: &mut Function,
    flow: &Flow,
    dominators: &Dominators,
    block: Block,
    resumes_at: impl Fn(Block) -> Block,
) -> Step {
    let predecessors = &flow.predecessors[block];
    let tangents: Vec<&Inst> =
        function.phis(block).map(|phi| &function[phi]).filter(|phi| phi.op.is_linear()).collect();
    let alike = |way: &Way, other: Block| {
        let tangent =
            |phi: &Inst, from| Some(phi.incoming_from(from)).filter(|&value| !function.is_constant(value));
        way.resumes_at == resumes_at(other)
            && tangents.iter().all(|phi| tangent(phi, way.predecessor) == tangent(phi, other))
    };
    let mut ways: Vec<Way> = Vec::new();
    let mut numbers = Vec::new();
    for &predecessor in predecessors {
        numbers.push(ways.iter().position(|way| alike(way, predecessor)).unwrap_or(ways.len()));
        if numbers.last() == Some(&ways.len()) {
            ways.push(Way { predecessor, resumes_at: resumes_at(predecessor) });
        }
    }
    if ways.len() < 2 {
        return Step { ways, selector: None };
    }
    if let Some((condition, if_true)) = deciding_branch(function, flow, dominators, block, &numbers) {
        ways.swap(if_true, 1);
        return Step { ways, selector: Some(condition) };
    }
    let ty = Type::Int(match ways.len() {
        2 => 1,
        3..=256 => 8,
        _ => 32,
    });
    let numbers: Operands =
        numbers.iter().map(|&number| function.constant(Constant::Int(number as u128), ty.clone())).collect();
    let selector = function.add(Op::Phi(predecessors.clone()), ty, &numbers);
    function.blocks[block].insts.insert(0, selector);
    Step { ways, selector: Some(selector) }
}

/// The condition that alone decides between two ways into a block, and the way taken if it holds.
fn deciding_branch(
    function: &Function,
    flow: &Flow,
    dominators: &Dominators,
    block: Block,
    ways: &[usize],
) -> Option<(Value, usize)> {
    let above = dominators.parent(block).filter(|&above| flow.scope_of[above] == flow.scope_of[block])?;
    let Terminator::Branch(condition, yes, no) = function.blocks[above].terminator else { return None };
    let is_beyond = |side: Block, predecessor: Block| match predecessor == above {
        true => side == block,
        false => flow.predecessors[side] == [above] && dominators.dominates(side, predecessor),
    };
    let decides = |if_true: usize| {
        let expected = |way: usize| if way == if_true { yes } else { no };
        flow.predecessors[block]
            .iter()
            .zip(ways)
            .all(|(&predecessor, &way)| way < 2 && is_beyond(expected(way), predecessor))
    };
    [0, 1].into_iter().find(|&if_true| decides(if_true)).map(|if_true| (condition, if_true))
}
