//! Says what a call of a GPU's intrinsic or library is. Each maker has a table.

pub mod amd;
mod nvidia;

pub use nvidia::name_of;

use super::Callee;
use crate::binding::Value;
use crate::effects::math::row;
use crate::languages::gpu::registers::register_of;
use enzyme_cc_ad::ir::Op;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity};
use enzyme_cc_ad::rules::Math;

/// The names of the operations that GPUs offer in several roundings, and of their approximations.
const OPERATIONS: [(&str, Math); 16] = [
    ("add", Math::fadd),
    ("sub", Math::fsub),
    ("mul", Math::fmul),
    ("div", Math::fdiv),
    ("divide", Math::fdiv),
    ("ma", Math::fma),
    ("maf", Math::fma),
    ("rcp", Math::rcp),
    ("sqrt", Math::sqrt),
    ("rsqrt", Math::rsqrt),
    ("ex2", Math::exp2),
    ("lg2", Math::log2),
    ("recip", Math::rcp),
    ("rsq", Math::rsqrt),
    ("mad", Math::fma),
    ("abs", Math::fabs),
];

fn operation(call: Value, name: &str) -> Option<Math> {
    row(call, OPERATIONS.iter().find(|row| row.0 == name)?.1.rule().name)
}

/// It computes on its operands alone, in a way that has no rule.
fn without_rule() -> Callee {
    Callee::External(Behaviour::Unknown { reads: false, writes: false, why: Opacity::Instruction })
}

pub fn classify(call: Value, symbol: &str) -> Option<Callee> {
    if let Some(register) = register_of(call) {
        return Some(Callee::Op(Op::Register(register), 0));
    }
    nvidia::classify_libdevice(call, symbol)
        .or_else(|| nvidia::classify_intrinsic(call, symbol.strip_prefix("llvm.nvvm.")?))
        .or_else(|| amd::classify(call, symbol))
}
