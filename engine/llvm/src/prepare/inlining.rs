//! Decides which calls are inlined, and which get a copy of their callee to themselves.

use super::dispatch::DISPATCHER;
use super::{LIGHT, Preparer};
use crate::binding::Value;
use crate::languages::rust;

/// Sizes in instructions. A small callee is inlined into drafts, and a large one into final copies.
const SMALL: usize = 100;
const LARGE: usize = 1500;
/// It is no larger than its call would become, so even a lean copy takes it in.
const TINIEST: usize = 8;
/// How much a callee that is called from several places may add, over all of them.
const COPIED: usize = 600;
/// A function of this size takes no more but the tiniest.
const FULL_GROWN: usize = 6000;
/// Nor does one of this size take more loops: LLVM's time grows faster than their number.
const GROWN_BY_LOOPS: usize = 1000;
/// How much all the final copies of one request may grow together.
const BUDGET: usize = 12000;
/// A kernel of at most this size gets a copy for each call within a loop, while such copies add up to less
/// than the next. The memory graph can then tell the arguments of one call from those of another.
const KERNEL: usize = 300;
const KERNEL_COPIES: usize = 1200;
/// Where there are views, and on a GPU, a function takes in all that it calls up to this size.
const ALL_IN_ONE: usize = 50000;
/// Each round of inlining may turn indirect calls into direct ones, for the next.
const ROUNDS: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct Draft {
    pub size: usize,
    /// What inlining it at each of its calls would add.
    pub growth: usize,
    pub has_loops: bool,
    /// It has a loop with checkpoints, which must end up in the root.
    pub is_marked: bool,
    /// It is finished, and is not part of a recursion.
    pub can_inline: bool,
}

/// What is left to one request.
pub struct Allowance {
    growth: usize,
    kernels: usize,
}

impl Allowance {
    pub const FULL: Allowance = Allowance { growth: BUDGET, kernels: KERNEL_COPIES };

    pub const NONE: Allowance = Allowance { growth: 0, kernels: 0 };

    /// For a call within a loop.
    pub fn grants_copy_of(&mut self, draft: &Draft) -> bool {
        let is_kernel = draft.has_loops && draft.can_inline && draft.growth > 0;
        let is_granted = is_kernel && draft.size <= KERNEL.min(self.kernels);
        self.kernels -= if is_granted { draft.size } else { 0 };
        is_granted
    }
}

impl Preparer<'_> {
    pub(super) fn inline_small_calls(&mut self, function: Value) {
        self.inline_calls(function, SMALL, FULL_GROWN);
    }

    pub(super) fn inline_large_calls(&mut self, function: Value) {
        let size = function.instructions().count();
        self.inline_calls(function, LARGE, FULL_GROWN.min(size + self.allowance.growth));
        let added = function.instructions().count().saturating_sub(size);
        self.allowance.growth = self.allowance.growth.saturating_sub(added);
    }

    /// `size` is that of the caller so far.
    fn is_worth_inlining(
        &self,
        call: Value,
        draft: &Draft,
        size: usize,
        [largest, limit]: [usize; 2],
    ) -> bool {
        let (callee, features) =
            (call.callee(), |function: Value| function.attributes().string("target-features"));
        let is_forced = draft.is_marked
            || (self.flattens() && size + draft.size <= ALL_IN_ONE)
            || (callee.attributes().has("alwaysinline") && draft.size <= LARGE);
        let limit = if draft.has_loops { limit.min(GROWN_BY_LOOPS) } else { limit };
        let (tiny, may_be_copied) = match self.options.is_framework {
            true => (TINIEST, draft.growth <= SMALL),
            false => (SMALL / 4, draft.size <= SMALL || draft.growth <= COPIED),
        };
        let fits =
            draft.size <= tiny || (draft.size <= largest && size + draft.size <= limit && may_be_copied);
        let is_compatible =
            features(callee).is_none() || features(callee) == features(call.block().function());
        draft.can_inline
            && (is_forced
                || (fits
                    && is_compatible
                    && !["noreturn", "cold"].iter().any(|mark| callee.attributes().has(mark))))
    }

    fn inline_calls(&mut self, function: Value, largest: usize, limit: usize) {
        let is_dispatcher = function.attributes().string(DISPATCHER).is_some();
        for _ in 0..if is_dispatcher && self.options.is_framework { 0 } else { ROUNDS } {
            self.resolve_callees(function);
            let mut size = function.instructions().count();
            let before = size;
            loop {
                let size_before_pass = size;
                for call in function.calls() {
                    if let Some(draft) = self.drafts.get(&call.callee())
                        && self.is_worth_inlining(call, draft, size, [largest, limit])
                        && call.inline()
                    {
                        size += draft.size;
                    }
                }
                if size == size_before_pass {
                    break;
                }
            }
            if size == before {
                return;
            }
            self.simplify(function, LIGHT);
            if rust::is_rust(function) {
                self.equalities.hide(self.module, function, false);
                rust::simplify::combine(self.module, self.passes, function);
                self.simplify(function, LIGHT);
            }
        }
        self.resolve_callees(function);
    }
}
