//! The call by which a thunk has its derivative checked.

use super::Request;
use crate::binding::{Builder, Module, Value};
use crate::diagnose::rust::is_of_the_crate;
use crate::runtime::Runtime;
use enzyme_cc_ad::request::Mode;
use enzyme_cc_runtime::abi::CHECK_RECORD_WORDS;

/// The room for each of the derivative's arguments.
const SLOT: u64 = 16;

#[derive(Clone, Copy)]
pub struct Check {
    pub probe: Value,
    pub primal: Value,
}

impl Check {
    /// Emits the check of a call that is about to be made.
    pub fn emit(
        self,
        module: Module,
        runtime: &Runtime,
        builder: &Builder,
        request: &Request,
        derivative: Value,
        arguments: &[Value],
    ) {
        let slots = builder.alloca(module.int(8).array(SLOT * arguments.len() as u64));
        slots.set_align(SLOT as u32);
        for (index, &argument) in (0..).zip(arguments) {
            builder.store(argument, builder.offset(slots, SLOT * index));
        }

        let record = module.add_constant("enzyme.checks", module.int(64).array(CHECK_RECORD_WORDS).zero());
        record.set_read_only(false);
        let (place, function) = request.label();
        let place = place.map_or_else(|| module.source_name().into(), |place| place.to_string());
        let passed =
            request.arguments.iter().zip(1..).filter(|(argument, _)| argument.known_function.is_none());
        // Rust's crate passes a closure, and then an address and a length for each argument.
        let step = if is_of_the_crate(request.call) { 2 } else { 1 };
        let names: String = passed.map(|(_, number)| format!("argument {}\n", number / step)).collect();
        let texts = [place, function, names + "the result\n"].map(|it| module.string(&it));

        let primals = self.primal.parameter_count();
        let shadows = self.probe.parameter_count() - primals;
        let runners = [(self.probe, shadows), (self.primal, 0), (derivative, 0)]
            .map(|(function, shadows)| runner(module, function, primals, shadows));
        let numbers =
            [request.width, (request.kind.mode() == Mode::Reverse).into()].map(|it| module.word(it.into()));
        builder.call(
            runtime.routine("passive_check"),
            &[&[record][..], &texts, &runners, &[slots], &numbers].concat(),
        );
    }
}

/// Takes the slots and a direction, and calls the function. After its primals it skips so many slots for each direction.
fn runner(module: Module, function: Value, primals: u32, skipped: u32) -> Value {
    let ty = module.void().function(&[module.pointer(0), module.int(64)]);
    let (runner, builder) = Builder::function(module, "enzyme.runner", ty, function);
    let slots = runner.parameter(0);
    let shifted = builder.index(module.int(8).array(SLOT * u64::from(skipped)), slots, runner.parameter(1));
    let load = |(index, parameter): (u32, Value)| {
        let start = if index < primals { slots } else { shifted };
        builder.load(parameter.ty(), builder.offset(start, SLOT * u64::from(index)))
    };
    builder.call(function, &(0..).zip(function.parameters()).map(load).collect::<Vec<_>>());
    builder.ret(None);
    runner
}
