//! Says what a call of libdevice or of an NVVM intrinsic is.

use super::{operation, without_rule};
use crate::binding::{TypeKind, Value};
use crate::calls::Callee;
use crate::effects::math::row;
use crate::languages::gpu::{FAST, LIBDEVICE};
use enzyme_cc_ad::ir::external::{Behaviour, Opacity};
use enzyme_cc_ad::ir::{Cast, Op, Pattern};

const PATTERNS: [(&str, Pattern); 4] =
    [("idx", Pattern::Index), ("up", Pattern::Up), ("down", Pattern::Down), ("bfly", Pattern::Butterfly)];

fn pattern_named(name: &str) -> Option<Pattern> {
    PATTERNS.iter().find(|row| row.0 == name).map(|row| row.1)
}

pub fn name_of(pattern: Pattern) -> &'static str {
    PATTERNS[pattern as usize].0
}

/// libdevice's bodies are polynomials on the bits of floats, which must not be differentiated.
pub fn classify_libdevice(call: Value, symbol: &str) -> Option<Callee> {
    let name = symbol.strip_prefix(FAST).or_else(|| symbol.strip_prefix(LIBDEVICE))?.split('.').next()?;
    let is_float = |value: Value| value.ty().is_float();
    let plain =
        name.strip_suffix('f').filter(|_| call.ty().kind() == TypeKind::LLVMFloatTypeKind).unwrap_or(name);
    let rounded = || operation(call, plain.split('_').next()?.strip_prefix(['f', 'd'])?);
    if let Some(math) = row(call, plain).or_else(rounded) {
        return Some(Callee::Math(math));
    }
    if call.arguments().any(|argument| argument.ty().is_pointer()) {
        return Some(Callee::External(Behaviour::Unknown {
            reads: true,
            writes: true,
            why: Opacity::Instruction,
        }));
    }
    if name.contains("_as_") {
        return Some(Callee::Op(Op::Cast(Cast::Bits), 1));
    }
    if ["hiint", "loint", "half"].iter().any(|part| name.contains(part)) {
        return Some(without_rule());
    }
    let (returns_float, takes_float) = (is_float(call), call.arguments().any(is_float));
    Some(match (returns_float, takes_float) {
        (true, true) if name.starts_with("double2float") => Callee::Op(Op::Cast(Cast::Float), 1),
        (true, true) => without_rule(),
        (true, false) => Callee::Op(Op::Cast(Cast::IntToFloat), 1),
        (false, true) => Callee::Op(Op::Cast(Cast::FloatToInt), 1),
        (false, false) => Callee::External(Behaviour::Arithmetic),
    })
}

/// `name` follows `llvm.nvvm.`.
pub fn classify_intrinsic(call: Value, name: &str) -> Option<Callee> {
    let barrier = |of_warp| Callee::External(Behaviour::Barrier { of_warp });
    let words: Vec<&str> = name.split('.').collect();
    Some(match words[..] {
        ["shfl", "sync", pattern, "f32" | "i32"] => Callee::Op(Op::Exchange(pattern_named(pattern)?), 4),
        ["bar", "warp", "sync"] => barrier(true),
        ["barrier", "cta", "sync" | "red", .., "all"] if call.operand(0).as_int() == Some(0) => {
            barrier(false)
        }
        ["bar" | "barrier" | "mbarrier" | "membar" | "fence", ..] => {
            Callee::External(Behaviour::Unknown { reads: false, writes: false, why: Opacity::Fence })
        }
        ["activemask" | "vote" | "match" | "redux" | "nanosleep", ..]
        | ["read", "ptx", "sreg", "clock" | "clock64"] => without_rule(),
        ["f2i" | "f2ui" | "f2ll" | "f2ull" | "d2i" | "d2ui" | "d2ll" | "d2ull", rounding, ..]
            if rounding.starts_with('r') =>
        {
            Callee::Op(Op::Cast(Cast::FloatToInt), 1)
        }
        _ if words.iter().any(|word| matches!(*word, "sat" | "relu" | "xorsign")) => return None,
        _ => Callee::Math(row(call, words[0]).or_else(|| operation(call, words[0]))?),
    })
}
