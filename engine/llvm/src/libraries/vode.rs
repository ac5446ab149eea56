//! The integrators of the VODE family choose each step's size from a norm of their error, which is mostly rounding.
//!
//! The adjoints of those sizes grow by many orders of magnitude, and absorb the true ones before they cancel. The solution
//! does not depend on the sizes beyond the integrator's tolerance, so they count as constants.

use crate::binding::{Builder, Module, Value};
use crate::effects::math::libm_function;
use crate::runtime::Runtime;
use enzyme_cc_ad::rules::Math;

/// The stepper has a letter for its precision before this name, and is known by the two routines that it calls.
const STEPPER: &str = "vstep";
const SIBLINGS: [&str; 2] = ["vjust", "vset"];

/// Each power in the stepper is the root of a norm, from which the ratio of two steps follows. `symbol` is its original's.
pub fn freeze_steps(module: Module, runtime: &Runtime, function: Value, symbol: &str) {
    let has_sibling = |name: &&str| module.function(&symbol.replace(STEPPER, name)).is_some();
    if !symbol.trim_end_matches('_').ends_with(STEPPER) || !SIBLINGS.iter().all(has_sibling) {
        return;
    }
    let is_power = |call: &Value| {
        call.calls_name_starting("llvm.pow.")
            || libm_function(*call, &call.callee().name(), false) == Some(Math::pow)
    };
    for power in function.calls().into_iter().filter(is_power) {
        power.wrap(|| runtime.call_mark(&Builder::after(module, power), Math::detach, &[power]));
    }
}
