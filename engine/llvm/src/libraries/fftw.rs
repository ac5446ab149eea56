//! FFTW. Its rule is in `engine/runtime/c/libraries/fftw/`.

use super::{Routine, runtime_routine};
use crate::binding::{Builder, Module, Value};
use crate::diagnose::report::at_run_time;
use crate::runtime::PREFIX;
use enzyme_cc_ad::diagnose::refusal::{Code, Stop};
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_runtime::abi::Spelling;

const UNKNOWN_PLAN: Stop = Stop(
    Code::Library,
    "cannot differentiate `fftw_execute` of a plan that this thread has not made within the request",
    "name the arrays, by `fftw_execute_dft`, `_dft_r2c`, `_dft_c2r` or `_r2r`",
);

/// How each precision's names start, with its letter.
const PRECISIONS: [(&str, char, FloatKind, &[u8]); 2] = [
    ("fftwf_", 's', FloatKind::Single, enzyme_cc_runtime::SFFTW),
    ("fftw_", 'd', FloatKind::Double, enzyme_cc_runtime::DFFTW),
];

/// The precision's letter, and the rest of the name.
fn split(symbol: &str) -> Option<(char, &str)> {
    PRECISIONS.iter().find_map(|precision| Some((precision.1, symbol.strip_prefix(precision.0)?)))
}

pub(super) fn bitcode_for(symbol: &str) -> Option<&'static [u8]> {
    PRECISIONS.iter().find(|precision| symbol.starts_with(precision.0)).map(|precision| precision.3)
}

pub(super) fn routine(symbol: &str) -> Option<Routine> {
    let letter = match symbol.strip_prefix(PREFIX) {
        Some(own) => own.strip_suffix("fft_execute_on")?.chars().next()?,
        None => {
            split(symbol)
                .filter(|it| {
                    ["execute_dft", "execute_dft_r2c", "execute_dft_c2r", "execute_r2r"].contains(&it.1)
                })?
                .0
        }
    };
    let &(_, _, kind, bitcode) = PRECISIONS.iter().find(|precision| precision.1 == letter)?;
    Some(Routine {
        // A plan may allow the input to be destroyed.
        letters: "iuw".into(),
        spelling: Spelling::C,
        kind: Some(kind),
        is_complex: false,
        has_status: false,
        rule: Some(format!("{letter}fft_transform")),
        library: None,
        bitcode,
        model: None,
    })
}

/// The places of a planner's two arrays among its arguments.
fn arrays_of(planner: &str) -> Option<[u32; 2]> {
    let dimensions =
        planner.strip_prefix("plan_")?.strip_suffix('d').and_then(|it| it.chars().last()?.to_digit(10));
    match dimensions {
        Some(count) => Some([count, count + 1]),
        None if planner.contains("split") => None,
        None if planner.starts_with("plan_many_") => Some([3, 7]),
        None if planner.starts_with("plan_guru") => Some([4, 5]),
        None => (planner.starts_with("plan_dft") || planner == "plan_r2r").then_some([2, 3]),
    }
}

/// Lets `fftw_execute` find the arrays of its plan.
pub fn follow_plans(module: Module, function: Value) {
    for call in function.calls() {
        let Some(symbol) = call.called_function().filter(|it| it.is_declaration()).map(Value::name) else {
            continue;
        };
        let Some((letter, name)) = split(&symbol) else { continue };
        let routine = |name: &str| runtime_routine(module, &format!("{letter}fft_{name}"));
        if name == "execute" && call.argument_count() == 1 {
            let message = module.string(&at_run_time(call.location(), &UNKNOWN_PLAN.text()));
            Builder::before(module, call).call(routine("execute"), &[call.operand(0), message]);
            call.erase_call();
        } else if let Some([from, to]) =
            arrays_of(name).filter(|it| it[1] < call.argument_count() && call.ty().is_pointer())
        {
            Builder::after(module, call)
                .call(routine("note_plan"), &[call, call.operand(from), call.operand(to)]);
        }
    }
}

/// The arrays of an earlier request's plans have no shadows in this one.
pub fn forget_plans(module: Module, root: Value) {
    for (start, letter, ..) in PRECISIONS {
        if module.function(&format!("{start}execute")).is_some()
            && module.function(&format!("{PREFIX}{letter}fft_execute")).is_some()
        {
            let builder = Builder::at_entry(module, root);
            builder.call(runtime_routine(module, &format!("{letter}fft_forget_plans")), &[]);
        }
    }
}
