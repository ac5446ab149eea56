//! Makes the thunk of one request, or says why there is none.

use super::deriver::Failure;
use super::{Driver, Stage};
use crate::binding::{Module, Value};
use crate::diagnose::report::Problem;
use crate::inspect::entries::{Entry, Kind, subject_of};
use crate::inspect::names::demangle;
use crate::request::{self, Sweeps};
use enzyme_cc_ad::diagnose::refusal::{Absences, Code, Refusal, Stop, Wording};
use enzyme_cc_ad::request::{self as engine, Mode, Shadows};
use std::rc::Rc;

const USE_PLAIN_REQUEST: &str = "use `__enzyme_autodiff` or `__enzyme_fwddiff`";

const UNKNOWN_SUBJECT: Stop = Stop(
    Code::Subject,
    "the function to differentiate has no derivative: it does not fit the request, cannot be \
     differentiated, or was not compiled and linked by enzyme-cc",
    "name the function in a request of its own, which says why it fails",
);

impl Driver<'_> {
    /// Returns the request's thunk.
    pub(super) fn serve(&mut self, call: Value, entry: Entry) -> Result<Value, Failure> {
        let kind = self.check_entry(entry)?;
        match request::keys_of_unknown_subject(self.module, call) {
            Some(keys) => self.serve_any(call, kind, keys),
            None => self.serve_one(call, kind, None),
        }
    }

    /// Returns the kind of the request, unless no request through this entry point can be served in this module.
    fn check_entry(&self, entry: Entry) -> Result<Kind, Problem> {
        let kind = match entry {
            Entry::Offered(kind) => kind,
            Entry::Identity | Entry::TapeSize => {
                let remedy = "`__enzyme_virtualreverse` takes and returns a pointer, and `__enzyme_augmentsize` returns an integer";
                return Err(Problem::new(
                    Code::Arguments,
                    "this entry point is declared with the wrong types",
                    remedy,
                ));
            }
            Entry::View => unreachable!("a view is resolved with the others of its function"),
            Entry::NotOffered(name) => {
                return Err(Problem::new(
                    Code::Unsupported,
                    format!("`{name}` is not supported"),
                    USE_PLAIN_REQUEST,
                ));
            }
        };
        if self.module.is_device() && matches!(kind, Kind::FirstHalf | Kind::SecondHalf | Kind::ForwardHalf) {
            return Err(Problem::new(
                Code::Split,
                "a request in device code cannot be split",
                USE_PLAIN_REQUEST,
            ));
        }
        if let Some((name, expected)) = self.annotations.malformed.first() {
            let message = format!("cannot read the registration `{name}`");
            return Err(Problem::new(Code::Registration, message, format!("initialise it with {expected}")));
        }
        let lacks_rule =
            |&&function: &&Value| !self.annotations.rules.contains_key(&(function, Mode::Forward));
        if kind == Kind::ForwardHalf
            && let Some(function) = self.annotations.with_split_rules.iter().find(lacks_rule)
        {
            let message =
                format!("`__enzyme_fwdsplit` cannot use the split rule for `{}`", demangle(&function.name()));
            return Err(Problem::new(
                Code::Split,
                message,
                "register its tangent with `__enzyme_register_derivative`",
            ));
        }
        Ok(kind)
    }

    /// Serves the request for each function that its pointer may lead to. Some may never be meant, so
    /// one that cannot be differentiated is only an error if all are.
    fn serve_any(&mut self, call: Value, kind: Kind, keys: Vec<String>) -> Result<Value, Failure> {
        let (mut cases, mut refusal) = (Vec::new(), None);
        if !(call.block().function().is_dead() && request::is_in_wrapper(self.module, call)) {
            let candidates = self.deriver.candidates(&keys);
            self.deriver.open_calls.extend(keys);
            self.visit_named(candidates.iter().copied());
            for function in candidates {
                match self.serve_one(call, kind, Some(function)) {
                    Ok(thunk) => cases.push((function, thunk)),
                    Err(Failure::Request(_)) => {}
                    Err(failure) if self.can_wait() && needs_other_files(self.module, call, &failure) => {
                        return Err(failure);
                    }
                    Err(failure) => refusal = Some(failure),
                }
            }
        }
        if !cases.is_empty() {
            return Ok(request::dispatcher(self.module, call, self.runtime, &cases, &UNKNOWN_SUBJECT.text()));
        }
        match refusal {
            Some(refusal) if !request::is_in_wrapper(self.module, call) => Err(refusal),
            _ => self.serve_one(call, kind, None),
        }
    }

    fn can_wait(&self) -> bool {
        matches!(self.stage, Stage::File { id: Some(_) })
    }

    fn absences(&self) -> Rc<Absences> {
        if let Stage::Link { absences, .. } = self.stage { absences.clone() } else { Rc::default() }
    }

    /// Serves the request for `subject`, or else for the function that it names.
    fn serve_one(&mut self, call: Value, kind: Kind, subject: Option<Value>) -> Result<Value, Failure> {
        let mut request = request::read(&mut self.handles, call, kind, subject)?;
        request.add_shadows(&self.annotations.shadows)?;
        let sweeps = match kind {
            // Only the body says how the other half has read its arguments.
            Kind::SecondHalf if self.can_wait() && request.function.is_declaration() => {
                return Err(Problem::new(
                    Code::NoBody,
                    "the function's body is not visible",
                    "link with enzyme-cc",
                )
                .into());
            }
            Kind::SecondHalf => Sweeps::default(),
            Kind::Batch => {
                Sweeps { forward: Some(request::build_root(self.module, &request)), ..Sweeps::default() }
            }
            _ => {
                let circumstances = self.circumstances(&request);
                let description = request::describe(&mut self.handles, &request, circumstances);
                self.deriver.derive(
                    &mut self.handles,
                    &request,
                    description,
                    &self.reporter,
                    self.resolver.explainer,
                )?
            }
        };
        Ok(request::thunk(&mut self.handles, self.runtime, &request, sweeps)?)
    }

    /// What the settings and the request's place in the module say about it.
    fn circumstances(&self, request: &request::Request) -> engine::Request {
        let (reach, requester) = (&self.reach, request.call.block().function());
        // Each further order would differentiate the routines on tags once more.
        let is_tagged = self.settings.file.tagged && !reach.twice_differentiated.contains(&requester);
        engine::Request {
            strong_zero: self.settings.file.strong_zero,
            shadows: if is_tagged { Shadows::Tagged } else { Shadows::Auto },
            can_wait: self.can_wait(),
            absences: self.absences(),
            is_nested: reach.differentiated.contains(&requester),
            is_under_reverse: reach.reversed.contains(&requester),
            has_views: reach.viewing.contains(&requester),
            is_in_team: reach.in_teams.contains(&requester),
            keeps_journal: request.kind == Kind::FirstHalf && reach.replayed.contains(&request.function),
            ..Default::default()
        }
    }

    pub(super) fn report(&mut self, call: Value, failure: Failure) {
        let refusals = match failure {
            Failure::Request(problem) => return self.reporter.error(call, &[], &problem),
            Failure::Refused(refusals) => refusals,
        };
        for Refusal { reason, trail } in refusals {
            let trail: Vec<Value> = trail.iter().map(|&step| self.handles.value(step)).collect();
            let Wording { message, remedy } = reason.wording(&self.absences());
            let remedy = crate::diagnose::rust::remedy(call, &reason).unwrap_or(remedy);
            self.reporter.error(call, &trail, &Problem::new(reason.code(), message, remedy));
        }
    }
}

/// Whether the rest of the program might make the request succeed.
pub fn needs_other_files(module: Module, call: Value, failure: &Failure) -> bool {
    match failure {
        Failure::Request(_) => {
            let is_offered = matches!(call.called_function().and_then(Entry::of), Some(Entry::Offered(_)));
            let is_unknown = request::keys_of_unknown_subject(module, call).is_some()
                && !request::is_in_wrapper(module, call);
            is_unknown
                || (is_offered
                    && subject_of(call)
                        .is_some_and(|subject| subject.is_function() && subject.is_declaration()))
        }
        Failure::Refused(refusals) => {
            refusals.iter().any(|refusal| refusal.reason.is_for_want_of_a_definition())
        }
    }
}
