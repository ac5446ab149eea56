//! The dominator tree, with queries in constant time.

use super::{Block, Function};
use cranelift_entity::SecondaryMap;
use petgraph::graphmap::DiGraphMap;
use std::ops::Range;

pub struct Dominators {
    parent: SecondaryMap<Block, Option<Block>>,
    /// The preorder numbers of each block's subtree.
    subtree: SecondaryMap<Block, Range<u32>>,
}

impl Dominators {
    pub fn new(function: &Function) -> Dominators {
        let blocks = function.reachable_blocks();
        let mut graph = DiGraphMap::<Block, (), rustc_hash::FxBuildHasher>::default();
        graph.add_node(function.entry);
        for &block in &blocks {
            graph.extend(
                function.blocks[block].terminator.successors().into_iter().map(|target| (block, target)),
            );
        }
        let tree = petgraph::algo::dominators::simple_fast(&graph, function.entry);
        let mut parent = SecondaryMap::new();
        let mut size = SecondaryMap::with_default(1);
        for &block in blocks.iter().rev() {
            parent[block] = tree.immediate_dominator(block);
            if let Some(above) = parent[block] {
                size[above] += size[block];
            }
        }
        let mut subtree: SecondaryMap<Block, Range<u32>> = SecondaryMap::new();
        let mut next_child: SecondaryMap<Block, u32> = SecondaryMap::new();
        for &block in &blocks {
            let start = parent[block].map_or(0, |above| next_child[above]);
            if let Some(above) = parent[block] {
                next_child[above] += size[block];
            }
            subtree[block] = start..start + size[block];
            next_child[block] = start + 1;
        }
        Dominators { parent, subtree }
    }

    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.subtree[above].contains(&self.subtree[below].start)
    }
}
