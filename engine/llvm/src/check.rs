//! `--enzyme-check`: has a request test its derivative against finite differences, before it runs.
//!
//! `support/diagnose/check.h` does that in copies of the process. It runs three functions on the derivative's arguments:
//! a *probe*, which finds the inputs and outputs, the user's own function, and the derivative.

use crate::annotations::Annotations;
use crate::binding::{Builder, Linkage, Module, Value, demangle};
use crate::handles::Handles;
use crate::lift::{Surroundings, lift};
use crate::prepare::Preparer;
use crate::report::Reporter;
use crate::request::{self, Description, Kind, Request};
use crate::support::Support;
use enzyme_cc_engine::Derivative;
use enzyme_cc_engine::ir::external::Behaviour;
use enzyme_cc_engine::request::{self as engine, Activity, Mode};

/// The room for each of the derivative's arguments.
const SLOT: u64 = 16;

#[derive(Clone, Copy)]
pub struct Check {
    probe: Value,
    primal: Value,
}

pub struct Checker<'c> {
    /// With the user's annotations.
    pub around: Surroundings<'c>,
    pub support: &'c Support,
    pub request: &'c Request,
    pub description: &'c Description,
}

/// The same, but that a function of the user's has no rule: it is either followed into its body or inactive.
fn without_rules(annotations: &Annotations, follows_bodies: bool) -> Annotations {
    let mut plain = annotations.clone();
    plain
        .inactive
        .extend(plain.rules.drain().map(|(key, _)| key.0).chain(plain.like.drain().map(|like| like.0)));
    plain.inactive.retain(|global| !follows_bodies || !global.is_function() || global.is_declaration());
    plain.checkpoints.clear();
    plain
}

impl Checker<'_> {
    /// Warns of what cannot be checked.
    pub fn plan(&self, handles: &mut Handles, reporter: &Reporter) -> Option<Check> {
        let (module, name) = (handles.module, demangle(&self.request.function.name()));
        let warn = |text: String| reporter.warning(self.request.call, &text);
        let (probe, unread) = self
            .probe(handles)
            .map_err(|why| warn(format!("cannot check the derivative of `{name}`: {why}")))
            .ok()?;
        if let Some(callee) = unread {
            warn(format!(
                "the check of `{name}` misses inputs that only `{callee}` reads: its body is not visible"
            ));
        }
        Some(Check { probe, primal: request::build_root(module, self.request) })
    }

    /// Also returns an inactive function that may read inputs unseen.
    fn probe(&self, handles: &mut Handles) -> Result<(Value, Option<String>), String> {
        let asked = &self.description.request;
        let obstacles = [
            (handles.module.is_device(), "it is device code"),
            (!matches!(self.request.kind, Kind::Forward | Kind::Reverse), "the request is split"),
            (asked.is_nested, "the request is itself differentiated, and only the outer one is checked"),
            (asked.has_views, "the request may be given views"),
            (asked.is_in_team, "the threads of a team may make the request together"),
        ];
        obstacles.iter().find(|obstacle| obstacle.0).map_or(Ok(()), |obstacle| Err(obstacle.1))?;
        let probe = self.differentiate(handles, true).or_else(|_| self.differentiate(handles, false))?;
        let mut unread = None;
        for (call, behaviour) in &probe.unseen {
            let Some(callee) = handles.value(*call).called_function() else { continue };
            let (annotations, name) = (self.around.annotations, demangle(&callee.name()));
            if annotations.inactive.contains(&callee) {
                unread = Some(name);
            } else if annotations.rules.keys().any(|key| key.0 == callee)
                || matches!(behaviour, Behaviour::Hooked(_))
            {
                return Err(format!("what `{name}` reads and writes is not visible"));
            }
        }
        let near = self.request.call.location();
        Ok((crate::lower::lower(&probe.program, handles, self.support, near, false)[0], unread))
    }

    fn differentiate(&self, handles: &mut Handles, follows_bodies: bool) -> Result<Derivative, String> {
        let (module, mode) = (handles.module, Mode::Forward);
        let annotations = &without_rules(self.around.annotations, follows_bodies);
        let mut preparer =
            Preparer::new(module, self.around.workshop, self.support, annotations, mode, false);
        preparer.is_serial = true;
        let root = request::build_root(module, self.request);
        let catches = preparer.prepare(root);
        if crate::device::launches::uses_gpu(root, &preparer.finals) {
            return Err("it uses a GPU".into());
        }
        let around = Surroundings { annotations, mode, prepared: &preparer.finals, catches, ..self.around };
        let program = lift(root, self.description.globals.clone(), handles, around);
        let probe = Some(handles.add(self.support.routine("passive_probe")));
        let mut asked =
            engine::Request { mode, width: 1, probe, can_wait: false, ..self.description.request.clone() };
        for parameter in asked.parameters.iter_mut().filter(|it| it.activity == Activity::ShadowOnly) {
            parameter.activity = Activity::Duplicated;
        }
        enzyme_cc_engine::differentiate(program, &asked).map_err(|refusals| refusals[0].reason.message())
    }
}

impl Check {
    /// Emits the check of a call that is about to be made.
    pub fn emit(
        self,
        module: Module,
        support: &Support,
        builder: &Builder,
        request: &Request,
        call: (Value, &[Value]),
    ) {
        let (derivative, arguments) = call;
        let slots = builder.alloca(module.int(8).array(SLOT * arguments.len() as u64));
        slots.set_align(SLOT as u32);
        (0..)
            .zip(arguments)
            .for_each(|(index, &it)| _ = builder.store(it, builder.offset(slots, SLOT * index)));

        let record = module.add_constant("enzyme.checks", module.int(64).array(2).zero());
        record.set_read_only(false);
        let place =
            request.call.location().map_or_else(|| module.source_name().into(), |place| place.to_string());
        let passed =
            request.arguments.iter().zip(1..).filter(|(argument, _)| argument.known_function.is_none());
        let names: String = passed.map(|(_, number)| format!("argument {number}\n")).collect();
        let texts =
            [place, demangle(&request.function.name()), names + "the result\n"].map(|it| module.string(&it));

        let primals = self.primal.parameter_count();
        let shadows = self.probe.parameter_count() - primals;
        let runners = [(self.probe, shadows), (self.primal, 0), (derivative, 0)]
            .map(|(function, shadows)| runner(module, function, primals, shadows));
        let numbers =
            [request.width, (request.kind.mode() == Mode::Reverse).into()].map(|it| module.word(it.into()));
        builder.call(
            support.routine("passive_check"),
            &[&[record][..], &texts, &runners, &[slots], &numbers].concat(),
        );
    }
}

/// Takes the slots and a direction, and calls the function. After its primals it skips so many slots for each direction.
fn runner(module: Module, function: Value, primals: u32, skipped: u32) -> Value {
    let ty = module.void().function(&[module.pointer(0), module.int(64)]);
    let runner = module.add_function("enzyme.runner", ty, Linkage::LLVMInternalLinkage);
    crate::lower::inherit(runner, function);
    let (builder, slots) = (Builder::at_end(module, runner.add_block()), runner.parameter(0));
    let shifted = builder.index(module.int(8).array(SLOT * u64::from(skipped)), slots, runner.parameter(1));
    let load = |(index, parameter): (u32, Value)| {
        let start = if index < primals { slots } else { shifted };
        builder.load(parameter.ty(), builder.offset(start, SLOT * u64::from(index)))
    };
    builder.call(function, &(0..).zip(function.parameters()).map(load).collect::<Vec<_>>());
    builder.ret(None);
    runner
}
