//! Makes simplified copies of what a request reaches. The user's own functions are left alone.
//!
//! The passes are the same at every optimisation level, so the level changes neither a derivative
//! nor whether we can make it. GVN and InstCombine are left out on purpose: they carry loads around
//! loops in phis, which must then be taped, and they erase the record types that the engine reads.
//!
//! A *draft* has its small callees inlined, and may itself be inlined. A *final* copy has all the
//! inlining that its size allows, and canonical loops; the engine sees only those.

mod assembly;
mod checkpoints;
mod equality;
mod hints;
mod rounding;
pub mod rules;
mod signs;
mod simd;
mod sinks;
mod spell_out;
pub mod targets;
mod unions;
mod variadic;

use crate::annotations::{Annotations, INACTIVE_CALL};
use crate::binding::{Block, Builder, Module, Opcode, Value, Workshop};
use crate::device::launches;
use crate::fortran;
use crate::handles::Handles;
use crate::lift::{Callee, classify, member_arrays};
use crate::openmp::{self, regions::Entry};
use crate::report::Problem;
use crate::rust;
use crate::support::Support;
use enzyme_cc_engine::ir::external::{Behaviour, Opacity};
use enzyme_cc_engine::request::Mode;
use enzyme_cc_engine::rules::Math;
use equality::Equalities;
use rustc_hash::{FxHashMap, FxHashSet};

/// Each of these pipelines follows SROA.
const FIRST: &str = "lower-expect,expand-reductions,scalarize-masked-mem-intrin,early-cse,simplifycfg";
const LIGHT: &str = "early-cse,simplifycfg";
const LOOPS: &str = "early-cse<memssa>,simplifycfg,\
    loop-mssa(loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm),simplifycfg,\
    loop(indvars,loop-deletion,loop-unroll-full)";
/// A tile is often filled in both arms of a branch. It is only seen to be filled whole if the stores are one.
const MERGE_STORES: &str = "early-cse,simplifycfg<sink-common-insts>";
const LAST: &str = "early-cse<memssa>,simplifycfg,loop-mssa(licm),instsimplify,adce";

/// Sizes in instructions. A small callee is inlined into drafts, and a large one into final copies.
const SMALL: usize = 100;
const LARGE: usize = 1500;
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
struct Draft {
    size: usize,
    /// What inlining it at each of its calls would add.
    growth: usize,
    has_loops: bool,
    /// It has a loop with checkpoints, which must end up in the root.
    is_marked: bool,
    /// It is finished, and is not part of a recursion.
    can_inline: bool,
}

pub struct Preparer<'s> {
    module: Module,
    workshop: &'s Workshop,
    support: &'s Support,
    annotations: &'s Annotations,
    /// Custom rules are given for one mode.
    pub mode: Mode,
    /// A pointer may be a view, which can only be followed within one function, and in registers.
    pub has_views: bool,
    /// Parallel regions run on one thread, because the derivative will be differentiated again.
    pub is_serial: bool,
    stubs: FxHashMap<Value, Option<Value>>,
    launchers: FxHashMap<Value, Option<Value>>,
    /// The device code can still be given derivatives of its kernels.
    pub can_wish: bool,
    /// A rule stops the program if it spoils a derivative.
    pub traps: bool,
    /// What is wrong with the annotations that have been met.
    pub problems: Vec<Problem>,
    /// Library mathematics may be moved and dropped, because nothing reads what it sets.
    math_is_pure: bool,
    equalities: Equalities,
    variadics: variadic::Variadics,
    pub targets: targets::Targets,
    /// How often the program itself calls each function.
    calls_of: FxHashMap<Value, usize>,
    draft_of: FxHashMap<Value, Value>,
    drafts: FxHashMap<Value, Draft>,
    in_progress: Vec<Value>,
    budget: usize,
    kernel_budget: usize,
    recursive: FxHashSet<Value>,
    final_of: FxHashMap<Value, Value>,
    pub finals: FxHashSet<Value>,
}

impl<'s> Preparer<'s> {
    pub fn new(
        module: Module,
        workshop: &'s Workshop,
        support: &'s Support,
        annotations: &'s Annotations,
        mode: Mode,
        has_views: bool,
    ) -> Self {
        let is_used = |global: Option<Value>| global.is_some_and(Value::is_used);
        Preparer {
            module,
            workshop,
            support,
            annotations,
            mode,
            has_views,
            is_serial: false,
            stubs: FxHashMap::default(),
            launchers: FxHashMap::default(),
            can_wish: false,
            traps: false,
            problems: Vec::new(),
            math_is_pure: !is_used(module.function("__errno_location"))
                && !is_used(module.variable("signgam")),
            equalities: Equalities::default(),
            variadics: variadic::Variadics::default(),
            targets: targets::Targets::find(module),
            calls_of: module
                .functions()
                .map(|function| {
                    (
                        function,
                        function
                            .users()
                            .into_iter()
                            .filter(|user| user.called_function() == Some(function))
                            .count(),
                    )
                })
                .collect(),
            draft_of: FxHashMap::default(),
            drafts: FxHashMap::default(),
            in_progress: Vec::new(),
            budget: 0,
            kernel_budget: 0,
            recursive: FxHashSet::default(),
            final_of: FxHashMap::default(),
            finals: FxHashSet::default(),
        }
    }

    /// Makes a request's root final. Returns whether an exception can be caught within the request.
    pub fn prepare(&mut self, root: Value) -> bool {
        (self.budget, self.kernel_budget) = (BUDGET, KERNEL_COPIES);
        self.apply_hints(root);
        self.adopt_calls(root);
        root.calls()
            .into_iter()
            .filter(|call| self.drafts.contains_key(&call.callee()))
            .for_each(|call| _ = call.inline());
        self.finish(root);
        let mut reached = vec![root];
        let mut seen = FxHashSet::default();
        let mut next = 0;
        while let Some(&function) = reached.get(next) {
            reached.extend(
                function
                    .calls()
                    .into_iter()
                    .map(Value::callee)
                    .filter(|&callee| self.finals.contains(&callee) && seen.insert(callee)),
            );
            next += 1;
        }
        if !self.support.outlined.is_empty() {
            let changed = openmp::atomics::restate(self.module, self.support, &reached);
            changed
                .into_iter()
                .for_each(|function| self.workshop.run(function, "simplifycfg,adce,loop-simplify"));
        }
        // The root must release the tape as it unwinds. Callees must record how far they got.
        let catches = reached.iter().any(|&function| recovers(function));
        for &function in &reached[..if catches { reached.len() } else { 1 }] {
            if let Some(personality) =
                self.module.function("__gxx_personality_v0").filter(|_| !function.has_personality())
            {
                function.set_personality(personality);
            }
            function.expose_unwinding();
            function.remove_unreachable_blocks();
            self.workshop.run(function, "loop-simplify");
        }
        catches
    }

    /// Views and threads can only be followed within one function.
    fn flattens(&self) -> bool {
        self.has_views || self.module.is_device()
    }

    fn simplify(&self, function: Value, pipeline: &str) {
        unions::keep_as_integers(self.module, function);
        self.workshop.run(function, "sroa");
        let hidden = self.has_views.then(|| sinks::hide_stores(self.module, function));
        self.workshop.run(function, pipeline);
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
        fortran::prepare(self.module, self.support, draft);
        spell_out::spell_out(self.module, self.support, draft);
        self.apply_hints(draft);
        let snapshots = self.annotations.checkpoints.get(&original).copied();
        self.problems.extend(checkpoints::prepare(self.module, draft, &original.name(), snapshots).err());
        unions::retype(self.module, draft);
        crate::libraries::box_numbers(self.module, self.annotations, draft);
        self.mark_library_calls(draft);
        self.detach_inactive_stores(draft);
        member_arrays::mark(self.module, draft);
        self.equalities.hide(self.module, draft);
        self.simplify(draft, FIRST);
        signs::pin_changes_in_place(draft);
        self.restate_regions(draft);
        self.inline_calls(draft, SMALL, FULL_GROWN);
        self.in_progress.pop();
        let (size, calls) =
            (draft.instructions().count(), self.calls_of.get(&original).copied().unwrap_or(1));
        self.drafts.insert(
            draft,
            Draft {
                size,
                has_loops: !loops(draft).is_empty(),
                is_marked: checkpoints::markers(draft).next().is_some(),
                growth: size * calls.saturating_sub(1),
                can_inline: !self.recursive.contains(&draft),
            },
        );
        draft
    }

    fn restate_regions(&mut self, function: Value) {
        let module = self.module;
        let calls = function.calls().into_iter().filter(|_| !self.support.outlined.is_empty());
        let calls: Vec<Value> = calls.filter(|call| !self.drafts.contains_key(&call.callee())).collect();
        let entries: Vec<Entry> = calls
            .into_iter()
            .filter_map(|call| Entry::of(module, call, &mut |body| self.draft(body)))
            .collect();
        let plans: Vec<_> = entries.iter().filter_map(|entry| Some((entry, entry.plan(&entries)?))).collect();
        for (entry, by_value) in &plans {
            let call = entry.restate(module, self.support, by_value, self.is_serial);
            let region = self.draft(call.callee());
            call.set_callee(region);
            if !self.is_serial {
                region.attributes().set_string(openmp::TEAM, "");
                self.drafts.entry(region).and_modify(|draft| draft.can_inline = false);
            }
        }
        if !plans.is_empty() {
            self.simplify(function, LIGHT);
        }
    }

    fn apply_hints(&mut self, function: Value) {
        self.problems.extend(hints::apply(self.module, self.support, self.annotations, function).err());
    }

    /// A program may declare these without saying that they do not throw.
    fn mark_library_calls(&self, function: Value) {
        for call in function.calls() {
            if let Callee::Math(_) | Callee::External(Behaviour::Free | Behaviour::BlockSize) =
                classify(call, self.annotations, self.mode)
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
            if value.ty().scalar().is_float()
                && self.annotations.is_inactive_variable(crate::request::in_own_space(variable))
            {
                let builder = Builder::before(self.module, store);
                store.set_operand(0, self.support.call_mark(&builder, Math::detach, &[value]));
            }
        }
    }

    /// Absent if the call has no custom rule, or if that is at fault.
    fn stub_for(&mut self, call: Value, function: Value) -> Option<Value> {
        let is_active = call.attributes().string(INACTIVE_CALL).is_none()
            && !self.annotations.inactive.contains(&function);
        let rule = *self
            .annotations
            .rules
            .get(&(function, self.mode))
            .filter(|_| is_active && call.called_type() == function.value_type())?;
        *self.stubs.entry(function).or_insert_with(|| {
            rules::stub(
                &mut Handles::new(self.module),
                function,
                rule,
                self.traps.then(|| self.support.routine("fail_if")),
            )
            .map_err(|problem| self.problems.push(problem))
            .ok()
        })
    }

    fn launcher_for(&mut self, stub: Value) -> Option<Value> {
        let launcher = || launches::launcher(self.module, self.support, stub, self.mode, self.can_wish);
        *self.launchers.entry(stub).or_insert_with(launcher)
    }

    /// Leads calls to drafts of their callees, or of the models that stand for them.
    fn adopt_calls(&mut self, function: Value) {
        fortran::runtime::complete_models(self.module, function);
        fortran::statements::skip_trampolines(self.module, function);
        for call in function.calls() {
            let Some(callee) = call.called_function().filter(|callee| !self.drafts.contains_key(callee))
            else {
                continue;
            };
            fit_call(call, callee);
            let body = match classify(call, self.annotations, self.mode) {
                _ if let Some(stub) = self.stub_for(call, callee) => stub,
                Callee::Body if let Some(launcher) = self.launcher_for(callee) => launcher,
                Callee::Body if self.module.is_device() => {
                    self.support.model_of(call, callee).unwrap_or(callee)
                }
                Callee::Body => callee,
                Callee::External(Behaviour::Unknown { why: Opacity::Variadic, .. }) => {
                    let Some(packer) = self.variadics.packer(self.module, call, callee) else { continue };
                    packer
                }
                Callee::Math(_) if self.math_is_pure && !callee.name().starts_with("llvm.") => {
                    call.attributes().add(&["memory", "nounwind", "willreturn"]);
                    continue;
                }
                _ => {
                    match self.support.model_of(call, callee).filter(|_| !self.annotations.is_opaque(callee))
                    {
                        Some(model) => model,
                        None => continue,
                    }
                }
            };
            call.set_callee(self.draft(body));
            call.set_calling_convention(body.calling_convention());
            (0..call.argument_count()).for_each(|index| call.parameter_attributes(index).remove(&["byval"]));
        }
    }

    fn inline_calls(&mut self, function: Value, largest: usize, limit: usize) {
        let features = |function: Value| function.attributes().string("target-features");
        for _ in 0..ROUNDS {
            self.adopt_calls(function);
            let mut size = function.instructions().count();
            let before = size;
            loop {
                let size_before_pass = size;
                for call in function.calls() {
                    let callee = call.callee();
                    let Some(draft) = self.drafts.get(&callee).filter(|draft| draft.can_inline) else {
                        continue;
                    };
                    let is_forced = draft.is_marked
                        || (self.flattens() && size + draft.size <= ALL_IN_ONE)
                        || callee.attributes().has("alwaysinline") && draft.size <= LARGE;
                    let limit = if draft.has_loops { limit.min(GROWN_BY_LOOPS) } else { limit };
                    let fits = draft.size <= SMALL / 4
                        || (draft.size <= largest
                            && size + draft.size <= limit
                            && (draft.size <= SMALL || draft.growth <= COPIED));
                    let is_compatible = features(callee).is_none() || features(callee) == features(function);
                    if (is_forced || (fits && is_compatible && !callee.attributes().has("noreturn")))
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
                self.equalities.hide(self.module, function);
                rust::simplify::combine(self.module, self.workshop, function);
                self.simplify(function, LIGHT);
            }
        }
        self.adopt_calls(function);
    }

    fn finish(&mut self, function: Value) {
        self.finals.insert(function);
        let size = function.instructions().count();
        self.inline_calls(function, LARGE, FULL_GROWN.min(size + self.budget));
        self.budget = self.budget.saturating_sub(function.instructions().count().saturating_sub(size));
        if self.targets.promote_calls(self.module, function) {
            self.inline_calls(function, SMALL, FULL_GROWN);
        }
        if self.module.is_device() {
            self.simplify(function, MERGE_STORES);
        }
        self.simplify(function, LOOPS);
        if self.workshop.mark_short_loops(function, !self.flattens()) {
            self.simplify(function, "loop(loop-unroll-full),early-cse,simplifycfg");
        }
        simd::explain_intrinsics(self.module, self.support, function);
        rounding::detach_magic_sums(self.module, self.support, function);
        self.simplify(function, LAST);
        self.targets.promote_calls(self.module, function);
        self.adopt_calls(function);
        self.equalities.reveal(self.module, function);
        function.expand_constants();
        self.workshop.run(function, "loop-simplify");
        let repeated: FxHashSet<Block> = loops(function).into_iter().flatten().collect();
        for call in function.calls() {
            let draft = call.callee();
            let Some(&Draft { size, growth, has_loops, can_inline, .. }) = self.drafts.get(&draft) else {
                continue;
            };
            let is_kernel = has_loops && can_inline && growth > 0 && repeated.contains(&call.block());
            let copy = if is_kernel && size <= KERNEL.min(self.kernel_budget) {
                self.kernel_budget -= size;
                draft.clone_function()
            } else {
                *self.final_of.entry(draft).or_insert_with(|| draft.clone_function())
            };
            call.set_callee(copy);
            if !self.finals.contains(&copy) {
                self.finish(copy);
            }
        }
    }
}

/// The blocks of each loop. Clang puts them in order, so only the way round leads back.
pub fn loops(function: Value) -> Vec<Vec<Block>> {
    let blocks: Vec<Block> = function.blocks().collect();
    let places: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
    let edges = (0..)
        .zip(&blocks)
        .flat_map(|(from, block)| block.terminator().successors().map(move |to| (to, from)));
    edges
        .filter_map(|(to, from)| {
            blocks.get(places[&to]..=from).filter(|body| !body.is_empty()).map(<[Block]>::to_vec)
        })
        .collect()
}

/// A call without a prototype has a variadic type, even if its arguments are just those of the function.
fn fit_call(call: Value, function: Value) {
    let ty = function.value_type();
    let is_exact = || call.ty() == ty.result() && call.arguments().map(Value::ty).eq(ty.parameters());
    if call.called_type() != ty && !ty.is_variadic() && is_exact() {
        call.set_callee(function);
    }
}

/// Whether the function can return after an exception has reached it.
fn recovers(function: Value) -> bool {
    let is_handler =
        |instruction: &Value| instruction.is(Opcode::LLVMLandingPad) && instruction.clause_count() > 0;
    let mut pending: Vec<_> = function.instructions().filter(is_handler).map(Value::block).collect();
    let mut seen = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if block.terminator().is(Opcode::LLVMRet) {
            return true;
        }
        pending.extend(block.terminator().successors().filter(|&next| seen.insert(next)));
    }
    false
}
