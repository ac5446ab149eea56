//! Adding 2^52 to a double and taking it away again rounds it to a whole number.
//!
//! As arithmetic that has a slope of one, and the reduced argument of a hand-written `exp` would then
//! have none. So a sum with such a constant is held constant, as `rint` is.

use crate::binding::{Builder, Module, Opcode, TypeKind, Value};
use crate::support::Support;
use enzyme_cc_engine::rules::Math;

pub fn detach_magic_sums(module: Module, support: &Support, function: Value) {
    for sum in function.instructions().filter(|&instruction| is_magic_sum(instruction)).collect::<Vec<_>>() {
        let builder = Builder::before(module, sum.next().expect("it is not the last"));
        let detached = support.call_mark(&builder, Math::detach, &[sum]);
        sum.replace_with(detached);
        detached.set_operand(0, sum);
    }
}

fn calls(value: Value, names: &[&str]) -> bool {
    value.is(Opcode::LLVMCall) && names.iter().any(|name| value.callee().name().starts_with(name))
}

fn is_magic_sum(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMFAdd | Opcode::LLVMFSub) => instruction.operands().any(is_magic),
        _ => calls(instruction, &["llvm.fma.", "llvm.fmuladd."]) && is_magic(instruction.operand(2)),
    }
}

fn is_magic(value: Value) -> bool {
    if calls(value, &["llvm.copysign."]) {
        return is_magic(value.operand(0));
    } else if value.is(Opcode::LLVMSelect) {
        return value.operands().skip(1).all(is_magic);
    }
    let first =
        if value.is_constant() && value.ty().is_vector() { value.aggregate_element(0) } else { Some(value) };
    let unit = match value.ty().scalar().kind() {
        TypeKind::LLVMFloatTypeKind => 1.0 / f64::from(f32::EPSILON),
        TypeKind::LLVMDoubleTypeKind => 1.0 / f64::EPSILON,
        _ => return false,
    };
    first.and_then(Value::as_float).is_some_and(|number| [unit, 1.5 * unit].contains(&number.abs()))
}
