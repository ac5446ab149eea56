//! Takes a request that has been read through the phases: prepare, lift, differentiate, lower.

use super::checker::Checker;
use crate::Settings;
use crate::binding::{Location, Module, PassManager, Value};
use crate::calls::targets;
use crate::diagnose::explain::{Explainer, Topic};
use crate::diagnose::report::{Problem, Reporter};
use crate::diagnose::stopwatch;
use crate::inspect::annotations::Annotations;
use crate::inspect::handles::Handles;
use crate::languages::gpu;
use crate::lift::{Surroundings, lift};
use crate::lower::{sites, size_limits};
use crate::prepare::{Options, Preparer, Survey};
use crate::request::{self, Description, Request, Sweeps};
use crate::runtime::{DERIVED, Runtime};
use enzyme_cc_ad::Derivative;
use enzyme_cc_ad::diagnose::refusal::{Code, Reason, Refusal};
use enzyme_cc_ad::request::uniformity::Axes;
use enzyme_cc_ad::request::{self as engine, Activity, Mode};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// Removes the dead work that the engine leaves, whatever the user's level.
const CLEAN_UP: &str = "instsimplify,adce,simplifycfg";

pub enum Failure {
    /// Something is wrong with the request itself.
    Request(Problem),
    Refused(Vec<Refusal>),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Failure {
        Failure::Request(problem)
    }
}

/// A derivative that runs on a CPU.
struct Generated {
    functions: Vec<Value>,
    /// The place of its request, and the name of its function.
    label: (Option<Location>, String),
}

pub struct Deriver<'d> {
    module: Module,
    settings: &'d Settings,
    passes: &'d PassManager,
    runtime: &'d Runtime,
    annotations: &'d Annotations,
    /// Requests with the same options share a preparer, and so its copies of functions. The modes only differ in their
    /// options if custom rules or launches tell them apart.
    preparers: Vec<Preparer<'d>>,
    derivatives: FxHashMap<Description, Sweeps>,
    generated: Vec<Generated>,
    /// Keys for the targets of the calls through pointers at which a derivative may stop the program.
    pub open_calls: BTreeSet<String>,
}

impl<'d> Deriver<'d> {
    /// `fullest` has all that any request of the module may need.
    pub fn new(
        module: Module,
        settings: &'d Settings,
        passes: &'d PassManager,
        runtime: &'d Runtime,
        annotations: &'d Annotations,
        fullest: Options,
    ) -> Self {
        let modes_differ =
            !annotations.rules.is_empty() || module.function("__cudaPushCallConfiguration").is_some();
        let both_if = |is_needed: bool| [false, true].into_iter().take(1 + usize::from(is_needed));
        let mut preparers = Vec::new();
        for mode in [Mode::Reverse, Mode::Forward].into_iter().take(1 + usize::from(modes_differ)) {
            for has_views in both_if(fullest.has_views) {
                for is_serial in both_if(fullest.has_regions) {
                    let options = Options { mode, has_views, is_serial, ..fullest };
                    preparers.push(Preparer::new(module, passes, runtime, annotations, options));
                }
            }
        }
        let (derivatives, generated, open_calls) = Default::default();
        Deriver {
            module,
            settings,
            passes,
            runtime,
            annotations,
            preparers,
            derivatives,
            generated,
            open_calls,
        }
    }

    /// The functions whose addresses the program takes, with one of these keys.
    pub fn candidates(&self, keys: &[String]) -> Vec<Value> {
        self.preparers[0].targets.candidates(keys)
    }

    /// The program's functions of which a copy has been prepared.
    pub fn entered(&self) -> Vec<Value> {
        self.preparers.iter().flat_map(Preparer::originals).collect()
    }

    /// Requests with one description share their derivative.
    pub fn derive(
        &mut self,
        handles: &mut Handles,
        request: &Request,
        mut description: Description,
        reporter: &Reporter,
        explainer: &Explainer,
    ) -> Result<Sweeps, Failure> {
        let (passes, annotations, settings) = (self.passes, self.annotations, self.settings);
        let (mode, prepared) = (description.request.mode, &FxHashSet::default());
        let around = Surroundings {
            passes,
            annotations,
            settings,
            mode,
            width: 1,
            prepared,
            catches: false,
            used_outside: &[],
        };
        if self.module.is_device() {
            super::kernel::describe(handles, around, request, &mut description);
        }
        if let Some(&known) = self.derivatives.get(&description) {
            return Ok(known);
        }
        let sweeps = match self.make(handles, request, &description, false, reporter, explainer) {
            Err(Failure::Refused(refusals))
                if refusals.iter().any(|it| it.reason == Reason::BytesInString) =>
            {
                self.make(handles, request, &description, true, reporter, explainer)?
            }
            made => made?,
        };
        Ok(*self.derivatives.entry(description).or_insert(sweeps))
    }

    /// The index of the preparer whose options fit the request. It is added if there is none yet.
    fn preparer_for(&mut self, survey: &Survey, asked: &engine::Request, reads_strings: bool) -> usize {
        // A function of another file may jump, so such a request waits for the link if it can.
        let follows_jumps = survey.has_setjmp && !asked.can_wait && !self.module.is_device();
        let is_framework = survey.is_framework && !asked.has_views && !self.module.is_device();
        // Where all memory is tagged, any string may hold active bytes.
        let reads_strings = reads_strings || is_framework;
        let fitting = self
            .preparers
            .iter()
            .map(|preparer| preparer.options)
            .filter(|options| options.has_views == asked.has_views);
        let best =
            fitting.max_by_key(|options| (options.is_serial == asked.is_nested, options.mode == asked.mode));
        let may_lack_memory =
            asked.parameters.iter().any(|it| it.activity == Activity::ShadowOnly && !it.is_by_value);
        let has_hooks = !asked.is_nested && !asked.has_views;
        let mut options = Options {
            reads_strings,
            follows_jumps,
            is_framework,
            may_lack_memory,
            has_hooks,
            is_nested: asked.is_nested,
            ..best.expect("there is one")
        };
        // Only pointers lead to these. In a framework, that is seldom more than a guess.
        if survey.jobs.are_present() && !options.jobs.are_present() && !is_framework {
            options = Options { jobs: survey.jobs, has_regions: true, is_serial: asked.is_nested, ..options };
        }
        if let Some(index) = self.preparers.iter().position(|preparer| preparer.options == options) {
            return index;
        }
        self.preparers.push(Preparer::new(self.module, self.passes, self.runtime, self.annotations, options));
        self.preparers.len() - 1
    }

    /// With `reads_strings`, the functions of strings are given their bodies.
    fn make(
        &mut self,
        handles: &mut Handles,
        request: &Request,
        description: &Description,
        reads_strings: bool,
        reporter: &Reporter,
        explainer: &Explainer,
    ) -> Result<Sweeps, Failure> {
        let (passes, annotations, settings) = (self.passes, self.annotations, self.settings);
        stopwatch::enter("preparing");
        let root = request::build_root(self.module, request);
        let survey = Survey::of(self.module, &self.preparers[0].targets, root);
        let index = self.preparer_for(&survey, &description.request, reads_strings);
        let preparer = &mut self.preparers[index];
        let catches = preparer.prepare(root);
        if let Some(problem) = preparer.problems.pop() {
            return Err(problem.into());
        }
        if self.module.is_device() && description.request.mode == Mode::Reverse {
            let parameters = root.parameters().zip(&description.request.parameters);
            let varying =
                parameters.filter(|it| it.1.uniformity.varies.intersects(Axes::THREADS)).map(|it| it.0);
            gpu::departures::await_others(self.module, passes, root, varying.collect());
        }
        if description.request.kernel.is_some_and(|kernel| kernel.is_replayed) {
            gpu::manners::note(self.module, root, request.call.block().function());
        }
        let has_gpu_memory = gpu::launches::uses_gpu(root, &preparer.prepared);
        if has_gpu_memory && description.request.is_split {
            return Err(Problem::new(
                Code::Split,
                "a request on code that uses a GPU cannot be split",
                "use `__enzyme_autodiff`",
            )
            .into());
        }
        let traps = settings.file.trap_nan && !self.module.is_device() && !description.request.has_views;
        let (trap, explains) =
            (traps.then(|| handles.add(self.runtime.routine("passive_trap"))), explainer.is_on());
        let asked = &engine::Request {
            has_gpu_memory,
            follows_strings: preparer.options.reads_strings,
            is_framework: preparer.options.is_framework,
            trap,
            explains,
            snapshot_folder: settings
                .file
                .snapshot_folder
                .as_ref()
                .map(|folder| handles.add(self.module.string(folder))),
            tape_budget: settings.file.tape_budget,
            ..description.request.clone()
        };
        let used_outside = &description.used_outside;
        let around = Surroundings {
            mode: preparer.options.mode,
            width: asked.width,
            prepared: &FxHashSet::default(),
            catches,
            used_outside,
            passes,
            annotations,
            settings,
        };
        stopwatch::enter("lifting");
        // What is constant to an inner request may be active to an outer one.
        preparer.rewrite_varied(root, |preparer| {
            (!asked.is_nested).then(|| {
                let around = Surroundings { prepared: &preparer.prepared, ..around };
                let program = lift(root, description.globals.clone(), handles, around);
                let varied = enzyme_cc_ad::with_varied_operands(program, asked);
                varied.into_iter().map(|handle| handles.value(handle)).collect()
            })
        });
        let around = Surroundings { prepared: &preparer.prepared, ..around };
        let program = lift(root, description.globals.clone(), handles, around);
        if settings.print_analysis {
            eprintln!("{}", enzyme_cc_ad::describe(program.clone(), asked));
        }
        let derivative =
            enzyme_cc_ad::differentiate(program, asked, &stopwatch::enter).map_err(Failure::Refused)?;
        let stops = derivative.stops.iter().map(|&call| handles.value(call));
        self.open_calls.extend(stops.flat_map(|call| targets::keys_of_call(self.module, call)));
        let has_regions = preparer.options.has_regions;
        let checker = Checker { around, runtime: self.runtime, has_regions, request, description };
        let check = if settings.file.check { checker.plan(handles, reporter) } else { None };
        stopwatch::enter("lowering");
        let sweeps = self.emit(handles, request, &derivative, asked);
        explain(explainer, handles, request, &derivative);
        Ok(Sweeps { check, ..sweeps })
    }

    /// Lowers the derivative, and cleans it up.
    fn emit(
        &mut self,
        handles: &Handles,
        request: &Request,
        derivative: &Derivative,
        asked: &engine::Request,
    ) -> Sweeps {
        let functions = crate::lower::lower(
            &derivative.program,
            handles,
            self.runtime,
            request.call.location(),
            asked.has_gpu_memory,
        );
        if self.module.is_device() {
            gpu::departures::loosen_barriers(self.runtime, &functions);
        }
        if asked.has_gpu_memory && !asked.is_nested {
            gpu::handovers::mark(self.module, self.runtime, &functions);
        }
        for &function in &functions {
            assert!(
                self.module.is_amd() || !function.is_malformed(),
                "the code made for `{}` is malformed",
                function.name()
            );
            function.attributes().set_string(DERIVED, "");
            self.passes.run(function, CLEAN_UP);
            if self.settings.print {
                eprintln!("{}", function.print());
            }
        }
        if self.module.is_device() {
            // Only within its kernel does LLVM see which memory a pointer leads to.
            for function in &functions {
                function.attributes().add(&["alwaysinline"]);
            }
            if !asked.is_nested {
                gpu::place_tape(self.module, self.passes, self.runtime, &derivative.program, &functions);
                gpu::tiles::gather_adjoints(self.module, self.passes, self.runtime, &functions);
                if !self.module.is_amd() {
                    functions.iter().for_each(|&it| gpu::seeds::delay_clearing(self.module, it));
                }
            }
        } else {
            size_limits::keep_apart(&functions, asked.is_framework);
            self.generated.push(Generated { functions: functions.clone(), label: request.label() });
        }
        Sweeps {
            forward: Some(functions[0]),
            reverse: derivative.reversal().map(|id| functions[id.as_u32() as usize]),
            check: None,
        }
    }

    /// Completes the derivatives, once none will be differentiated again. Returns the keys of the open calls.
    pub fn finish(self) -> BTreeSet<String> {
        for Generated { functions, label: (place, name) } in &self.generated {
            sites::name_pushes(self.module, self.runtime, functions, *place, name);
            size_limits::seal(self.module, self.passes, self.runtime, functions);
        }
        self.open_calls
    }
}

fn explain(explainer: &Explainer, handles: &Handles, request: &Request, derivative: &Derivative) {
    let what = if request.kind.mode() == Mode::Reverse { "Gradient" } else { "Tangent" };
    let (place, name) = request.label();
    let remarks = derivative.remarks.iter().map(|remark| {
        (
            remark.location.and_then(|handle| handles.value(handle).location()),
            remark.topic,
            remark.text.clone(),
        )
    });
    // The root only moves the arguments and the result.
    let is_roots = |place: Location| {
        place.inlined_at().is_none()
            && request
                .call
                .location()
                .is_some_and(|own| (own.line(), own.column()) == (place.line(), place.column()))
    };
    let remarks = remarks.filter(|(place, topic, _)| *topic == Topic::Taped || !place.is_some_and(is_roots));
    explainer.add(format!("{what} of `{name}`"), request.call.block().function(), place, remarks);
}
