//! Prepares copies of the functions that a request reaches, in the form that lifting needs. The user's own functions keep
//! their meaning.
//!
//! Invariant: a copy computes the values of its original, and no pass replaces a value by an equal one with another
//! derivative. The passes are the same at every optimisation level, so the level changes neither a derivative nor whether
//! we can make it. What a rewrite does not recognise stays as it is, for the engine to differentiate or to refuse.
//!
//! Functions are inlined bottom-up, in two stages, which `copies.rs` runs:
//!
//! 1. A *simplified copy* is made once for each function. It has its small callees inlined, and may itself be inlined.
//! 2. A *prepared copy* is made of each simplified copy that is still called. It has all the inlining that its size allows,
//!    and canonical loops. The engine sees only these.
//!
//! | Purpose | Modules |
//! |---|---|
//! | Choose what each call runs | `callees`, `dispatch`, `inlining`, `regions`, `variadic` |
//! | Apply the user's annotations | `hints`, `inactive`, `marks`, `overwrites`, `steady` |
//! | Make control flow reversible | `jumps`, `tail_calls`, `unwinding` |
//! | Expand what the engine's IR lacks | `assembly`, `effects`, `expand`, `packing`, `ptx`, `simd`, `tensor_cores` |
//! | Keep LLVM from losing information | `equality`, `member_arrays`, `references`, `self_relative`, `store_forwarding`, `unions` |
//! | Mend derivatives at special points | `kinks`, `rounding`, `shortcuts` |

mod assembly;
mod callees;
mod copies;
pub mod dispatch;
mod effects;
mod equality;
mod expand;
mod hints;
mod inactive;
mod inlining;
pub mod jumps;
mod kinks;
mod marks;
pub mod member_arrays;
mod overwrites;
mod packing;
mod ptx;
mod references;
mod regions;
mod rounding;
mod self_relative;
mod shortcuts;
mod simd;
mod steady;
mod store_forwarding;
mod survey;
mod tail_calls;
mod tensor_cores;
mod unions;
mod unwinding;
mod variadic;

pub use survey::Survey;

use crate::binding::{Module, PassManager, Value};
use crate::calls::targets::Targets;
use crate::diagnose::report::Problem;
use crate::effects::mark_of;
use crate::inspect::annotations::Annotations;
use crate::languages::openmp;
use crate::libraries;
use crate::runtime::Runtime;
use enzyme_cc_ad::ir::external::Mark;
use enzyme_cc_ad::request::Mode;
use equality::Equalities;
use inlining::{Budget, Summary};
use jumps::Jumps;
use rustc_hash::{FxHashMap, FxHashSet};

/// What the copies depend on, besides their functions.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Options {
    /// Custom rules are given for one mode.
    pub mode: Mode,
    /// A pointer may be a view, which can only be followed within one function, and in registers.
    pub has_views: bool,
    /// The program has parallel regions or jobs.
    pub has_regions: bool,
    pub jobs: crate::languages::jobs::Jobs,
    /// Parallel regions run on one thread, because the derivative will be differentiated again.
    pub is_serial: bool,
    /// Derivatives of kernels can still be added to the device code.
    pub can_add_kernels: bool,
    /// The program stops if a custom rule gives a derivative that is not finite.
    pub traps: bool,
    /// Active bytes pass through strings, so their functions are differentiated like any other.
    pub reads_strings: bool,
    /// The request reaches a `setjmp`, and all that may jump to it is in the module.
    pub follows_jumps: bool,
    /// The request reaches so much, through so many pointers, that copies of its code would cost more than they reveal.
    pub is_framework: bool,
    /// The memory of some arguments may not exist.
    pub may_lack_memory: bool,
    /// BLAS gets hooks, which can be neither probed nor differentiated again. Otherwise it gets models.
    pub has_hooks: bool,
    /// Some loop may be marked, so the engine must see each write.
    pub has_marks: bool,
    /// The derivative will be differentiated again.
    pub is_nested: bool,
}

/// Makes the copies for all requests with the same options, which share them.
pub struct Preparer<'s> {
    module: Module,
    passes: &'s PassManager,
    runtime: &'s Runtime,
    annotations: &'s Annotations,
    pub options: Options,
    /// What is wrong with the annotations that have been met.
    pub problems: Vec<Problem>,

    /// Library mathematics may be moved and dropped, because nothing reads the variables that it sets.
    math_is_pure: bool,
    /// How many calls of each function the program has.
    call_counts: FxHashMap<Value, usize>,
    pub targets: Targets,

    /// The simplified copies of each original, and what inlining knows of each such copy.
    simplified_of: FxHashMap<Value, Vec<(copies::Callbacks, Value)>>,
    summaries: FxHashMap<Value, Summary>,
    /// The simplified copies that are being made, each called by the one before.
    in_progress: Vec<Value>,
    /// The simplified copies that lie on a cycle of calls.
    recursive: FxHashSet<Value>,
    /// The prepared copy that the calls of each simplified copy share.
    prepared_of: FxHashMap<Value, Value>,
    /// All prepared copies, and the roots.
    pub prepared: FxHashSet<Value>,
    budget: Budget,

    /// The stub of each function with a custom rule, and the launcher of each kernel, if one could be made.
    stubs: FxHashMap<Value, Option<Value>>,
    launchers: FxHashMap<Value, Option<Value>>,
    /// The detached copies of inactive functions, and of what they call.
    detached_of: FxHashMap<Value, Value>,
    equalities: Equalities,
    variadics: variadic::Variadics,
    tables: dispatch::Tables,
    jumps: Option<Jumps<'s>>,
    trials: shortcuts::Trials,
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
            call_counts: module.functions().map(|function| (function, count_calls(function))).collect(),
            detached_of: FxHashMap::default(),
            trials: shortcuts::Trials::default(),
            simplified_of: FxHashMap::default(),
            summaries: FxHashMap::default(),
            in_progress: Vec::new(),
            budget: Budget::FULL,
            recursive: FxHashSet::default(),
            prepared_of: FxHashMap::default(),
            prepared: FxHashSet::default(),
        }
    }

    /// Prepares a request's root in place, and all that it calls. Returns whether an exception can be caught within the
    /// request.
    pub fn prepare(&mut self, root: Value) -> bool {
        self.budget = if self.options.is_framework { Budget::NONE } else { Budget::FULL };
        if let Some(jumps) = &self.jumps {
            jumps.close_root(root);
        }
        self.apply_hints(root);
        libraries::rewrite_calls(self.module, self.runtime, self.annotations, root);
        libraries::fftw::forget_plans(self.module, root);
        self.resolve_callees(root);
        for call in root.calls() {
            if self.is_simplified(call.callee()) {
                call.inline();
            }
        }
        self.prepare_copy(root);

        let reached = self.reached_from(root);
        if self.options.has_regions {
            for changed in openmp::atomics::rewrite(self.module, self.runtime, &reached) {
                self.passes.run(changed, "simplifycfg,adce,loop-simplify");
            }
        }
        unwinding::expose(self.module, self.passes, &reached)
    }

    /// The root, and the prepared copies that it may call, breadth first.
    fn reached_from(&self, root: Value) -> Vec<Value> {
        let mut reached = vec![root];
        let mut seen = FxHashSet::default();
        let mut next = 0;
        while let Some(&function) = reached.get(next) {
            for callee in function.calls().into_iter().map(Value::callee) {
                if self.prepared.contains(&callee) && seen.insert(callee) {
                    reached.push(callee);
                }
            }
            next += 1;
        }
        reached
    }

    /// Makes the rewrites that cost time when the program runs, and so only where a derivative passes. `find_varied`
    /// gives the instructions with an operand that may have one. It is only called if there is a candidate.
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

    /// The program's functions of which there is a copy.
    pub fn originals(&self) -> impl Iterator<Item = Value> {
        self.simplified_of.keys().chain(self.detached_of.keys()).copied()
    }

    fn is_simplified(&self, function: Value) -> bool {
        self.summaries.contains_key(&function)
    }

    /// Views and a GPU's threads can only be followed within one function.
    fn inlines_everything(&self) -> bool {
        self.options.has_views || self.module.is_device()
    }

    fn apply_hints(&mut self, function: Value) {
        if let Err(problem) = hints::apply(self.module, self.runtime, self.annotations, function) {
            self.problems.push(problem);
        }
    }
}

/// Whether any loop of the module is marked.
pub fn has_marks(module: Module, annotations: &Annotations) -> bool {
    !annotations.loops.is_empty()
        || module.functions().filter(|it| it.is_used()).filter_map(mark_of).any(Mark::marks_loop)
}
