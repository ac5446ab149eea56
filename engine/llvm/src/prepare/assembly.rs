//! The inline assembly that numerical headers use to steer the compiler, and whose meaning is plain.

use crate::binding::{Builder, Module, Value};
use crate::support::Support;
use enzyme_cc_engine::rules::Math;

/// Returns what stands for the call.
pub fn restate(module: Module, support: &Support, call: Value) -> Option<Value> {
    let [text, constraints] = call.callee().assembly();
    let operands: Vec<&str> = constraints.split(',').filter(|operand| !operand.starts_with('~')).collect();
    let (builder, arguments) = (Builder::before(module, call), call.arguments().collect::<Vec<_>>());
    let is_tied = |operand: &str| operand.split('|').all(|alternative| alternative == "0");
    let fenced = |value: Value| match value.ty().scalar().is_float() {
        true => builder.call(module.intrinsic("llvm.arithmetic.fence", &[value.ty()]), &[value]),
        false => value,
    };
    match (
        &text.split([' ', ',']).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..],
        &operands[..],
        &arguments[..],
    ) {
        // It hides a value from the optimiser, in a register or in memory.
        ([], [_, input], &[value]) if is_tied(input) && value.ty() == call.ty() => Some(fenced(value)),
        ([], [output, input], &[address, value]) if output.starts_with("=*") && is_tied(input) => {
            Some(builder.store(fenced(value), address))
        }
        // Eigen fixes the order of these operands, which decides what becomes of a NaN.
        ([name, "$1", "$0"] | [name, "$1", "$2", "$0"] | [name, "$2", "$1", "$0"], _, &[left, right]) => {
            let choice = match name.trim_start_matches('v') {
                "minps" | "minpd" => "llvm.minnum",
                "maxps" | "maxpd" => "llvm.maxnum",
                _ => return None,
            };
            (left.ty().scalar().is_float() && [right.ty(), call.ty()] == [left.ty(); 2]).then_some(())?;
            let formula = builder.call(module.intrinsic(choice, &[call.ty()]), &[left, right]);
            Some(support.call_mark(&builder, Math::attach, &[builder.insert(call.copy()), formula]))
        }
        _ => None,
    }
}
