//! Eigen's kernels and decompositions, for real numbers.
//!
//! Its templates are known by their demangled names. One that does not look as it does in Eigen 3.4 is differentiated as
//! any other code.

mod householder;
mod kernels;
mod memory;
mod spectra;
mod storage;

use super::Routine;
use super::models::Needs;
use crate::binding::{Builder, Module, Value};
use crate::inspect::names::{bare_name, demangle};

/// A function of Eigen's.
struct Template {
    /// With all its arguments.
    name: String,
    bare: String,
}

impl Template {
    /// Absent unless the symbol holds one of the `words`, which spares demangling most functions.
    fn of(function: Value, words: &[&str]) -> Option<Template> {
        let symbol = function.name();
        let fits = symbol.starts_with("_ZN")
            && symbol.contains("5Eigen")
            && words.iter().any(|word| symbol.contains(word));
        let name = fits.then(|| demangle(&symbol))?;
        Some(Template { bare: bare_name(&name).strip_prefix("Eigen::")?.to_owned(), name })
    }

    fn called_by(call: Value, words: &[&str]) -> Option<Template> {
        Template::of(call.called_function()?, words)
    }
}

/// BLAS's letter for the type.
fn letter_of(scalar: &str) -> Option<char> {
    match scalar {
        "float" => Some('s'),
        "double" => Some('d'),
        _ => None,
    }
}

fn strided(letter: char, operation: &str) -> String {
    format!("{}{letter}blas_strided_{operation}", crate::runtime::PREFIX)
}

/// A routine of the precision that the function's rule needs.
pub(super) fn routine_for(function: Value) -> Option<Routine> {
    let letter = spectra::precision_of(function).or_else(|| kernels::precision_of(function))?;
    super::routine_named(&strided(letter, "product"))
}

pub(super) fn is_decomposition(function: Value) -> bool {
    spectra::precision_of(function).is_some()
}

/// `copy` is a copy of `original`.
pub fn rewrite(module: Module, original: Value, copy: Value, needs: Needs, is_in_qr: impl Fn() -> bool) {
    memory::rewrite(module, original, copy);
    kernels::rewrite(module, original, copy);
    spectra::rewrite(module, original, copy, needs);
    if Template::of(original, &["15makeHouseholderI"]).is_some() && is_in_qr() {
        householder::always_reflect(module, copy);
    }
}

/// Starts a new body for the function. The old one becomes unreachable.
fn new_body(module: Module, function: Value) -> Builder {
    let start = function.instructions().find_map(Value::location).filter(|it| it.inlined_at().is_none());
    let old = function.first_block().expect("it has a body");
    let builder = Builder::at_end(module, function.add_block());
    builder.block().move_before(old);
    builder.locate(start);
    builder
}
