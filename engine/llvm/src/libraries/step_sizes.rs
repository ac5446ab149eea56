//! An adaptive integrator chooses each step's size from a norm of its error, which is mostly rounding.
//!
//! The derivatives of those sizes grow by many orders of magnitude from step to step, and swamp the solution's own. The
//! solution does not depend on the sizes beyond the integrator's tolerance, so in known libraries they count as constants.

use crate::binding::{Builder, Module, Value};
use crate::effects::is_listed;
use crate::effects::math::libm_function;
use crate::runtime::Runtime;
use enzyme_cc_ad::rules::Math;

/// For each family of libraries, the functions that choose steps, and others that tell them from namesakes. Each power in
/// the former is the root of a norm, from which the ratio of two steps follows. Fortran's names start with a precision.
const FAMILIES: [(&str, &str); 5] = [
    ("*vstep", "*vjust *vset"),
    ("*stode *stoda *stodi *stodpk *stoka", "*cfode *intdy"),
    ("cvDoErrorTest cvPrepareNextStep cvComputeEtaqm1 cvComputeEtaqp1", "CVode"),
    ("IDAHandleNFlag IDACompleteStep", "IDASolve"),
    ("std_control_hadjust sc_control_hadjust", "gsl_odeiv2_control_hadjust"),
];

/// Leaves out what Fortran and the linker append.
fn is_among(function: Value, names: &str) -> bool {
    is_listed(function.name().split('.').next().unwrap_or_default().trim_end_matches('_'), names)
}

pub fn freeze(module: Module, runtime: &Runtime, original: Value, copy: Value) {
    let exists = |name: &str| module.functions().any(|function| is_among(function, name));
    if !FAMILIES
        .iter()
        .any(|(choosers, others)| is_among(original, choosers) && others.split(' ').all(exists))
    {
        return;
    }
    let is_power = |call: &Value| {
        call.calls_name_starting("llvm.pow.")
            || call.calls_name_starting("SUNRpowerR")
            || libm_function(*call, &call.callee().name(), false) == Some(Math::pow)
    };
    for power in copy.calls().into_iter().filter(is_power) {
        power.wrap(|| runtime.call_mark(&Builder::after(module, power), Math::detach, &[power]));
    }
}
