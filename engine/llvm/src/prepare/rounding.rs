//! Recognises rounding by a magic number, and gives it no derivative.
//!
//! Adding 1.5 × 2^52 to a double and taking it away again rounds the double to a whole number.
//!
//! As arithmetic that has a slope of one, and the reduced argument of a hand-written `exp` would then have none. So such
//! a sum is held constant, as `rint` is. A number is *magic* if it is a power of two or 1.5 times one, and so large that
//! the sum keeps at most a third of its bits for the fraction. Any other sum, and one whose term is never taken away, is
//! ordinary.

use crate::binding::RealPredicate::{LLVMRealOEQ, LLVMRealOGE};
use crate::binding::{Builder, Module, Opcode, Type, TypeKind, Value};
use crate::inspect::trace::closure;
use crate::runtime::Runtime;
use enzyme_cc_ad::rules::Math;

/// A value that a sum adds or subtracts.
#[derive(Clone, Copy)]
struct Term {
    value: Value,
    is_added: bool,
}

pub fn detach_magic_sums(module: Module, runtime: &Runtime, function: Value) {
    let sums: Vec<(Value, Term)> =
        function.instructions().flat_map(|sum| terms(sum).into_iter().map(move |term| (sum, term))).collect();
    let found: Vec<(Value, Term)> =
        sums.iter().copied().filter(|&(sum, term)| may_round(sum, term, &sums)).collect();
    for (sum, term) in found {
        sum.wrap(|| {
            let builder = Builder::after(module, sum);
            if is_magic(term.value) {
                runtime.call_mark(&builder, Math::detach, &[sum])
            } else {
                let slope = slope_at_run_time(module, &builder, term.value);
                runtime.call_mark(&builder, Math::rounded, &[sum, term.value, slope])
            }
        });
    }
}

fn calls(value: Value, names: &[&str]) -> bool {
    value.is(Opcode::LLVMCall) && names.iter().any(|name| value.callee().name().starts_with(name))
}

fn terms(sum: Value) -> Vec<Term> {
    let term = |index: u32, is_added: bool| match sum.operand(index) {
        negation if negation.is(Opcode::LLVMFNeg) => Term { value: negation.operand(0), is_added: !is_added },
        value => Term { value, is_added },
    };
    match sum.opcode() {
        Some(Opcode::LLVMFAdd) => vec![term(0, true), term(1, true)],
        Some(Opcode::LLVMFSub) => vec![term(0, true), term(1, false)],
        _ if calls(sum, &["llvm.fma.", "llvm.fmuladd."]) => vec![term(2, true)],
        _ if calls(sum, &["llvm.experimental.constrained.fadd"]) => vec![term(0, true), term(1, true)],
        _ if calls(sum, &["llvm.experimental.constrained.fsub"]) => vec![term(0, true), term(1, false)],
        _ => Vec::new(),
    }
}

fn may_round(sum: Value, term: Term, sums: &[(Value, Term)]) -> bool {
    if term.value.is_constant() && !is_magic(term.value) {
        return false;
    }
    let copies = closure([sum], copies_of);
    let mut uses = copies.iter().flat_map(|copy| copy.users());
    if uses.any(|user| terms(user).iter().any(|other| cancels(term, *other))) {
        return true;
    }
    if !is_magic(term.value) {
        return false;
    }
    let is_bits = |copy: &Value| copy.ty().scalar().is_integer();
    // One loop may add to a whole array, and the next take away.
    let is_undone_in_memory = || {
        let is_stored = sum.users().iter().any(|user| user.is(Opcode::LLVMStore));
        let undoes =
            |&(later, other): &(Value, Term)| cancels(term, other) && later.operand(0).is(Opcode::LLVMLoad);
        number(term.value).is_some_and(|it| it.abs() >= 2f64.powi(precision(sum.ty()) - 2))
            && is_stored
            && sums.iter().any(undoes)
    };
    copies.iter().any(is_bits) || is_undone_in_memory()
}

/// The values that hold the same bits, as after a volatile variable or a union.
fn copies_of(value: Value) -> Vec<Value> {
    let copies = |user: Value| match user.opcode() {
        Some(Opcode::LLVMBitCast | Opcode::LLVMFreeze) => vec![user],
        Some(Opcode::LLVMStore) if user.operand(1).is(Opcode::LLVMAlloca) || user.is_volatile() => {
            user.operand(1).users().into_iter().filter(|it| it.is(Opcode::LLVMLoad)).collect()
        }
        _ if calls(user, &["llvm.arithmetic.fence"]) => vec![user],
        _ => Vec::new(),
    };
    value.users().into_iter().flat_map(copies).collect()
}

fn cancels(one: Term, other: Term) -> bool {
    let signed = |term: Term| number(term.value).map(|it| if term.is_added { it } else { -it });
    let address = |term: Term| term.value.is(Opcode::LLVMLoad).then(|| term.value.operand(0));
    match (signed(one), signed(other)) {
        (Some(one), Some(other)) => one == -other,
        _ => {
            one.is_added != other.is_added
                && (one.value == other.value || address(one).is_some_and(|it| address(other) == Some(it)))
        }
    }
}

fn number(value: Value) -> Option<f64> {
    if value.is_constant() && value.ty().is_vector() {
        value.aggregate_element(0)?.as_float()
    } else {
        value.as_float()
    }
}

/// The bits of the significand.
fn precision(ty: Type) -> i32 {
    match ty.scalar().kind() {
        TypeKind::LLVMBFloatTypeKind => 8,
        TypeKind::LLVMHalfTypeKind => 11,
        TypeKind::LLVMFloatTypeKind => 24,
        TypeKind::LLVMDoubleTypeKind => 53,
        TypeKind::LLVMX86_FP80TypeKind => 64,
        _ => 113,
    }
}

fn least_magic(ty: Type) -> f64 {
    2f64.powi(precision(ty) - 1 - precision(ty) / 3)
}

/// A constant may have an exponent's bias in its last bits.
fn is_magic(value: Value) -> bool {
    if calls(value, &["llvm.copysign."]) {
        return is_magic(value.operand(0));
    }
    if value.is(Opcode::LLVMSelect) {
        return value.operands().skip(1).all(is_magic);
    }
    number(value).map(f64::abs).is_some_and(|size| {
        let significand = size / size.log2().floor().exp2();
        let bias = 1024.0 * 2f64.powi(1 - precision(value.ty())).min(2f64.powi(-23));
        size >= least_magic(value.ty()) && (significand == 1.0 || (1.5..=1.5 + bias).contains(&significand))
    })
}

/// Zero if the term is magic, and else one. Veltkamp's splitting leaves a number as it is if that has two significant bits.
fn slope_at_run_time(module: Module, builder: &Builder, term: Value) -> Value {
    use Opcode::{LLVMAnd, LLVMFMul, LLVMFSub};
    let ty = term.ty();
    let size = builder.call(module.intrinsic("llvm.fabs", &[ty]), &[term]);
    // Scaled down first, so that nothing overflows.
    let scaled = builder.binary(LLVMFMul, size, ty.real(2f64.powi(2 - precision(ty))));
    let spread = builder.binary(Opcode::LLVMFAdd, size, scaled);
    let high = builder.binary(LLVMFSub, spread, builder.binary(LLVMFSub, spread, scaled));
    let is_short = builder.compare_floats(LLVMRealOEQ, high, scaled);
    let is_large = builder.compare_floats(LLVMRealOGE, size, ty.real(least_magic(ty)));
    builder.select(builder.binary(LLVMAnd, is_short, is_large), ty.zero(), ty.real(1.0))
}
