//! Dominators and post-dominators of a function's blocks, to find where the two arms of a branch join.
//!
//! LLVM's post-dominators count every exit. These leave out unwinding and the paths that never return, so that an
//! assertion in one arm does not hide the join.

use crate::binding::{Block, Opcode, Value};
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Reversed;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::HashSet;

pub struct Graph {
    blocks: Vec<Block>,
    nodes: FxHashMap<Block, NodeIndex>,
    dominators: Dominators<NodeIndex>,
    postdominators: Dominators<NodeIndex>,
    in_loops: HashSet<Block>,
}

/// An `invoke` is taken to return.
pub fn successors(block: Block) -> impl Iterator<Item = Block> {
    let exit = block.terminator();
    exit.successors().take(if exit.is(Opcode::LLVMInvoke) { 1 } else { usize::MAX })
}

impl Graph {
    pub fn of(function: Value) -> Graph {
        let blocks: Vec<Block> = function.blocks().collect();
        let (mut edges, mut all_edges) = (DiGraph::<(), ()>::new(), DiGraph::<(), ()>::new());
        let nodes: FxHashMap<Block, NodeIndex> =
            blocks.iter().map(|&block| (block, edges.add_node(()))).collect();
        all_edges.clone_from(&edges);
        let end = edges.add_node(());
        for &block in &blocks {
            edges.extend_with_edges(successors(block).map(|next| (nodes[&block], nodes[&next])));
            all_edges
                .extend_with_edges(block.terminator().successors().map(|next| (nodes[&block], nodes[&next])));
            if block.terminator().is(Opcode::LLVMRet) {
                edges.add_edge(nodes[&block], end, ());
            }
        }
        let (dominators, postdominators) =
            (simple_fast(&all_edges, NodeIndex::new(0)), simple_fast(Reversed(&edges), end));
        Graph { blocks, nodes, dominators, postdominators, in_loops: function.blocks_in_loops() }
    }

    /// Whether some path from the block reaches a return.
    pub fn returns_from(&self, block: Block) -> bool {
        self.postdominators.immediate_dominator(self.nodes[&block]).is_some()
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.dominators
            .dominators(self.nodes[&below])
            .is_some_and(|mut all| all.any(|it| it == self.nodes[&above]))
    }

    /// The immediate post-dominator, unless that is the exit.
    pub fn join_of(&self, branch: Block) -> Option<Block> {
        self.blocks.get(self.postdominators.immediate_dominator(self.nodes[&branch])?.index()).copied()
    }

    /// The blocks that return, from `start` up to `end`, each after those that dominate it.
    pub fn between(&self, start: Block, end: Option<Block>) -> Vec<Block> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::from_iter([start]));
        let mut path = vec![(start, successors(start))];
        while let Some((block, onward)) = path.last_mut() {
            match onward.find(|&next| Some(next) != end && self.returns_from(next) && seen.insert(next)) {
                Some(next) => path.push((next, successors(next))),
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }

    /// The blocks that can be reached from `start`, through those that are passable.
    pub fn within(&self, start: Block, is_passable: impl Fn(Block) -> bool) -> FxHashSet<Block> {
        let (mut pending, mut seen) = (vec![start], FxHashSet::default());
        while let Some(block) = pending.pop() {
            if seen.insert(block) && is_passable(block) {
                pending.extend(successors(block));
            }
        }
        seen
    }

    pub fn is_in_loop(&self, block: Block) -> bool {
        self.in_loops.contains(&block)
    }

    /// Whether it can come round again before its arms meet, and so decides a trip count.
    pub fn ends_a_loop(&self, branch: Block) -> bool {
        let join = self.join_of(branch);
        self.between(branch, join).into_iter().flat_map(successors).any(|next| next == branch)
    }
}
