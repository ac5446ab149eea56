//! Finds a module's requests, and takes each through the phases.

use crate::Settings;
use crate::annotations::{Annotations, erase_type_statements, named_in};
use crate::binding::{Linkage, Module, Value, Workshop};
use crate::handles::Handles;
use crate::lift::{Surroundings, lift};
use crate::prepare::Preparer;
use crate::report::{Problem, Reporter};
use crate::request::{self, Description, Entry, Request, Unwrapper, requests, requests_in};
use crate::support::Support;
use enzyme_cc_engine::request::Mode;
use enzyme_cc_engine::{Derivative, ir};
use rustc_hash::{FxHashMap, FxHashSet};

/// Removes the dead work that the engine leaves, whatever the user's level.
const CLEAN_UP: &str = "adce,simplifycfg";
/// LLVM's vectoriser and scheduler take quadratic time in the length of a block.
const LONGEST_BLOCK: u32 = 600;

struct Server<'s> {
    module: Module,
    settings: &'s Settings,
    workshop: &'s Workshop,
    support: &'s Support,
    annotations: &'s Annotations,
    preparer: Preparer<'s>,
    handles: Handles,
    reporter: Reporter,
    derivatives: FxHashMap<Description, Value>,
    generated: Vec<Value>,
    visited: FxHashSet<Value>,
}

pub fn serve(module: Module, settings: &Settings) {
    let mut reporter = Reporter::new(settings.colour);
    let Some(support) = Support::link(module) else {
        let problem = Problem::new(
            "cannot differentiate for another architecture than enzyme-cc's own",
            "build enzyme-cc on that architecture",
        );
        return requests(module).into_iter().for_each(|(call, _)| reporter.error(call, &[], &problem));
    };
    let (workshop, annotations) = (
        Workshop::new(!settings.file.types_are_hints),
        Annotations::read(module, settings.file.globals_inactive),
    );
    let mut server = Server {
        module,
        settings,
        workshop: &workshop,
        support: &support,
        annotations: &annotations,
        preparer: Preparer::new(module, &workshop, &support, &annotations),
        handles: Handles::new(module),
        reporter,
        derivatives: FxHashMap::default(),
        generated: Vec::new(),
        visited: FxHashSet::default(),
    };
    Unwrapper {
        handles: &mut server.handles,
        workshop: &workshop,
        support: &support,
        annotations: &annotations,
    }
    .run();
    let callers: Vec<Value> = requests(module).into_iter().map(|(call, _)| call.block().function()).collect();
    callers.into_iter().for_each(|function| server.visit(function));
    server.generated.iter().for_each(|function| function.cut_long_blocks(LONGEST_BLOCK));
    // Markers need no definition, though unoptimised code still loads them.
    for marker in
        module.variables().filter(|variable| variable.is_declaration() && request::is_marker(*variable))
    {
        marker.set_initializer(Some(marker.value_type().zero()));
        marker.set_linkage(Linkage::LLVMInternalLinkage);
    }
    erase_type_statements(module);
    support.finish();
}

impl Server<'_> {
    /// Serves the requests in a function, after those in all that it may call: nested ones go inside out.
    fn visit(&mut self, function: Value) {
        if !self.visited.insert(function) {
            return;
        }
        let named = function
            .instructions()
            .flat_map(Value::operands)
            .filter(|operand| operand.is_constant() && operand.ty().is_pointer());
        named
            .flat_map(named_in)
            .filter(|global| global.is_function())
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|callee| self.visit(callee));
        for (call, entry) in requests_in(function) {
            let served = match entry {
                Entry::Offered(mode) => self.serve(call, mode),
                Entry::NotOffered(name) => Err(Some(Problem::new(
                    format!("`{name}` is not supported"),
                    "use `__enzyme_autodiff` or `__enzyme_fwddiff`",
                ))),
            };
            if let Err(problem) = served {
                problem.iter().for_each(|problem| self.reporter.error(call, &[], problem));
                call.discard_call();
            }
        }
    }

    /// Fails with what is wrong with the request itself, or with nothing if that has been reported.
    fn serve(&mut self, call: Value, mode: Mode) -> Result<(), Option<Problem>> {
        let request = request::read(&mut self.handles, call, mode)?;
        let description = request::describe(&mut self.handles, &request, self.settings.file.strong_zero);
        let derivative = match self.derivatives.get(&description) {
            Some(&known) => known,
            None => self.differentiate(&request, &description).ok_or(None)?,
        };
        self.derivatives.insert(description, derivative);
        Ok(request::call_derivative(&mut self.handles, &request, derivative)?)
    }

    fn differentiate(&mut self, request: &Request, description: &Description) -> Option<Value> {
        let root = request::build_root(self.module, request);
        let catches = self.preparer.prepare(root);
        let (workshop, annotations, settings) = (self.workshop, self.annotations, self.settings);
        let around =
            Surroundings { workshop, annotations, settings, prepared: &self.preparer.finals, catches };
        let program = lift(root, description.globals.clone(), &mut self.handles, around);
        if settings.print_analysis {
            eprintln!("{}", enzyme_cc_engine::describe(program.clone(), &description.request));
        }
        match enzyme_cc_engine::differentiate(program, &description.request) {
            Ok(derivative) => Some(self.emit(request, &derivative)),
            Err(refusals) => {
                for refusal in refusals {
                    let trail: Vec<Value> =
                        refusal.trail.iter().map(|&step| self.handles.value(step)).collect();
                    self.reporter.error(
                        request.call,
                        &trail,
                        &Problem::new(refusal.reason.message(), refusal.reason.remedy()),
                    );
                }
                None
            }
        }
    }

    fn emit(&mut self, request: &Request, derivative: &Derivative) -> Value {
        let functions =
            crate::lower::lower(&derivative.program, &self.handles, self.support, request.call.location());
        for &function in &functions {
            assert!(!function.is_malformed(), "the code made for `{}` is malformed", function.name());
            self.workshop.run(function, CLEAN_UP);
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
