//! Says what a call of AMD's device libraries, or of an intrinsic of its GPUs, is.

use super::{operation, without_rule};
use crate::binding::{Type, TypeKind, Value};
use crate::calls::{Callee, unknown};
use crate::effects::math::row;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity};
use enzyme_cc_ad::ir::{Cast, Op};
use enzyme_cc_ad::rules::Math;

/// How the names of the mathematical functions start.
pub const OCML: &str = "__ocml_";

/// The rows of the rule table that have other names in the library.
const NAMES: [(&str, Math); 9] = [
    ("pown", Math::powi),
    ("len3", Math::norm3d),
    ("rlen3", Math::rnorm3d),
    ("len4", Math::norm4d),
    ("rlen4", Math::rnorm4d),
    ("ncdf", Math::normcdf),
    ("ncdfinv", Math::normcdfinv),
    ("i0", Math::cyl_bessel_i0),
    ("i1", Math::cyl_bessel_i1),
];

/// The library's function for a `float` or a `double`.
pub fn symbol_of(math: Math, ty: Type) -> String {
    let name = NAMES.iter().find(|row| row.1 == math).map_or(math.rule().name, |row| row.0);
    format!("{OCML}{name}_f{}", if ty.kind() == TypeKind::LLVMFloatTypeKind { 32 } else { 64 })
}

pub fn classify(call: Value, symbol: &str) -> Option<Callee> {
    if symbol.starts_with("__ockl_wgred_") {
        return Some(Callee::External(Behaviour::Barrier { of_warp: false }));
    }
    let of_library = symbol.strip_prefix(OCML).map(|name| classify_function(call, name));
    of_library.or_else(|| symbol.strip_prefix("llvm.amdgcn.").map(|name| classify_intrinsic(call, name)))
}

/// The bodies are polynomials on the bits of floats, which must not be differentiated.
fn classify_function(call: Value, name: &str) -> Callee {
    let name = name.trim_start_matches("native_").split('_').next().unwrap_or_default();
    let known = NAMES.iter().find(|row| row.0 == name).map_or(name, |row| row.1.rule().name);
    match row(call, known).or_else(|| operation(call, name)) {
        Some(math) => Callee::Math(math),
        None if call.arguments().any(|it| it.ty().is_pointer()) => {
            Callee::External(unknown(call, Opacity::Instruction))
        }
        None if call.ty().is_integer() => Callee::Op(Op::Cast(Cast::FloatToInt), 1),
        None => without_rule(),
    }
}

/// Even one that touches no memory may differ between lanes, so none counts as arithmetic.
fn classify_intrinsic(call: Value, name: &str) -> Callee {
    let words: Vec<&str> = name.split('.').collect();
    let math = match words[0] {
        "log" => row(call, "log2"),
        "exp2" => row(call, "exp2"),
        name => operation(call, name).filter(|_| words.len() == 2),
    };
    match (math, &words[..]) {
        (Some(math), _) => Callee::Math(math),
        (_, ["s" | "wave", "barrier", ..]) => Callee::External(unknown(call, Opacity::Fence)),
        _ => Callee::External(unknown(call, Opacity::Instruction)),
    }
}
