//! Makes the thunk of one request, or says why there is none.

use super::deriver::Failure;
use super::{Server, Stage};
use crate::binding::{Module, Value};
use crate::diagnose::report::Problem;
use crate::inspect::entries::{Entry, Kind, subject_of};
use crate::inspect::names::demangle;
use crate::request::{self, Sweeps};
use enzyme_cc_ad::diagnose::refusal::{Absences, Code, Refusal, Stop, Wording};
use enzyme_cc_ad::request::Mode;
use enzyme_cc_ad::request::Shadows;
use std::rc::Rc;

const UNKNOWN_SUBJECT: Stop = Stop(
    Code::Subject,
    "the function to differentiate has no derivative: it does not fit the request, cannot be \
     differentiated, or was not compiled and linked by enzyme-cc",
    "name the function in a request of its own, which says why it fails",
);

impl Server<'_> {
    /// Returns the request's thunk.
    pub(super) fn serve(&mut self, call: Value, entry: Entry) -> Result<Value, Failure> {
        let kind = match entry {
            Entry::Offered(kind) => kind,
            Entry::Identity | Entry::TapeSize => {
                let remedy = "`__enzyme_virtualreverse` takes and returns a pointer, and `__enzyme_augmentsize` returns an integer";
                return Err(Problem::new(
                    Code::Arguments,
                    "this entry point is declared with the wrong types",
                    remedy,
                )
                .into());
            }
            Entry::View => unreachable!("a view is resolved with the others of its function"),
            Entry::NotOffered(name) => {
                let remedy = "use `__enzyme_autodiff` or `__enzyme_fwddiff`";
                return Err(
                    Problem::new(Code::Unsupported, format!("`{name}` is not supported"), remedy).into()
                );
            }
        };
        if self.module.is_device() && matches!(kind, Kind::FirstHalf | Kind::SecondHalf | Kind::ForwardHalf) {
            return Err(Problem::new(
                Code::Split,
                "a request in device code cannot be split",
                "use `__enzyme_autodiff` or `__enzyme_fwddiff`",
            )
            .into());
        }
        if let Some((name, expected)) = self.annotations.malformed.first() {
            return Err(Problem::new(
                Code::Registration,
                format!("cannot read the registration `{name}`"),
                format!("initialise it with {expected}"),
            )
            .into());
        }
        let lacks_rule = |&&function: &&Value| {
            kind == Kind::ForwardHalf && !self.annotations.rules.contains_key(&(function, Mode::Forward))
        };
        if let Some(function) = self.annotations.with_split_rules.iter().find(lacks_rule) {
            let message =
                format!("`__enzyme_fwdsplit` cannot use the split rule for `{}`", demangle(&function.name()));
            return Err(Problem::new(
                Code::Split,
                message,
                "register its tangent with `__enzyme_register_derivative`",
            )
            .into());
        }
        match request::keys_of_unknown_subject(self.module, call) {
            Some(keys) => self.serve_any(call, kind, keys),
            None => self.serve_one(call, kind, None),
        }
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
        match refusal {
            _ if !cases.is_empty() => {
                Ok(request::dispatcher(self.module, call, self.runtime, &cases, &UNKNOWN_SUBJECT.text()))
            }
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
                // Each further order would differentiate the routines on tags once more.
                let is_tagged = self.settings.file.tagged
                    && !self.twice_differentiated.contains(&call.block().function());
                let circumstances = enzyme_cc_ad::request::Request {
                    strong_zero: self.settings.file.strong_zero,
                    shadows: if is_tagged { Shadows::Tagged } else { Shadows::Auto },
                    can_wait: self.can_wait(),
                    absences: self.absences(),
                    is_nested: self.differentiated.contains(&call.block().function()),
                    has_views: self.viewing.contains(&call.block().function()),
                    is_in_team: self.in_teams.contains(&call.block().function()),
                    keeps_journal: kind == Kind::FirstHalf && self.replayed.contains(&request.function),
                    ..Default::default()
                };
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
