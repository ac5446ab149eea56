//! Finds a module's requests, and takes each through the phases.

use crate::Settings;
use crate::annotations::{Annotations, named_in};
use crate::binding::{Linkage, Module, Opcode, Value, Workshop};
use crate::handles::Handles;
use crate::lift::{Surroundings, lift};
use crate::prepare::{Preparer, targets};
use crate::report::{Problem, Reporter};
use crate::request::{self, Description, Entry, Request, Unwrapper, pending, requests, requests_in};
use crate::support::Support;
use enzyme_cc_engine::library::Opacity;
use enzyme_cc_engine::refusal::{Reason, Refusal};
use enzyme_cc_engine::request::Mode;
use enzyme_cc_engine::{Derivative, ir};
use enzyme_cc_protocol::symbols;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// Removes the dead work that the engine leaves, whatever the user's level.
const CLEAN_UP: &str = "adce,simplifycfg";
/// LLVM would inline a callee of any size into its only caller, and then optimise it all over again.
const LARGEST_INLINED: usize = 200;
/// LLVM's vectoriser and scheduler take quadratic time in the length of a block.
const LONGEST_BLOCK: u32 = 600;

const CALLED_FROM_AFAR: &str = "this request depends on its function's arguments, \
                                so it only works in direct calls from the same file";

const UNKNOWN_SUBJECT: &str = "the function to differentiate has no derivative: it does not fit the request, \
                               cannot be differentiated, or was not compiled and linked by enzyme-cc";

/// How much of the program is in the module.
#[derive(Clone, Copy)]
pub enum Stage<'s> {
    /// One file. If its bitcode goes into its object, under this id, a request may wait for the link.
    File { id: Option<&'s str> },
    /// All that these requests reach, each of which is known to an object by a symbol.
    Link {
        symbols: &'s FxHashMap<Value, String>,
        /// Where each function without a body is defined, by its name in messages.
        missing: &'s FxHashMap<String, String>,
    },
}

#[derive(Default)]
pub struct Served {
    pub pending: Vec<usize>,
    /// Keys for the targets of the calls through pointers at which a derivative may stop the program.
    pub open_calls: BTreeSet<String>,
    pub has_errors: bool,
}

enum Failure {
    /// Something is wrong with the request itself.
    Request(Problem),
    Refused(Vec<Refusal>),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Failure {
        Failure::Request(problem)
    }
}

struct Server<'s> {
    module: Module,
    settings: &'s Settings,
    stage: Stage<'s>,
    workshop: &'s Workshop,
    support: &'s Support,
    annotations: &'s Annotations,
    preparer: Preparer<'s>,
    handles: Handles,
    reporter: Reporter,
    derivatives: FxHashMap<Description, Value>,
    generated: Vec<Value>,
    visited: FxHashSet<Value>,
    served: Served,
}

/// Brings each request to where its function and its markers are known.
pub fn unwrap(module: Module, settings: &Settings) {
    let (workshop, annotations) =
        (Workshop::new(!settings.file.types_are_hints), Annotations::read(module, &settings.file));
    Unwrapper { handles: &mut Handles::new(module), workshop: &workshop, annotations: &annotations }.run();
}

pub fn serve(module: Module, settings: &Settings, stage: Stage) -> Served {
    let mut reporter = Reporter::new(settings.colour, matches!(stage, Stage::File { .. }));
    let requests = requests(module);
    let annotations = Annotations::read(module, &settings.file);
    let Some(support) = Support::link(module) else {
        let problem = Problem::new(
            "cannot differentiate for another architecture than enzyme-cc's own",
            "build enzyme-cc on that architecture",
        );
        requests.into_iter().for_each(|(call, _)| reporter.error(call, &[], &problem));
        return Served { has_errors: true, ..Served::default() };
    };
    let workshop = Workshop::new(!settings.file.types_are_hints);
    let mut server = Server {
        module,
        settings,
        stage,
        workshop: &workshop,
        support: &support,
        annotations: &annotations,
        preparer: Preparer::new(module, &workshop, &support, &annotations),
        handles: Handles::new(module),
        reporter,
        derivatives: FxHashMap::default(),
        generated: Vec::new(),
        visited: FxHashSet::default(),
        served: Served::default(),
    };
    let places: Vec<_> =
        requests.into_iter().map(|request| (request.0.block().function(), request)).collect();
    for (function, (call, entry)) in places {
        match stage {
            Stage::File { .. } => server.visit(function),
            // The function's other requests, and those of its callees, may be none of this link's business.
            Stage::Link { symbols, .. }
                if symbols.contains_key(&call) && !server.visited.contains(&function) =>
            {
                server.visit_named(call.arguments().map(request::source_of));
                if !server.visited.contains(&function) {
                    server.replace(call, entry);
                }
            }
            Stage::Link { .. } => {}
        }
    }
    server.generated.iter().for_each(|function| function.cut_long_blocks(LONGEST_BLOCK));
    // Markers need no definition, though unoptimised code still loads them.
    for marker in
        module.variables().filter(|variable| variable.is_declaration() && request::is_marker(*variable))
    {
        marker.set_initializer(Some(marker.value_type().zero()));
        marker.set_linkage(Linkage::LLVMInternalLinkage);
    }
    let served = Served { has_errors: server.reporter.has_reported(), ..server.served };
    support.finish();
    served
}

impl Server<'_> {
    /// Serves the requests in a function, after those in all that it may call: nested ones go inside out.
    fn visit(&mut self, function: Value) {
        if self.visited.insert(function) {
            self.visit_named(function.instructions().flat_map(Value::operands));
            requests_in(function).for_each(|(call, entry)| self.replace(call, entry));
        }
    }

    fn visit_named(&mut self, operands: impl Iterator<Item = Value>) {
        let named =
            operands.filter(|operand| operand.is_constant() && operand.ty().is_pointer()).flat_map(named_in);
        let functions: Vec<Value> = named.filter(|global| global.is_function()).collect();
        functions.into_iter().for_each(|function| self.visit(function));
    }

    fn replace(&mut self, call: Value, entry: Entry) {
        let symbol = match self.stage {
            Stage::Link { symbols, .. } => symbols.get(&call).map(String::as_str),
            Stage::File { .. } => None,
        };
        match (self.serve(call, entry), self.stage) {
            (Ok(thunk), _) => request::install(call, thunk, symbol),
            (Err(failure), Stage::File { id: Some(id) })
                if needs_other_files(self.module, call, &failure) =>
            {
                let number = pending::number_of(self.module, call).expect("the requests are numbered");
                pending::defer(self.module, call, &symbols::pending(id, number));
                self.served.pending.push(number);
            }
            (Err(Failure::Request(_)), _) if request::is_in_wrapper(self.module, call) => {
                let thunk = request::dispatcher(self.module, call, self.support, &[], CALLED_FROM_AFAR);
                request::install(call, thunk, symbol);
            }
            (Err(failure), _) => {
                self.report(call, failure);
                call.discard_call();
            }
        }
    }

    /// Returns the request's thunk.
    fn serve(&mut self, call: Value, entry: Entry) -> Result<Value, Failure> {
        let mode = match entry {
            Entry::Offered(mode) => mode,
            Entry::Identity => {
                return Err(Problem::new(
                    "`__enzyme_virtualreverse` is misused",
                    "pass it a pointer, and have it return one",
                )
                .into());
            }
            Entry::NotOffered(name) => {
                let remedy = "use `__enzyme_autodiff` or `__enzyme_fwddiff`";
                return Err(Problem::new(format!("`{name}` is not supported"), remedy).into());
            }
        };
        match request::key_of_unknown_subject(call) {
            Some(key) => self.serve_any(call, mode, key),
            None => self.serve_one(call, mode, None),
        }
    }

    /// Serves the request for each function that its pointer may lead to. Some may never be meant, so
    /// one that cannot be differentiated is only an error if all are.
    fn serve_any(&mut self, call: Value, mode: Mode, key: String) -> Result<Value, Failure> {
        let caller = call.block().function();
        let is_dead =
            !caller.is_used() && (caller.is_private() || caller.linkage() == Linkage::LLVMLinkOnceODRLinkage);
        let (mut cases, mut refusal) = (Vec::new(), None);
        if !(is_dead && request::is_in_wrapper(self.module, call)) {
            let candidates = self.preparer.targets.candidates(std::slice::from_ref(&key));
            self.served.open_calls.insert(key);
            self.visit_named(candidates.iter().copied());
            for function in candidates {
                match self.serve_one(call, mode, Some(function)) {
                    Ok(thunk) => cases.push((function, thunk)),
                    Err(Failure::Request(_)) => {}
                    Err(failure) if self.can_wait() && needs_other_files(self.module, call, &failure) => {
                        return Err(failure);
                    }
                    Err(failure) => refusal = Some(failure),
                }
            }
        }
        match refusal {
            _ if !cases.is_empty() => {
                Ok(request::dispatcher(self.module, call, self.support, &cases, UNKNOWN_SUBJECT))
            }
            Some(refusal) if !request::is_in_wrapper(self.module, call) => Err(refusal),
            _ => self.serve_one(call, mode, None),
        }
    }

    fn can_wait(&self) -> bool {
        matches!(self.stage, Stage::File { id: Some(_) })
    }

    fn serve_one(&mut self, call: Value, mode: Mode, subject: Option<Value>) -> Result<Value, Failure> {
        let (request, can_wait) = (request::read(&mut self.handles, call, mode, subject)?, self.can_wait());
        let description =
            request::describe(&mut self.handles, &request, self.settings.file.strong_zero, can_wait);
        let derivative = match self.derivatives.get(&description) {
            Some(&known) => known,
            None => self.differentiate(&request, &description).map_err(Failure::Refused)?,
        };
        self.derivatives.insert(description, derivative);
        Ok(request::thunk(&mut self.handles, &request, derivative)?)
    }

    fn report(&mut self, call: Value, failure: Failure) {
        let refusals = match failure {
            Failure::Request(problem) => return self.reporter.error(call, &[], &problem),
            Failure::Refused(refusals) => refusals,
        };
        for Refusal { reason, trail } in refusals {
            let trail: Vec<Value> = trail.iter().map(|&step| self.handles.value(step)).collect();
            let mut message = reason.message();
            if let (Reason::Opaque { name, why: Opacity::NoBody }, Stage::Link { missing, .. }) =
                (&reason, self.stage)
            {
                message.extend(missing.get(name).map(|place| format!(", {place}")));
            }
            self.reporter.error(call, &trail, &Problem::new(message, reason.remedy()));
        }
    }

    fn differentiate(&mut self, request: &Request, description: &Description) -> Result<Value, Vec<Refusal>> {
        let root = request::build_root(self.module, request);
        let catches = self.preparer.prepare(root);
        let (workshop, annotations, settings) = (self.workshop, self.annotations, self.settings);
        let around =
            Surroundings { workshop, annotations, settings, prepared: &self.preparer.finals, catches };
        let program = lift(root, description.globals.clone(), &mut self.handles, around);
        if settings.print_analysis {
            eprintln!("{}", enzyme_cc_engine::describe(program.clone(), &description.request));
        }
        let derivative = enzyme_cc_engine::differentiate(program, &description.request)?;
        let stops = derivative.stops.iter().map(|&call| self.handles.value(call));
        self.served.open_calls.extend(stops.flat_map(|call| targets::keys_of_call(self.module, call)));
        Ok(self.emit(request, &derivative))
    }

    fn emit(&mut self, request: &Request, derivative: &Derivative) -> Value {
        let functions =
            crate::lower::lower(&derivative.program, &self.handles, self.support, request.call.location());
        for &function in &functions {
            assert!(!function.is_malformed(), "the code made for `{}` is malformed", function.name());
            self.workshop.run(function, CLEAN_UP);
            if function != functions[0] && function.instructions().nth(LARGEST_INLINED).is_some() {
                function.attributes().add(&["noinline"]);
                // Code on vectors is unrolled by hand, and its scalar loops only take the last few elements.
                if function.instructions().any(|step| step.is(Opcode::LLVMFMul) && step.ty().is_vector()) {
                    function.attributes().add(&["optsize"]);
                }
            }
            if self.settings.print {
                eprintln!("{}", function.print());
            }
        }
        for taped in &derivative.taped {
            let location = taped
                .location
                .and_then(|handle: ir::Handle| self.handles.value(handle).location())
                .filter(|place| place.line() > 0);
            let when = if taped.depth == 0 {
                "call".to_owned()
            } else {
                format!("iteration of a loop at depth {}", taped.depth)
            };
            let text = format!("taping {} bytes for each {when}: {}", taped.bytes, taped.why);
            request.call.block().function().report_remark(location.or(request.call.location()), &text);
        }
        self.generated.extend(&functions);
        functions[0]
    }
}

/// Whether the rest of the program might make the request succeed.
fn needs_other_files(module: Module, call: Value, failure: &Failure) -> bool {
    match failure {
        Failure::Request(_) => {
            let is_offered = matches!(call.called_function().and_then(Entry::of), Some(Entry::Offered(_)));
            let is_unknown =
                request::key_of_unknown_subject(call).is_some() && !request::is_in_wrapper(module, call);
            is_unknown
                || (is_offered
                    && request::subject_of(call)
                        .is_some_and(|subject| subject.is_function() && subject.is_declaration()))
        }
        Failure::Refused(refusals) => {
            refusals.iter().any(|refusal| refusal.reason.is_for_want_of_a_definition())
        }
    }
}
