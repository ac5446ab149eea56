//! Finds a module's requests, and puts a thunk, a wait for the link, or an error in the place of each.
//!
//! The call graph is walked depth first, so nested requests are served inside out, and an inner derivative is ordinary
//! code to the outer one. A request that fails for want of another file's definition waits for the link if it can.

mod checker;
mod deriver;
mod kernel;
mod reach;
pub mod startup;
mod thunks;

use crate::Settings;
use crate::binding::{Linkage, Module, PassManager, Value};
use crate::calls::may_be_the_programs;
use crate::diagnose::explain::Explainer;
use crate::diagnose::report::{Problem, Reporter};
use crate::diagnose::stopwatch;
use crate::inspect::annotations::Annotations;
use crate::inspect::entries::{Entry, requests, requests_in};
use crate::inspect::handles::Handles;
use crate::inspect::trace::{is_marker, source_of};
use crate::languages::fortran::is_fortran;
use crate::languages::jobs::Jobs;
use crate::libraries::bitcode_for;
use crate::lower::size_limits::cut_primal;
use crate::prepare::{Options, has_marks};
use crate::request::{self, Unwrapper, pending};
use crate::runtime::Runtime;
use crate::views::{self, Resolver};
use deriver::{Deriver, Failure};
use enzyme_cc_ad::diagnose::refusal::{Absences, Code, Stop};
use enzyme_cc_protocol::{FileSettings, symbols};
use reach::{Reach, functions_named, reached_by};
use rustc_hash::{FxHashMap, FxHashSet};
use startup::can_be_interposed;
use std::collections::BTreeSet;
use std::rc::Rc;
use thunks::needs_other_files;

const CALLED_FROM_AFAR: Stop = Stop(
    Code::Subject,
    "this request depends on its function's arguments, so it only works in direct calls from the same \
     file",
    "move the function with the request into a header, or into the file of its callers",
);

/// How much of the program is in the module.
#[derive(Clone, Copy)]
pub enum Stage<'s> {
    /// One file. If its bitcode goes into its object, under this id, a request may wait for the link.
    File { id: Option<&'s str> },
    /// The device code of all files.
    Program,
    /// All that these requests reach, each of which is known to an object by a symbol.
    Link { symbols: &'s FxHashMap<Value, String>, absences: &'s Rc<Absences> },
}

/// What the link must know about a module's derivatives.
#[derive(Default)]
pub struct Served {
    /// The numbers of the requests that wait for the link.
    pub pending: Vec<usize>,
    /// Keys for the targets of the calls through pointers at which a derivative may stop the program.
    pub open_calls: BTreeSet<String>,
    /// The functions that derivatives take for libm's, and that another file may define otherwise.
    pub presumed: Vec<String>,
    /// The symbols of the functions that were differentiated, and that the loader may replace.
    pub interposable: Vec<String>,
    pub has_errors: bool,
}

/// The state of the walk through one module.
struct Driver<'s> {
    module: Module,
    settings: &'s Settings,
    stage: Stage<'s>,
    runtime: &'s Runtime,
    annotations: &'s Annotations,
    deriver: Deriver<'s>,
    resolver: Resolver<'s>,
    handles: Handles,
    reporter: Reporter,
    reach: Reach,
    visited: FxHashSet<Value>,
    /// For each function that is being visited, those that lead to its requests.
    outer: Vec<FxHashSet<Value>>,
    /// The functions that may reach a request which waits for the link.
    waiting: FxHashSet<Value>,
    /// The numbers of the requests that wait for the link.
    pending: Vec<usize>,
}

/// Brings each request to where its function and its markers are known.
pub fn unwrap(module: Module, settings: &Settings) {
    let (passes, annotations) =
        (PassManager::new(!settings.file.types_are_hints), Annotations::read(module, &settings.file));
    views::unwrap(module, &annotations);
    Unwrapper { handles: &mut Handles::new(module), passes: &passes, annotations: &annotations }.run();
}

pub fn serve(module: Module, settings: &Settings, stage: Stage) -> Served {
    stopwatch::enter("preparing");
    // flang would bury the place within the message.
    let has_host = matches!(stage, Stage::File { .. }) && !settings.is_fortran;
    let mut reporter = Reporter::new(settings.colour, has_host);
    let requests = requests(module);
    let annotations = Annotations::read(module, &settings.file);
    let outlined = crate::languages::openmp::outlined(module);
    let Some(runtime) = Runtime::link(module, extras(module, &settings.file, &annotations)) else {
        let problem = Problem::new(
            Code::Unsupported,
            "cannot differentiate for another architecture than enzyme-cc's own",
            "build enzyme-cc on that architecture",
        );
        for (call, _) in requests {
            reporter.error(call, &[], &problem);
        }
        return Served { has_errors: true, ..Served::default() };
    };
    let passes = PassManager::new(!settings.file.types_are_hints);
    let explainer = Explainer::new(module, settings, matches!(stage, Stage::Link { .. }));
    crate::languages::fortran::trampolines::bind_all(module);
    let has_regions = !outlined.is_empty();
    let reach = Reach::find(module, &requests, outlined, &annotations);
    let jobs = Jobs::find(module, |function| reach.differentiated.contains(&function));
    let fullest = Options {
        has_views: !reach.viewing.is_empty(),
        has_regions: has_regions || jobs.are_present(),
        jobs,
        can_add_kernels: settings.cuda.is_some() && matches!(stage, Stage::File { .. }),
        traps: settings.file.trap_nan && !module.is_device(),
        has_marks: has_marks(module, &annotations) || settings.file.tape_budget.is_some(),
        ..Options::default()
    };
    let mut driver = Driver {
        module,
        settings,
        stage,
        runtime: &runtime,
        annotations: &annotations,
        deriver: Deriver::new(module, settings, &passes, &runtime, &annotations, fullest),
        resolver: Resolver {
            module,
            passes: &passes,
            runtime: &runtime,
            annotations: &annotations,
            explainer: &explainer,
            settings,
            is_differentiated: false,
        },
        reach,
        handles: Handles::new(module),
        reporter,
        visited: FxHashSet::default(),
        outer: Vec::new(),
        waiting: FxHashSet::default(),
        pending: Vec::new(),
    };
    driver.visit_all(requests);
    define_markers(module);
    stopwatch::enter("lowering");
    let mut entered = driver.deriver.entered();
    let served = Served {
        presumed: presumed_of_libm(&entered),
        interposable: sorted_names(entered.iter().copied().filter(|&function| can_be_interposed(function))),
        pending: driver.pending,
        open_calls: driver.deriver.finish(),
        has_errors: driver.reporter.has_reported(),
    };
    if matches!(stage, Stage::File { .. }) && !settings.file.unoptimised && !module.is_device() {
        entered.sort_by_key(|function| function.name());
        for function in entered {
            cut_primal(module, &passes, function);
        }
    }
    if !served.has_errors {
        explainer.publish();
    }
    runtime.finish();
    served
}

/// The functions without bodies that these call, and that are taken for libm's though C does not reserve their names.
fn presumed_of_libm(functions: &[Value]) -> Vec<String> {
    let callees = functions.iter().flat_map(|function| function.calls()).filter_map(Value::called_function);
    sorted_names(callees.filter(|callee| callee.is_declaration() && may_be_the_programs(&callee.name())))
}

fn sorted_names(functions: impl Iterator<Item = Value>) -> Vec<String> {
    let names: BTreeSet<String> = functions.map(|function| function.name().into_owned()).collect();
    names.into_iter().collect()
}

/// The runtime routines that only some modules need.
fn extras(module: Module, settings: &FileSettings, annotations: &Annotations) -> Vec<&'static [u8]> {
    let requests = requests(module);
    let differentiated = reached_by(&requests, annotations);
    let needs_models = settings.check
        || !views::makers(module).is_empty()
        || requests.iter().any(|request| differentiated.contains(&request.0.block().function()));
    let functions = module.functions().filter(|_| !module.is_device());
    let libraries: BTreeSet<&[u8]> =
        functions.flat_map(|function| bitcode_for(function, needs_models)).collect();
    let fortran = module.functions().any(is_fortran).then_some(enzyme_cc_runtime::FORTRAN);
    let diagnose =
        ((settings.check || settings.trap_nan) && !module.is_device()).then_some(enzyme_cc_runtime::DIAGNOSE);
    fortran.into_iter().chain(libraries).chain(diagnose).collect()
}

/// Markers need no definition, though unoptimised code still loads them.
pub fn define_markers(module: Module) {
    for marker in module.variables().filter(|variable| variable.is_declaration() && is_marker(*variable)) {
        marker.set_initializer(Some(marker.value_type().zero()));
        marker.set_linkage(Linkage::LLVMInternalLinkage);
    }
}

impl Driver<'_> {
    fn visit_all(&mut self, requests: Vec<(Value, Entry)>) {
        // A visit erases the calls of the requests that it serves.
        let functions: Vec<Value> = requests.iter().map(|(call, _)| call.block().function()).collect();
        for (function, (call, entry)) in functions.into_iter().zip(requests) {
            let Stage::Link { symbols, .. } = self.stage else {
                self.visit(function);
                continue;
            };
            if !symbols.contains_key(&call) || self.visited.contains(&function) {
                continue;
            }
            if matches!(entry, Entry::View) {
                self.visit(function);
                continue;
            }
            // The function's other requests, and those of its callees, may be none of this link's business.
            self.visit_named(call.arguments().map(source_of));
            if !self.visited.contains(&function) {
                self.replace(call, entry);
            }
        }
    }

    /// Serves the requests in a function, after those in all that it may call: nested ones go inside out.
    fn visit(&mut self, function: Value) {
        if !self.visited.insert(function) {
            return;
        }
        let named = functions_named(function.instructions().flat_map(Value::operands), self.annotations);
        let has_requests = requests_in(function).next().is_some();
        self.outer.push(if has_requests { reach::leading_to([function]) } else { FxHashSet::default() });
        let mut targets = self.reach.called_through_pointers(function);
        // That a pointer leads there is a guess, which gives way to the certainty that it leads here.
        targets.retain(|target| !self.outer.iter().any(|outer| outer.contains(target)));
        for callee in [named.clone(), targets].concat() {
            self.visit(callee);
        }
        self.outer.pop();
        if named.iter().any(|named| self.waiting.contains(named)) {
            self.waiting.insert(function);
        }
        for (call, entry) in requests_in(function).filter(|request| !pending::is_view(request.0)) {
            self.replace(call, entry);
        }
        if let Some(&view) = views::views_in(function).first() {
            self.resolve_views(function, view);
        }
    }

    /// If the function waits for the link, so do its views: its `first` one then stands for the whole function.
    fn resolve_views(&mut self, function: Value, first: Value) {
        let symbol = self.symbol_of(first);
        if let Stage::File { id: Some(id) } = self.stage
            && self.waiting.contains(&function)
            && !function.value_type().is_variadic()
        {
            return self.defer(first, id);
        }
        let is_differentiated = self.reach.differentiated.contains(&function);
        Resolver { is_differentiated, ..self.resolver }.resolve(function, &mut self.reporter);
        if let Some(symbol) = symbol {
            let resolved = function.clone_function();
            resolved.set_name(&symbol);
            resolved.hide(Linkage::LLVMExternalLinkage);
        }
    }

    /// At link, the symbol by which an object calls the request.
    fn symbol_of(&self, request: Value) -> Option<String> {
        let Stage::Link { symbols, .. } = self.stage else { return None };
        symbols.get(&request).cloned()
    }

    /// Has the request wait for the link.
    fn defer(&mut self, request: Value, id: &str) {
        let number = pending::number_of(self.module, request).expect("the requests are numbered");
        self.waiting.insert(request.block().function());
        let symbol = if self.module.is_device() {
            format!("{}{id}_{number}", symbols::DEVICE_PENDING)
        } else {
            symbols::pending(id, number)
        };
        pending::defer(self.module, request, &symbol);
        self.pending.push(number);
    }

    fn visit_named(&mut self, operands: impl Iterator<Item = Value>) {
        for function in functions_named(operands, self.annotations) {
            self.visit(function);
        }
    }

    /// Puts a thunk, a wait for the link, or an error in the place of a request.
    fn replace(&mut self, call: Value, entry: Entry) {
        let symbol = self.symbol_of(call);
        let symbol = symbol.as_deref();
        match (self.serve(call, entry), self.stage) {
            (Ok(thunk), _) => request::install(call, thunk, symbol),
            (Err(failure), Stage::File { id: Some(id) })
                if needs_other_files(self.module, call, &failure) =>
            {
                self.defer(call, id);
            }
            (Err(Failure::Request(_)), _) if request::is_in_wrapper(self.module, call) => {
                let thunk =
                    request::dispatcher(self.module, call, self.runtime, &[], &CALLED_FROM_AFAR.text());
                request::install(call, thunk, symbol);
            }
            (Err(failure), _) => {
                self.report(call, failure);
                call.discard_call();
            }
        }
    }
}
