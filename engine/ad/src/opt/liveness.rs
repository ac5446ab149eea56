//! Liveness: the mark phase of mark-and-sweep dead code elimination.
//!
//! The result is the least set that holds the roots and every dependency of its members. Whatever is not
//! reached counts as dead, even a cycle of phis. So the caller must make a root of each instruction whose
//! effects it does not model, and must name every dependency through memory.

use crate::ir::{Block, Function, Value};
use rustc_hash::FxHashSet;
use std::hash::Hash;

/// `add_dependencies` is called once for each live node, and adds what that node needs to the worklist.
pub fn find<Node: Copy + Eq + Hash>(
    roots: impl IntoIterator<Item = Node>,
    mut add_dependencies: impl FnMut(Node, &mut Vec<Node>),
) -> FxHashSet<Node> {
    let mut live = FxHashSet::default();
    let mut worklist: Vec<Node> = roots.into_iter().collect();
    while let Some(node) = worklist.pop() {
        if live.insert(node) {
            add_dependencies(node, &mut worklist);
        }
    }
    live
}

/// The live values of one function, where a value depends on nothing but its operands.
pub fn through_operands(function: &Function, roots: impl IntoIterator<Item = Value>) -> FxHashSet<Value> {
    find(roots, |value, worklist| worklist.extend(&function[value].args))
}

/// The values that the blocks branch on or return. These are roots wherever control flow is kept.
pub fn terminator_operands(
    function: &Function,
    blocks: impl IntoIterator<Item = Block>,
) -> impl Iterator<Item = Value> {
    blocks.into_iter().flat_map(|block| function.blocks[block].terminator.operands())
}
