//! LLVM's own functions.

use super::math::row;
use super::{Callee, unknown};
use crate::binding::{Type, Value};
use crate::inspect::names::starts_with_any;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity, Writes};
use enzyme_cc_ad::ir::{Cast, Copied, Op, Predicate};

/// Intrinsics by the start of their names, after `llvm.`.
const IDENTITIES: &str = "
    threadlocal.address launder.invariant.group strip.invariant.group arithmetic.fence canonicalize
    ptr.annotation annotation";
const HINTS: &str = "
    lifetime invariant assume experimental.noalias.scope.decl prefetch donothing sideeffect fake.use
    var.annotation dbg va_end";
const PASSIVE: &str = "
    stacksave stackrestore trap debugtrap ubsantrap readcyclecounter instrprof get.rounding
    x86.rdtsc x86.sse2.pause allow";
const ENVIRONMENT: &str = "set.rounding set.fpenv reset.fpenv set.fpmode reset.fpmode x86.sse.ldmxcsr";

pub fn classify(call: Value, name: &str) -> Callee {
    let name = name.strip_prefix("experimental.constrained.").unwrap_or(name);
    let is_any = |names: &str| {
        let mut rests = names.split_ascii_whitespace().filter_map(|start| name.strip_prefix(start));
        rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let function = match name.split('.').collect::<Vec<_>>()[..] {
        ["x86", _, "max", "ps" | "pd", ..] => "fmax",
        ["x86", _, "min", "ps" | "pd", ..] => "fmin",
        ref parts => parts[0],
    };
    let has_floats = call.arguments().any(|argument| argument.ty().scalar().is_float());
    match row(call, function) {
        Some(math) => Callee::Math(math),
        _ if is_any("memcpy memmove") => Callee::Op(
            Op::Copy(Copied {
                record: None,
                aligns: [0, 1].map(|index| call.parameter_attributes(index).align()),
            }),
            3,
        ),
        _ if is_any("memset") => Callee::Op(Op::Fill, 3),
        _ if is_any("bswap") => Callee::Op(Op::SwapBytes, 1),
        _ if is_any("fpext fptrunc") => Callee::Op(Op::Cast(Cast::Float), 1),
        _ if is_any("sitofp uitofp") => Callee::Op(Op::Cast(Cast::IntToFloat), 1),
        _ if is_any("fptosi fptoui lrint llrint lround llround") => Callee::Op(Op::Cast(Cast::FloatToInt), 1),
        _ if is_any("fcmp fcmps") => Callee::Op(Op::Compare(Predicate::Other), 2),
        _ if is_any(IDENTITIES) => Callee::Op(Op::Identity, 1),
        _ if is_any(HINTS) => Callee::Ignored,
        _ if is_any(ENVIRONMENT) => Callee::External(Behaviour::Passive(Writes::Environment)),
        _ if is_any("x86.sse.stmxcsr") => Callee::External(Behaviour::Passive(Writes::Handles)),
        _ if is_any(PASSIVE) => Callee::External(Behaviour::Passive(Writes::Nothing)),
        _ if !call.may_read()
            && !call.may_write()
            && is_integral(call.ty())
            && (!has_floats || is_classifier(name)) =>
        {
            Callee::External(Behaviour::Arithmetic)
        }
        _ => Callee::External(unknown(call, Opacity::Instruction)),
    }
}

/// Whether an intrinsic that takes floats only compares, classifies or rounds them. Any other may return their bits.
fn is_classifier(name: &str) -> bool {
    let is_step = |word: &str| {
        let converts = word.starts_with("cvt")
            && ["2si", "2dq", "2pi", "2usi", "2udq", "2qq", "2uqq"].iter().any(|end| word.contains(end));
        converts || starts_with_any(word, "fpclass movmsk cmp comi ucomi vcomi vtest testp")
    };
    name.split('.').any(is_step)
}

fn is_integral(ty: Type) -> bool {
    match ty.is_struct() {
        true => (0..ty.field_count()).all(|index| is_integral(ty.field(index))),
        false => ty.is_void() || ty.scalar().is_integer(),
    }
}
