//! Makes simplified copies of what a request reaches. The user's own functions are left alone.
//!
//! The passes are the same at every optimisation level, so the level changes neither a derivative
//! nor whether we can make it. GVN and InstCombine are left out on purpose: they carry loads around
//! loops in phis, which must then be taped, and they erase the record types that the engine reads.
//!
//! A *draft* has its small callees inlined, and may itself be inlined. A *final* copy has all the
//! inlining that its size allows, and canonical loops; the engine sees only those.

mod assembly;
mod callees;
mod checkpoints;
pub mod dispatch;
mod effects;
mod equality;
mod hints;
mod inactive;
mod inlining;
pub mod jumps;
mod kinks;
pub mod member_arrays;
mod references;
mod regions;
mod relative;
mod rounding;
mod shortcuts;
mod simd;
mod sinks;
mod spell_out;
mod survey;
mod tail_calls;
mod unions;
mod unwinding;
mod variadic;

pub use survey::Survey;

use crate::binding::{Builder, Module, Opcode, PassManager, Value};
use crate::calls::targets::Targets;
use crate::calls::{Callee, classify};
use crate::diagnose::report::Problem;
use crate::inspect::annotations::Annotations;
use crate::inspect::trace::in_own_space;
use crate::languages::fortran;
use crate::languages::openmp;
use crate::libraries;
use crate::libraries::models::Needs;
use crate::runtime::{DERIVED, ON_TAGS, PREFIX, Runtime};
use enzyme_cc_ad::ir::external::Behaviour;
use enzyme_cc_ad::request::Mode;
use enzyme_cc_ad::rules::Math;
use equality::Equalities;
use inlining::{Allowance, Draft};
use jumps::Jumps;
use rustc_hash::{FxHashMap, FxHashSet};

/// Each of these pipelines follows SROA.
const FIRST: &str = "lower-expect,expand-reductions,scalarize-masked-mem-intrin,early-cse,simplifycfg";
const LIGHT: &str = "early-cse,simplifycfg";
const LOOPS: &str = "early-cse<memssa>,simplifycfg,\
    loop-mssa(loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm),simplifycfg,\
    loop(indvars,loop-deletion,loop-unroll-full)";
const LEAN_LOOPS: &str =
    "early-cse<memssa>,simplifycfg,loop-mssa(loop-rotate,licm),simplifycfg,loop(indvars)";
/// A tile is often filled in both arms of a branch. It is only seen to be filled whole if the stores are one.
const MERGE_STORES: &str = "early-cse,simplifycfg<sink-common-insts>";
const LAST: &str = "early-cse<memssa>,simplifycfg,loop-mssa(licm),instsimplify,adce";

/// What the copies depend on, besides their functions.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Options {
    /// Custom rules are given for one mode.
    pub mode: Mode,
    /// A pointer may be a view, which can only be followed within one function, and in registers.
    pub has_views: bool,
    /// The program has parallel regions.
    pub has_regions: bool,
    /// They run on one thread, because the derivative will be differentiated again.
    pub is_serial: bool,
    /// The device code can still be given derivatives of its kernels.
    pub can_add_kernels: bool,
    /// A rule stops the program if it spoils a derivative.
    pub traps: bool,
    /// Active bytes pass through strings, so their functions are differentiated like any other.
    pub reads_strings: bool,
    /// The request reaches a `setjmp`, and all that may jump to it is in the module.
    pub follows_jumps: bool,
    /// The request reaches so much, through so many pointers, that copies of its code would cost more than they reveal.
    pub is_framework: bool,
    /// The memory of some arguments may not exist.
    pub may_lack_memory: bool,
    /// BLAS gets hooks, which can be neither replayed, probed nor differentiated again. Otherwise it gets models.
    pub has_hooks: bool,
    /// The derivative will be differentiated again.
    pub is_nested: bool,
}

pub struct Preparer<'s> {
    module: Module,
    passes: &'s PassManager,
    runtime: &'s Runtime,
    annotations: &'s Annotations,
    pub options: Options,
    stubs: FxHashMap<Value, Option<Value>>,
    launchers: FxHashMap<Value, Option<Value>>,
    /// What is wrong with the annotations that have been met.
    pub problems: Vec<Problem>,
    /// Library mathematics may be moved and dropped, because nothing reads what it sets.
    math_is_pure: bool,
    equalities: Equalities,
    variadics: variadic::Variadics,
    pub targets: Targets,
    tables: dispatch::Tables,
    jumps: Option<Jumps<'s>>,
    /// How often the program itself calls each function.
    calls_of: FxHashMap<Value, usize>,
    /// The silent copies of inactive functions, and of what they call.
    silent: FxHashMap<Value, Value>,
    trials: shortcuts::Trials,
    draft_of: FxHashMap<Value, Value>,
    drafts: FxHashMap<Value, Draft>,
    in_progress: Vec<Value>,
    allowance: Allowance,
    recursive: FxHashSet<Value>,
    final_of: FxHashMap<Value, Value>,
    pub prepared: FxHashSet<Value>,
}

impl<'s> Preparer<'s> {
    pub fn new(
        module: Module,
        passes: &'s PassManager,
        runtime: &'s Runtime,
        annotations: &'s Annotations,
        options: Options,
    ) -> Self {
        let count_calls = |function: Value| {
            function.users().iter().filter(|user| user.called_function() == Some(function)).count()
        };
        Preparer {
            module,
            passes,
            runtime,
            annotations,
            options,
            stubs: FxHashMap::default(),
            launchers: FxHashMap::default(),
            problems: Vec::new(),
            math_is_pure: !runtime.program_has("__errno_location") && !runtime.program_has("signgam"),
            equalities: Equalities::default(),
            variadics: variadic::Variadics::default(),
            targets: Targets::find(module),
            tables: dispatch::Tables::default(),
            jumps: options.follows_jumps.then(|| Jumps::new(module, runtime)),
            calls_of: module.functions().map(|function| (function, count_calls(function))).collect(),
            silent: FxHashMap::default(),
            trials: shortcuts::Trials::default(),
            draft_of: FxHashMap::default(),
            drafts: FxHashMap::default(),
            in_progress: Vec::new(),
            allowance: Allowance::FULL,
            recursive: FxHashSet::default(),
            final_of: FxHashMap::default(),
            prepared: FxHashSet::default(),
        }
    }

    /// Makes a request's root final. Returns whether an exception can be caught within the request.
    pub fn prepare(&mut self, root: Value) -> bool {
        self.allowance = if self.options.is_framework { Allowance::NONE } else { Allowance::FULL };
        self.jumps.iter().for_each(|jumps| jumps.close_root(root));
        self.apply_hints(root);
        libraries::restate_calls(self.module, self.runtime, self.annotations, root);
        libraries::fftw::forget_plans(self.module, root);
        self.resolve_callees(root);
        root.calls()
            .into_iter()
            .filter(|call| self.drafts.contains_key(&call.callee()))
            .for_each(|call| _ = call.inline());
        self.finish(root);
        let reached = self.reached_from(root);
        if self.options.has_regions {
            let changed = openmp::atomics::restate(self.module, self.runtime, &reached);
            changed
                .into_iter()
                .for_each(|function| self.passes.run(function, "simplifycfg,adce,loop-simplify"));
        }
        unwinding::expose(self.module, self.passes, &reached)
    }

    /// The root, and the final copies that it may call.
    fn reached_from(&self, root: Value) -> Vec<Value> {
        let mut reached = vec![root];
        let mut seen = FxHashSet::default();
        let mut next = 0;
        while let Some(&function) = reached.get(next) {
            reached.extend(
                function
                    .calls()
                    .into_iter()
                    .map(Value::callee)
                    .filter(|&callee| self.prepared.contains(&callee) && seen.insert(callee)),
            );
            next += 1;
        }
        reached
    }

    /// Makes the changes that only pay where a derivative passes. `find_varied` gives the instructions that may be
    /// handed one, and is only called if that matters.
    pub fn rewrite_varied(
        &mut self,
        root: Value,
        find_varied: impl FnOnce(&Self) -> Option<FxHashSet<Value>>,
    ) {
        let reached = self.reached_from(root);
        let mut ties: Vec<_> = reached.iter().flat_map(|&function| shortcuts::find(self, function)).collect();
        let mut calls: Vec<Value> = reached.iter().flat_map(|function| function.calls()).collect();
        calls.retain(|&call| !self.exposed_by(call).is_empty());
        if ties.is_empty() && calls.is_empty() {
            return;
        }
        if let Some(varied) = find_varied(self) {
            ties.retain_mut(|tie| tie.keep_tests(|test| varied.contains(&test)));
            calls.retain(|call| varied.contains(call));
        }
        shortcuts::try_general_arms(self, &ties);
        for call in calls {
            let function = call.block().function();
            self.compare_around(call);
            self.passes.run(function, "loop-simplify");
        }
    }

    pub fn originals(&self) -> impl Iterator<Item = Value> {
        self.draft_of.keys().chain(self.silent.keys()).copied()
    }

    fn needs(&self) -> Needs {
        Needs { has_hooks: self.options.has_hooks, is_nested: self.options.is_nested }
    }

    /// Views and threads can only be followed within one function.
    fn flattens(&self) -> bool {
        self.options.has_views || self.module.is_device()
    }

    fn simplify(&self, function: Value, pipeline: &str) {
        unions::keep_as_integers(self.module, function);
        self.passes.run(function, "sroa");
        let hidden = self.options.has_views.then(|| sinks::hide_stores(self.module, function));
        self.passes.run(function, pipeline);
        hidden.into_iter().for_each(sinks::reveal);
    }

    fn draft(&mut self, original: Value) -> Value {
        if let Some(&draft) = self.draft_of.get(&original) {
            if !self.drafts[&draft].can_inline
                && let Some(start) = self.in_progress.iter().rposition(|&open| open == draft)
            {
                self.recursive.extend(&self.in_progress[start..]);
            }
            return draft;
        }
        original.expand_computed_gotos();
        let draft = original.clone_function();
        self.draft_of.insert(original, draft);
        self.drafts.insert(draft, Draft::default());
        self.in_progress.push(draft);
        draft.attributes().remove(&["optnone", "noinline"]);
        self.jumps.iter().for_each(|jumps| jumps.restate(self.passes, draft));
        fortran::prepare(self.module, self.runtime, draft);
        spell_out::spell_out(self.module, self.runtime, draft);
        self.apply_hints(draft);
        effects::restate(self.module, self.runtime, self.annotations, draft);
        let snapshots = self.annotations.checkpoints.get(&original).copied();
        self.problems.extend(checkpoints::prepare(self.module, draft, &original.name(), snapshots).err());
        unions::retype(self.module, draft);
        if !self.module.is_device() {
            let is_in_qr = || self.in_progress.iter().any(|it| it.name().contains("HouseholderQR"));
            libraries::eigen::restate(self.module, original, draft, self.needs(), is_in_qr);
        }
        libraries::restate_calls(self.module, self.runtime, self.annotations, draft);
        if self.options.has_hooks {
            libraries::box_numbers(self.module, self.annotations, draft);
        }
        self.mark_library_calls(draft);
        self.detach_inactive_stores(draft);
        member_arrays::mark(self.module, draft, &original.name());
        let is_ours = original.name().starts_with(PREFIX) || original.attributes().string(DERIVED).is_some();
        self.equalities.hide(self.module, draft, !is_ours);
        self.simplify(draft, FIRST);
        relative::add_as_integers(self.module, draft);
        self.restate_regions(draft);
        self.inline_small_calls(draft);
        self.in_progress.pop();
        let (size, calls) =
            (draft.instructions().count(), self.calls_of.get(&original).copied().unwrap_or(1));
        self.drafts.insert(
            draft,
            Draft {
                size,
                has_loops: !draft.outermost_loops().is_empty(),
                is_marked: checkpoints::markers(draft).next().is_some(),
                growth: size * calls.saturating_sub(1),
                can_inline: !self.recursive.contains(&draft)
                    && [ON_TAGS, dispatch::DISPATCHER]
                        .iter()
                        .all(|mark| draft.attributes().string(mark).is_none()),
            },
        );
        draft
    }

    fn apply_hints(&mut self, function: Value) {
        self.problems.extend(hints::apply(self.module, self.runtime, self.annotations, function).err());
    }

    /// A program may declare these without saying that they do not throw.
    fn mark_library_calls(&self, function: Value) {
        for call in function.calls() {
            if let Callee::Math(_) | Callee::External(Behaviour::Free(_) | Behaviour::BlockSize) =
                classify(call, self.annotations, self.options.mode)
            {
                call.attributes().add(&["nounwind"]);
            }
        }
    }

    /// LLVM would hand a stored value straight to a later load, and its derivative with it.
    fn detach_inactive_stores(&self, function: Value) {
        for store in function.instructions().filter(|instruction| instruction.is(Opcode::LLVMStore)) {
            let base = |address: &Value| address.is(Opcode::LLVMGetElementPtr).then(|| address.operand(0));
            let variable =
                std::iter::successors(Some(store.operand(1)), base).last().expect("it has an address");
            let value = store.operand(0);
            if value.ty().scalar().is_float() && self.annotations.is_inactive_variable(in_own_space(variable))
            {
                let builder = Builder::before(self.module, store);
                store.set_operand(0, self.runtime.call_mark(&builder, Math::detach, &[value]));
            }
        }
    }

    fn finish(&mut self, function: Value) {
        self.prepared.insert(function);
        self.inline_large_calls(function);
        if self.promote_calls(function) && !self.options.is_framework {
            self.inline_small_calls(function);
        }
        if self.module.is_device() {
            self.simplify(function, MERGE_STORES);
        }
        self.simplify(function, if self.options.is_framework { LEAN_LOOPS } else { LOOPS });
        if !self.options.is_framework && self.passes.mark_short_loops(function, !self.flattens()) {
            self.simplify(function, "loop(loop-unroll-full),early-cse,simplifycfg");
        }
        references::choose_values(self.module, function);
        simd::explain_intrinsics(self.module, self.runtime, function);
        rounding::detach_magic_sums(self.module, self.runtime, function);
        self.simplify(function, LAST);
        self.promote_calls(function);
        self.resolve_callees(function);
        self.equalities.reveal(self.module, function);
        kinks::align(self.module, self.runtime, self.annotations, function);
        function.expand_constants();
        self.passes.run(function, "loop-simplify");
        let repeated = function.blocks_in_loops();
        for call in function.calls() {
            let draft = call.callee();
            let Some(facts) = self.drafts.get(&draft) else { continue };
            let copy = if repeated.contains(&call.block()) && self.allowance.grants_copy_of(facts) {
                draft.clone_function()
            } else {
                *self.final_of.entry(draft).or_insert_with(|| draft.clone_function())
            };
            call.set_callee(copy);
            if !self.prepared.contains(&copy) {
                if self.recursive.contains(&draft) {
                    self.remove_tail_recursion(copy, draft);
                }
                self.finish(copy);
            }
        }
    }
}

pub fn has_checkpoints(module: Module, annotations: &Annotations) -> bool {
    !annotations.checkpoints.is_empty()
        || module.functions().any(|it| it.name().contains("__enzyme_checkpoint"))
}
