//! Says what a call of one of LLVM's intrinsics is. One that is not known here has no rule.

use super::{Callee, unknown};
use crate::binding::{Type, Value};
use crate::effects::intrinsics::{is_one_of, writes_of};
use crate::effects::math::row;
use crate::inspect::names::starts_with_any;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity};
use enzyme_cc_ad::ir::{Cast, Copied, Op, Predicate};

/// They return their first argument.
const IDENTITIES: &str = "
    threadlocal.address launder.invariant.group strip.invariant.group arithmetic.fence canonicalize
    ptr.annotation annotation";
/// They only inform the optimiser or the debugger.
const HINTS: &str = "
    lifetime invariant assume experimental.noalias.scope.decl prefetch donothing sideeffect fake.use
    var.annotation dbg va_end";

/// `name` follows `llvm.`.
pub fn classify(call: Value, name: &str) -> Callee {
    let name = name.strip_prefix("experimental.constrained.").unwrap_or(name);
    let function = match name.split('.').collect::<Vec<_>>()[..] {
        ["x86", _, "max", "ps" | "pd", ..] => "fmax",
        ["x86", _, "min", "ps" | "pd", ..] => "fmin",
        ref parts => parts[0],
    };
    if let Some(math) = row(call, function) {
        Callee::Math(math)
    } else if let Some(operation) = operation(call, function) {
        operation
    } else if is_one_of(name, IDENTITIES) {
        Callee::Op(Op::Identity, 1)
    } else if is_one_of(name, HINTS) {
        Callee::Ignored
    } else if let Some(writes) = writes_of(name) {
        Callee::External(Behaviour::Passive(writes))
    } else if only_computes_integers(call, name) {
        Callee::External(Behaviour::Arithmetic)
    } else {
        Callee::External(unknown(call, Opacity::Instruction))
    }
}

/// For an intrinsic that is an operation of the engine's IR.
fn operation(call: Value, function: &str) -> Option<Callee> {
    Some(match function {
        "memcpy" | "memmove" => {
            let aligns = [0, 1].map(|index| call.parameter_attributes(index).align());
            Callee::Op(Op::Copy(Copied { record: None, aligns }), 3)
        }
        "memset" => Callee::Op(Op::Fill, 3),
        "bswap" => Callee::Op(Op::SwapBytes, 1),
        "fpext" | "fptrunc" => Callee::Op(Op::Cast(Cast::Float), 1),
        "sitofp" | "uitofp" => Callee::Op(Op::Cast(Cast::IntToFloat), 1),
        "fptosi" | "fptoui" | "lrint" | "llrint" | "lround" | "llround" => {
            Callee::Op(Op::Cast(Cast::FloatToInt), 1)
        }
        "fcmp" | "fcmps" => Callee::Op(Op::Compare(Predicate::Other), 2),
        _ => return None,
    })
}

/// Whether the call touches no memory, and its result cannot hold the bits of a float.
fn only_computes_integers(call: Value, name: &str) -> bool {
    let takes_floats = call.arguments().any(|argument| argument.ty().scalar().is_float());
    !call.may_read() && !call.may_write() && is_integral(call.ty()) && (!takes_floats || is_classifier(name))
}

/// Whether an intrinsic that takes floats only compares, classifies or rounds them. Any other may return their bits.
fn is_classifier(name: &str) -> bool {
    let is_piecewise_constant = |word: &str| {
        let converts = word.starts_with("cvt")
            && ["2si", "2dq", "2pi", "2usi", "2udq", "2qq", "2uqq"].iter().any(|end| word.contains(end));
        converts || starts_with_any(word, "fpclass movmsk cmp comi ucomi vcomi vtest testp")
    };
    name.split('.').any(is_piecewise_constant)
}

fn is_integral(ty: Type) -> bool {
    if ty.is_struct() {
        (0..ty.field_count()).all(|index| is_integral(ty.field(index)))
    } else {
        ty.is_void() || ty.scalar().is_integer()
    }
}
