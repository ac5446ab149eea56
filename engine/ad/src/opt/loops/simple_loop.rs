//! Finds the loops that a rewrite may change, and offers them to it, outer loops first.
//!
//! One [`Flow`] serves for all the loops of a function, although rewrites add blocks. So a rewrite must keep
//! the numbers of the values and blocks outside its loop, and of the values that leave the loop.

use crate::flow::{Flow, Scope};
use crate::ir::{Block, Context, Function, Value};
use crate::linearise::Linearised;
use crate::opt::edit::LoopBlocks;
use cranelift_entity::EntitySet;

/// How many instructions one rewrite may clone in the whole program.
const MOST_CLONED: usize = 3000;

/// A loop whose only way out is the branch at its latch. It cannot even be left to end the program.
pub struct SimpleLoop<'f> {
    pub flow: &'f Flow,
    pub scope: Scope,
    pub ends: LoopBlocks,
    pub exit: Block,
    /// Its instructions in order, with those of inner loops.
    pub insts: Vec<Value>,
    /// The instructions whose values are used after the loop.
    pub outputs: Vec<Value>,
}

impl SimpleLoop<'_> {
    pub fn blocks(&self) -> &[Block] {
        self.flow.blocks_in(self.scope)
    }
}

/// How many more instructions a rewrite may clone.
pub struct Budget(usize);

impl Budget {
    pub const FULL: Budget = Budget(MOST_CLONED);

    /// Pays for a clone of the loop, or returns false if too little is left.
    pub fn pay_for_clone(&mut self, cloned: &SimpleLoop) -> bool {
        let Some(rest) = self.0.checked_sub(cloned.insts.len()) else { return false };
        self.0 = rest;
        true
    }
}

/// What a rewrite has done to the control flow of its loop.
#[derive(PartialEq, Eq)]
pub enum Blocks {
    /// Instructions may have changed, but the inner loops can still be rewritten.
    Kept,
    /// Blocks were added or cloned, so the inner loops are skipped.
    Restructured,
}

pub type LoopRewrite = fn(&mut Function, &SimpleLoop, &mut Budget) -> Blocks;

pub fn for_each_loop(linear: &mut Linearised, rewrite: LoopRewrite) {
    let mut budget = Budget::FULL;
    for function in linear.program.functions.values_mut() {
        if !matches!(function.signature.context, Context::None | Context::Plain) {
            for_each_loop_of(function, |function, found| rewrite(function, found, &mut budget));
        }
    }
}

pub fn for_each_loop_of(
    function: &mut Function,
    mut rewrite: impl FnMut(&mut Function, &SimpleLoop) -> Blocks,
) {
    let flow = Flow::new(function);
    let leaving = flow.leaving_values(function);
    let used_on_failure = used_on_failure(function, &flow);
    let mut restructured = EntitySet::new();
    for scope in flow.loops() {
        if restructured.contains(flow.scopes[scope].parent) {
            restructured.insert(scope);
            continue;
        }
        if count_exits(function, &flow, scope) != 1 {
            continue;
        }
        let Some(exit) = flow.only_exit(function, scope) else { continue };
        let insts: Vec<Value> = flow.instructions_in(function, scope).collect();
        let is_output = |&value: &Value| {
            used_on_failure.contains(value) || leaving[value].is_some_and(|left| flow.encloses(left, scope))
        };
        let outputs = insts.iter().copied().filter(is_output).collect();
        let found =
            SimpleLoop { flow: &flow, scope, ends: LoopBlocks::of(&flow, scope), exit, insts, outputs };
        if rewrite(function, &found) == Blocks::Restructured {
            restructured.insert(scope);
        }
    }
}

/// The operands in the blocks from which the function cannot return, which [`Flow::leaving_values`] ignores.
fn used_on_failure(function: &Function, flow: &Flow) -> EntitySet<Value> {
    let mut used = EntitySet::new();
    for &block in flow.order.iter().filter(|&&block| !flow.returns_from(block)) {
        for &value in &function.blocks[block].insts {
            used.extend(function[value].args.iter().copied());
        }
        used.extend(function.blocks[block].terminator.operands());
    }
    used
}

/// Counts all the edges that leave the loop, whether or not the function can return after them.
fn count_exits(function: &Function, flow: &Flow, scope: Scope) -> usize {
    let blocks = flow.blocks_in(scope).iter();
    let targets = blocks.flat_map(|&block| function.blocks[block].terminator.successors());
    targets.filter(|&target| !flow.encloses(scope, flow.scope_of[target])).count()
}
