//! Finds the row of the rule table that a call stands for.

use crate::binding::{Type, TypeKind, Value};
use enzyme_cc_ad::rules::{Home, Math};

/// Other names of the rule table's rows.
const SYNONYMS: &[(&str, Math)] = &[
    ("maxnum", Math::fmax),
    ("minnum", Math::fmin),
    ("maximum", Math::fmaximum),
    ("minimum", Math::fminimum),
    ("maximumnum", Math::fmaximum_num),
    ("minimumnum", Math::fminimum_num),
    ("frem", Math::fmod),
    ("drem", Math::remainder),
    ("gamma", Math::lgamma),
    ("pow10", Math::exp10),
];

pub fn is_of_libm(symbol: &str) -> bool {
    let is_row = |name: &str| {
        Math::named(name).is_some_and(|math| math.home() == Home::Libm)
            || SYNONYMS.iter().any(|row| row.0 == name)
    };
    is_row(symbol) || symbol.strip_suffix(['f', 'l']).is_some_and(is_row)
}

/// The row of this name, if the call has its signature.
pub fn row(call: Value, name: &str) -> Option<Math> {
    let math = Math::named(name).or_else(|| SYNONYMS.iter().find(|row| row.0 == name).map(|row| row.1))?;
    let types: Vec<Type> =
        call.arguments().map(Value::ty).filter(|ty| ty.kind() != TypeKind::LLVMMetadataTypeKind).collect();
    let fits = |(&is_integer, &ty): (&bool, &Type)| {
        if is_integer { ty.scalar().is_integer() } else { ty == call.ty() }
    };
    let integers = math.rule().integers;
    (call.ty().scalar().is_float() && integers.len() == types.len() && integers.iter().zip(&types).all(fits))
        .then_some(math)
}

pub fn libm_function(call: Value, name: &str, is_ours: bool) -> Option<Math> {
    let suffixes: &[&str] = match call.ty().kind() {
        TypeKind::LLVMHalfTypeKind => &["f16"],
        TypeKind::LLVMFloatTypeKind => &["f", "f32"],
        TypeKind::LLVMDoubleTypeKind => &["", "f64", "f32x"],
        _ => &["l", "f64x", "f128"],
    };
    let math = suffixes.iter().find_map(|suffix| row(call, name.strip_suffix(suffix)?))?;
    (math.home() == if is_ours { Home::Runtime } else { Home::Libm }).then_some(math)
}
