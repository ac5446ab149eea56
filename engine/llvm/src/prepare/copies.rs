//! The two stages of preparation: the rewrites and LLVM's passes that each runs, in order.
//!
//! GVN and InstCombine are left out on purpose. GVN carries loads around loops in phis, which must then be taped, and
//! InstCombine erases the record types that the engine reads.

use super::inlining::Summary;
use super::{
    Preparer, dispatch, effects, expand, kinks, marks, member_arrays, packing, references, rounding,
    self_relative, simd, store_forwarding, tensor_cores, unions,
};
use crate::binding::Value;
use crate::languages::openmp::TEAM;
use crate::languages::{fortran, gpu};
use crate::libraries::{self, models::Needs};
use crate::runtime::{DERIVED, ON_TAGS, PREFIX};

// Each of these pipelines follows SROA.
const FIRST: &str = "lower-expect,expand-reductions,scalarize-masked-mem-intrin,early-cse,simplifycfg";
pub const LIGHT: &str = "early-cse,simplifycfg";
const LOOPS: &str = "early-cse<memssa>,simplifycfg,\
    loop-mssa(loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm),simplifycfg,\
    loop(indvars,loop-deletion,loop-unroll-full)";
const LOOPS_OF_FRAMEWORK: &str =
    "early-cse<memssa>,simplifycfg,loop-mssa(loop-rotate,licm),simplifycfg,loop(indvars)";
const UNROLL: &str = "loop(loop-unroll-full),early-cse,simplifycfg";
/// A kernel often fills a tile of shared memory in both arms of a branch. The engine only sees that the whole tile is
/// filled if the two stores are merged.
const MERGE_STORES: &str = "early-cse,simplifycfg<sink-common-insts>";
/// A load that only one thread uses is only seen to be that thread's own within its branch.
const SINK: &str = "adce,early-cse,sink";
const LAST: &str = "early-cse<memssa>,simplifycfg,loop-mssa(licm),instsimplify,adce";
/// Of one function, for different callbacks.
const MOST_COPIES: usize = 4;

/// Each function after the number of its parameter.
pub type Callbacks = Vec<(u32, Value)>;

impl Preparer<'_> {
    /// Runs SROA, and then the pipeline.
    pub(super) fn run_passes(&self, function: Value, pipeline: &str) {
        unions::keep_as_integers(self.module, function);
        self.passes.run(function, "sroa");
        if self.options.has_views {
            store_forwarding::prevent_during(self.module, function, || self.passes.run(function, pipeline));
        } else {
            self.passes.run(function, pipeline);
        }
    }

    /// The first stage. Within a recursion, the copy that is returned may not be complete yet.
    pub(super) fn simplified_copy(&mut self, original: Value) -> Value {
        self.bound_copy(original, Vec::new())
    }

    /// A copy for the functions that a call passes. Within it, calls of those are direct, and lead to no other of their type.
    pub(super) fn copy_for_callbacks(&mut self, call: Value, original: Value) -> Value {
        let fits = !original.value_type().is_variadic() && call.called_type() == original.value_type();
        let callbacks: Callbacks =
            (0..).zip(call.arguments()).filter(|it| fits && it.1.is_function()).collect();
        let known = self.simplified_of.get(&original).map_or(&[][..], Vec::as_slice);
        let has_room = known.len() < MOST_COPIES || known.iter().any(|it| it.0 == callbacks);
        self.bound_copy(original, if has_room { callbacks } else { Vec::new() })
    }

    fn bound_copy(&mut self, original: Value, callbacks: Callbacks) -> Value {
        let known = self.simplified_of.get(&original).into_iter().flatten();
        if let Some(copy) = known.filter(|it| it.0 == callbacks).map(|it| it.1).next() {
            self.note_recursion(copy);
            return copy;
        }
        original.expand_computed_gotos();
        let copy = original.clone_function();
        copy.attributes().remove(&["optnone", "noinline"]);
        callbacks.iter().for_each(|&(index, callback)| copy.parameter(index).replace_with(callback));
        self.simplified_of.entry(original).or_default().push((callbacks, copy));
        self.summaries.insert(copy, Summary::default());

        self.in_progress.push(copy);
        self.rewrite_unoptimised(original, copy);
        self.run_passes(copy, FIRST);
        self_relative::add_as_integers(self.module, copy);
        self.rewrite_regions(copy);
        self.inline_small_calls(copy);
        self.in_progress.pop();

        self.summaries.insert(copy, self.summarise(original, copy));
        copy
    }

    /// A call of a copy that is in progress closes a cycle through all that were started since.
    fn note_recursion(&mut self, callee: Value) {
        if !self.summaries[&callee].can_inline
            && let Some(start) = self.in_progress.iter().rposition(|&open| open == callee)
        {
            self.recursive.extend(&self.in_progress[start..]);
        }
    }

    /// The rewrites that need the code as the front end made it.
    fn rewrite_unoptimised(&mut self, original: Value, copy: Value) {
        let (module, runtime, annotations) = (self.module, self.runtime, self.annotations);
        if let Some(jumps) = &self.jumps {
            jumps.rewrite(self.passes, copy);
        }
        if self.options.jobs.are_present() {
            self.jobs().rewrite(copy);
        }
        fortran::prepare(module, runtime, copy);
        expand::expand(module, runtime, copy);
        self.apply_hints(copy);
        effects::expand(module, runtime, annotations, copy);
        unions::retype(module, copy);
        if !module.is_device() {
            let is_in_qr = || self.in_progress.iter().any(|caller| caller.name().contains("HouseholderQR"));
            libraries::eigen::rewrite(module, original, copy, self.needs(), is_in_qr);
        }
        libraries::step_sizes::freeze(module, runtime, original, copy);
        libraries::rewrite_calls(module, runtime, annotations, copy);
        if self.options.has_hooks {
            libraries::box_numbers(module, annotations, copy);
        }
        effects::mark_as_not_throwing(annotations, self.options.mode, copy);
        self.detach_inactive_stores(copy);
        member_arrays::mark(module, copy, &original.name());
        let is_ours = original.name().starts_with(PREFIX) || original.attributes().string(DERIVED).is_some();
        self.equalities.hide(module, copy, !is_ours);
        let setting = annotations.loops.get(&original).copied();
        self.problems.extend(marks::prepare(module, self.passes, copy, &original.name(), setting).err());
    }

    pub(super) fn needs(&self) -> Needs {
        Needs { has_hooks: self.options.has_hooks, is_nested: self.options.is_nested }
    }

    fn summarise(&self, original: Value, copy: Value) -> Summary {
        let size = copy.instructions().count();
        let calls = self.call_counts.get(&original).copied().unwrap_or(1);
        let stays_apart =
            [ON_TAGS, dispatch::DISPATCHER].iter().any(|mark| copy.attributes().string(mark).is_some());
        Summary {
            size,
            growth: size * calls.saturating_sub(1),
            has_loops: !copy.outermost_loops().is_empty(),
            can_inline: !self.recursive.contains(&copy)
                && !stays_apart
                && original.attributes().string(TEAM).is_none(),
        }
    }

    /// The second stage, on a root or on a clone of a simplified copy.
    pub(super) fn prepare_copy(&mut self, function: Value) {
        let (module, runtime) = (self.module, self.runtime);
        self.prepared.insert(function);
        self.inline_large_calls(function);
        if self.promote_calls(function) && !self.options.is_framework {
            self.inline_small_calls(function);
        }
        if module.is_device() {
            self.run_passes(function, MERGE_STORES);
            gpu::tiles::keep_loops(module, self.passes, function);
        }
        self.canonicalise_loops(function);
        references::choose_values(module, function);
        simd::widen_shuffles(module, function);
        simd::expand_intrinsics(module, runtime, function);
        rounding::detach_magic_sums(module, runtime, function);
        self.run_passes(function, LAST);
        if module.is_device() {
            tensor_cores::expand(module, runtime, function);
            self.passes.run(function, "instsimplify");
            packing::unpack(module, runtime, function);
            self.passes.run(function, SINK);
        }
        self.promote_calls(function);
        self.resolve_callees(function);
        fortran::runtime::forget_multiples(function);
        self.equalities.reveal(module, function);
        kinks::align(module, runtime, self.annotations, function);
        function.expand_constants();
        self.passes.run(function, "loop-simplify");
        self.passes.expose_inductions(function);
        self.prepare_callees(function);
    }

    fn canonicalise_loops(&self, function: Value) {
        if self.options.is_framework {
            self.run_passes(function, LOOPS_OF_FRAMEWORK);
            return;
        }
        self.run_passes(function, LOOPS);
        if self.passes.mark_short_loops(function, !self.inlines_everything()) {
            self.run_passes(function, UNROLL);
        }
    }

    /// Leads each call of a simplified copy to a prepared one. A call in a loop may get a copy to itself.
    fn prepare_callees(&mut self, function: Value) {
        let in_loops = function.blocks_in_loops();
        for call in function.calls() {
            let simplified = call.callee();
            let Some(summary) = self.summaries.get(&simplified) else { continue };
            let copy = if in_loops.contains(&call.block()) && self.budget.pays_for_clone(summary) {
                simplified.clone_function()
            } else {
                *self.prepared_of.entry(simplified).or_insert_with(|| simplified.clone_function())
            };
            call.set_callee(copy);
            if self.prepared.contains(&copy) {
                continue;
            }
            if self.recursive.contains(&simplified) {
                self.remove_tail_recursion(copy, simplified);
            }
            self.prepare_copy(copy);
        }
    }
}
