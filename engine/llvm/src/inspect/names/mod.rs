//! Symbols as their sources spell them.

pub mod fortran;
pub mod rust;
pub mod templates;

use crate::binding::{Location, demangle_cxx};

/// Leaves out the suffix that makes a private symbol unique.
pub fn demangle(symbol: &str) -> String {
    rust::demangle(symbol).unwrap_or_else(|| {
        let symbol = symbol.split('.').next().filter(|_| !symbol.starts_with("llvm.")).unwrap_or(symbol);
        fortran::demangle(symbol).unwrap_or_else(|| demangle_cxx(symbol))
    })
}

pub fn function_at(location: Location) -> String {
    let [name, symbol] = location.function();
    rust::demangle(&symbol).or_else(|| fortran::demangle(&name)).unwrap_or_else(|| name.into())
}

/// Turns `double ns::f<int>(int)` into `ns::f`.
pub fn bare_name(signature: &str) -> String {
    let mut depth = 0;
    let outside_brackets = |&letter: &char| {
        let was_outside = depth == 0;
        depth += i32::from(matches!(letter, '<' | '[')) - i32::from(matches!(letter, '>' | ']'));
        was_outside && depth == 0
    };
    let name: String =
        signature.chars().filter(outside_brackets).take_while(|&letter| letter != '(').collect();
    name.rsplit(' ').next().unwrap_or_default().to_owned()
}

/// `starts` are separated by white space.
pub fn starts_with_any(name: &str, starts: &str) -> bool {
    starts.split_ascii_whitespace().any(|start| name.starts_with(start))
}
