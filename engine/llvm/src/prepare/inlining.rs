//! Inlining and function cloning, by size: decides which calls are inlined, and which get a copy of their callee to
//! themselves.
//!
//! Both give the engine's analyses, which do not tell calls apart, more context. A budget for each request bounds the
//! growth. A call that is left out shares its callee's derivative, which is as right but may be slower.

use super::Preparer;
use super::copies::LIGHT;
use super::dispatch::DISPATCHER;
use crate::binding::Value;
use crate::languages::rust;

/// Sizes in instructions. A small callee is inlined into simplified copies, and a large one into prepared ones.
const SMALL: usize = 100;
const LARGE: usize = 1500;
/// It is no larger than its call would become, so it is inlined even in a framework.
const TINIEST: usize = 8;
/// How much a callee that is called from several places may add, over all of them.
const COPIED: usize = 600;
/// Only tiny callees are inlined into a function of this size.
const LARGEST_CALLER: usize = 6000;
/// No more loops are inlined into one of this size: LLVM's time grows faster than their number.
const LARGEST_CALLER_OF_LOOPS: usize = 1000;
/// How much all the prepared copies of one request may grow together.
const BUDGET: usize = 12000;
/// A kernel of at most this size gets a copy for each call within a loop, while such copies add up to less
/// than the next. The memory graph can then tell the arguments of one call from those of another.
const KERNEL: usize = 300;
const KERNEL_COPIES: usize = 1200;
/// Where there are views, and on a GPU, a function takes in all that it calls up to this size.
const LARGEST_FLATTENED: usize = 50000;
/// Each round of inlining may turn indirect calls into direct ones, for the next.
const ROUNDS: usize = 8;

/// What inlining needs to know of a simplified copy.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub size: usize,
    /// What inlining it at each of its calls would add.
    pub growth: usize,
    pub has_loops: bool,
    /// It is finished, and is not part of a recursion.
    pub can_inline: bool,
}

/// What is left to one request.
pub struct Budget {
    growth: usize,
    kernels: usize,
}

impl Budget {
    pub const FULL: Budget = Budget { growth: BUDGET, kernels: KERNEL_COPIES };

    pub const NONE: Budget = Budget { growth: 0, kernels: 0 };

    /// Whether a call within a loop gets a clone of its callee. If so, that is charged.
    pub fn pays_for_clone(&mut self, callee: &Summary) -> bool {
        let is_kernel = callee.has_loops && callee.can_inline && callee.growth > 0;
        if !is_kernel || callee.size > KERNEL.min(self.kernels) {
            return false;
        }
        self.kernels -= callee.size;
        true
    }
}

/// The greatest sizes of a callee, and of its caller afterwards.
#[derive(Clone, Copy)]
struct Limits {
    callee: usize,
    caller: usize,
}

impl Preparer<'_> {
    pub(super) fn inline_small_calls(&mut self, function: Value) {
        self.inline_calls(function, Limits { callee: SMALL, caller: LARGEST_CALLER });
    }

    pub(super) fn inline_large_calls(&mut self, function: Value) {
        let size = function.instructions().count();
        self.inline_calls(
            function,
            Limits { callee: LARGE, caller: LARGEST_CALLER.min(size + self.budget.growth) },
        );
        let added = function.instructions().count().saturating_sub(size);
        self.budget.growth = self.budget.growth.saturating_sub(added);
    }

    fn is_worth_inlining(&self, call: Value, summary: &Summary, caller_size: usize, limits: Limits) -> bool {
        if !summary.can_inline {
            return false;
        }
        let (callee, combined_size) = (call.callee(), caller_size + summary.size);
        if (self.inlines_everything() && combined_size <= LARGEST_FLATTENED)
            || (callee.attributes().has("alwaysinline") && summary.size <= LARGE)
        {
            return true;
        }
        let is_compatible = has_features_of(call.block().function(), callee)
            || (summary.size <= SMALL / 4 && runs_on_any_processor(callee));
        if !is_compatible || callee.attributes().has("noreturn") || callee.attributes().has("cold") {
            return false;
        }
        let (tiny, may_be_copied) = if self.options.is_framework {
            (TINIEST, summary.growth <= SMALL)
        } else {
            (SMALL / 4, summary.size <= SMALL || summary.growth <= COPIED)
        };
        let largest_caller =
            if summary.has_loops { limits.caller.min(LARGEST_CALLER_OF_LOOPS) } else { limits.caller };
        summary.size <= tiny
            || (summary.size <= limits.callee && combined_size <= largest_caller && may_be_copied)
    }

    fn inline_calls(&mut self, function: Value, limits: Limits) {
        self.resolve_callees(function);
        if self.options.is_framework && function.attributes().string(DISPATCHER).is_some() {
            return;
        }
        for _ in 0..ROUNDS {
            if !self.inline_to_fixed_point(function, limits) {
                return;
            }
            self.run_passes(function, LIGHT);
            if rust::is_rust(function) {
                self.equalities.hide(self.module, function, false);
                rust::simplify::combine(self.module, self.passes, function);
                self.run_passes(function, LIGHT);
            }
            self.resolve_callees(function);
        }
    }

    /// Also inlines the calls that inlining brings in. Returns whether the function has changed.
    fn inline_to_fixed_point(&self, function: Value, limits: Limits) -> bool {
        let first_size = function.instructions().count();
        let mut size = first_size;
        loop {
            let size_before = size;
            for call in function.calls() {
                if let Some(summary) = self.summaries.get(&call.callee())
                    && self.is_worth_inlining(call, summary, size, limits)
                    && call.inline()
                {
                    size += summary.size;
                }
            }
            if size == size_before {
                return size > first_size;
            }
        }
    }
}

/// Every x86-64 has SSE2.
fn has_features_of(caller: Value, callee: Value) -> bool {
    let [own, needed] =
        [caller, callee].map(|it| it.attributes().string("target-features").unwrap_or_default());
    let is_given =
        |feature: &str| ["+sse", "+sse2"].contains(&feature) || own.split(',').any(|it| it == feature);
    own == needed || needed.split(',').filter(|it| it.starts_with('+')).all(is_given)
}

/// LLVM can compile any operation on vectors for any processor, unless it is assembly or the processor's own intrinsic.
fn runs_on_any_processor(function: Value) -> bool {
    function
        .calls()
        .into_iter()
        .all(|call| call.calls_name_starting("llvm.") && !call.calls_name_starting("llvm.x86."))
}
