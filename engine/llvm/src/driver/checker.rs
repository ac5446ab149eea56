//! `--enzyme-check`: has a request test its derivative against finite differences, before it runs.
//!
//! `engine/runtime/c/diagnose/check.c` does that in copies of the process. It runs three functions on the derivative's arguments:
//! a *probe*, which finds the inputs and outputs, the user's own function, and the derivative.

use crate::binding::Value;
use crate::diagnose::report::Reporter;
use crate::inspect::annotations::{Annotations, LoopSetting};
use crate::inspect::entries::Kind;
use crate::inspect::handles::Handles;
use crate::inspect::names::demangle;
use crate::languages::rust;
use crate::lift::{Surroundings, lift};
use crate::prepare::{Options, Preparer};
use crate::request::{self, Check, Description, Request};
use crate::runtime::Runtime;
use enzyme_cc_ad::Derivative;
use enzyme_cc_ad::ir::external::Behaviour;
use enzyme_cc_ad::request::{self as engine, Activity, Mode};

pub struct Checker<'c> {
    /// With the user's annotations.
    pub around: Surroundings<'c>,
    pub runtime: &'c Runtime,
    pub has_regions: bool,
    pub request: &'c Request,
    pub description: &'c Description,
}

/// The annotations without the user's rules. A function that had one becomes inactive. With `follows_bodies`, no function
/// with a body is inactive, so that the probe sees all that it reads.
fn without_rules(annotations: &Annotations, follows_bodies: bool) -> Annotations {
    let mut plain = annotations.clone();
    plain
        .inactive
        .extend(plain.rules.drain().map(|(key, _)| key.0).chain(plain.like.drain().map(|like| like.0)));
    plain.inactive.retain(|global| !follows_bodies || !global.is_function() || global.is_declaration());
    plain.loops.retain(|_, setting| matches!(setting, LoopSetting::Tolerance(_)));
    plain
}

impl Checker<'_> {
    /// Warns of what cannot be checked.
    pub fn plan(&self, handles: &mut Handles, reporter: &Reporter) -> Option<Check> {
        let (module, name) = (handles.module, self.request.label().1);
        let warn = |text: String| reporter.warning(self.request.call, &text);
        let (probe, unread) = match self.probe(handles) {
            Ok(found) => found,
            Err(why) => {
                warn(format!("cannot check the derivative of `{name}`: {why}"));
                return None;
            }
        };
        if let Some(callee) = unread {
            warn(format!(
                "the check of `{name}` misses inputs that only `{callee}` reads: its body is not visible"
            ));
        }
        Some(Check { probe, primal: request::build_root(module, self.request) })
    }

    /// Returns the probe, and the name of an inactive function that may read inputs unseen. An error says why there is none.
    fn probe(&self, handles: &mut Handles) -> Result<(Value, Option<String>), String> {
        let asked = &self.description.request;
        let obstacles = [
            (handles.module.is_device(), "it is device code"),
            (!matches!(self.request.kind, Kind::Forward | Kind::Reverse), "the request is split"),
            (asked.is_nested, "the request is itself differentiated, and only the outer one is checked"),
            (asked.has_views, "the request may be given views"),
            (asked.is_in_team, "the threads of a team may make the request together"),
        ];
        if let Some((_, why)) = obstacles.into_iter().find(|&(applies, _)| applies) {
            return Err(why.into());
        }
        let probe = self.differentiate(handles, true).or_else(|_| self.differentiate(handles, false))?;
        let mut unread = None;
        for (call, behaviour) in &probe.unseen {
            let Some(callee) = handles.value(*call).called_function() else { continue };
            let (annotations, name) = (self.around.annotations, demangle(&callee.name()));
            if annotations.inactive.contains(&callee) || rust::library::is_inactive(callee) {
                unread = Some(name);
            } else if annotations.rules.keys().any(|key| key.0 == callee)
                || matches!(behaviour, Behaviour::Hooked(_))
            {
                return Err(format!("what `{name}` reads and writes is not visible"));
            }
        }
        let near = self.request.call.location();
        Ok((crate::lower::lower(&probe.program, handles, self.runtime, near, false)[0], unread))
    }

    fn differentiate(&self, handles: &mut Handles, follows_bodies: bool) -> Result<Derivative, String> {
        let (module, mode) = (handles.module, Mode::Forward);
        let annotations = &without_rules(self.around.annotations, follows_bodies);
        let options = Options { mode, has_regions: self.has_regions, is_serial: true, ..Options::default() };
        let mut preparer = Preparer::new(module, self.around.passes, self.runtime, annotations, options);
        let root = request::build_root(module, self.request);
        let catches = preparer.prepare(root);
        if crate::languages::gpu::launches::uses_gpu(root, &preparer.prepared) {
            return Err("it uses a GPU".into());
        }
        let around = Surroundings {
            annotations,
            mode,
            width: 1,
            prepared: &preparer.prepared,
            catches,
            ..self.around
        };
        let program = lift(root, self.description.globals.clone(), handles, around);
        let probe = Some(handles.add(self.runtime.routine("passive_probe")));
        let mut asked =
            engine::Request { mode, width: 1, probe, can_wait: false, ..self.description.request.clone() };
        for parameter in asked.parameters.iter_mut().filter(|it| it.activity == Activity::ShadowOnly) {
            parameter.activity = Activity::Duplicated;
        }
        enzyme_cc_ad::differentiate(program, &asked, &|_| ()).map_err(|refusals| refusals[0].reason.message())
    }
}
