//! What is known about the functions of Rust's libraries, by their paths.

use super::allocator;
use crate::binding::Value;
use crate::inspect::names::rust::demangle;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity, Release, Writes};

/// Those that neither keep state of their own nor call the system, so that their code can be copied.
const PORTABLE_CRATES: &str = "core:: alloc:: hashbrown::";

const INACTIVE: &str = "enzyme_autodiff::inactive";

/// They only read their arguments.
const READERS: &str = "
    std::io::stdio::_print std::io::stdio::_eprint std::sys::random:: std::time:: std::thread::current
    std::panicking::panic_count:: std_detect::";

/// They work on text, files and locks, and write only to their first argument or their result.
const WRITERS: &str = "
    core::fmt::write core::fmt::Formatter alloc::fmt::format std::io:: std::fs:: std::env:: std::path::
    core::num::dec2flt:: core::num::imp::dec2flt:: core::str::converts::from_utf8 std::sys::sync::mutex
    std::sys::sync::rwlock std::sys::thread_local::destructors";

/// They treat memory of any type alike. The memory graph tells their callers' types apart only if they are inlined.
const TYPE_ERASERS: &str = "
    alloc::raw_vec:: alloc::alloc:: alloc::boxed::box_new_uninit core::ptr::swap core::ptr::copy
    core::intrinsics:: core::mem:: core::slice::copy_from_slice_impl hashbrown::raw::RawTableInner
    hashbrown::raw::alloc::";

/// Each has a model in `engine/runtime/c/models`.
const MODELLED: [(&str, &str); 2] = [
    ("matrixmultiply::gemm::sgemm", "matrixmultiply_sgemm"),
    ("matrixmultiply::gemm::dgemm", "matrixmultiply_dgemm"),
];

pub fn model_of(symbol: &str) -> Option<&'static str> {
    let path = demangle(symbol)?;
    MODELLED.iter().find(|row| row.0 == path).map(|row| row.1)
}

/// A method counts as of its type's module.
fn starts(path: &str, prefixes: &str) -> bool {
    let path = path.trim_start_matches('<');
    prefixes.split_ascii_whitespace().any(|prefix| path.starts_with(prefix))
}

/// Whether it is the crate's function through which no derivative flows.
pub fn is_inactive(function: Value) -> bool {
    demangle(&function.name())
        .is_some_and(|path| path == INACTIVE || path.starts_with(&format!("{INACTIVE}::<")))
}

/// Absent unless the function's body is of no concern to a derivative.
pub fn behaviour_of(function: Value) -> Option<Behaviour> {
    let symbol = function.name();
    if symbol == allocator::FREE {
        return Some(Behaviour::Free(Release::Now));
    }
    let path = demangle(&symbol)?;
    if MODELLED.iter().any(|row| row.0 == path) {
        return Some(Behaviour::Unknown { reads: true, writes: true, why: Opacity::Mismatched });
    }
    // Other panics may carry any value to a handler, and not just text.
    let is_failure = function.attributes().has("noreturn")
        && (starts(&path, PORTABLE_CRATES) || starts(&path, "std::process:: std::thread::"));
    let is_formatter = path.ends_with("::fmt") && path.contains("core::fmt::");
    // A generic one may call the user's code.
    let is_compiled = function.is_declaration() && symbol.starts_with("_R");
    Some(Behaviour::Passive(match () {
        () if let Some(behaviour) = allocator::behaviour_of(&path) => return Some(behaviour),
        () if is_inactive(function) => Writes::Anything,
        () if is_failure
            || is_formatter
            || (is_compiled && starts(&path, READERS) && function.result_in_memory().is_none()) =>
        {
            Writes::Nothing
        }
        () if is_compiled && starts(&path, WRITERS) && function.parameter_count() > 0 => Writes::Object(None),
        () if is_compiled && (starts(&path, READERS) || starts(&path, WRITERS)) => Writes::Anything,
        () => return None,
    }))
}

/// Whether a link can spare itself the search for its body.
pub fn is_known(function: Value) -> bool {
    let is_check = || demangle(&function.name()).is_some_and(|path| is_mere_check(&path));
    behaviour_of(function).is_some() || allocator::is_restated(&function.name()) || is_check()
}

pub fn can_be_copied(symbol: &str) -> bool {
    demangle(symbol).is_some_and(|path| starts(&path, PORTABLE_CRATES) || path.contains(" as core::"))
}

/// It does nothing in a program without undefined behaviour.
pub fn is_mere_check(path: &str) -> bool {
    path.starts_with("__rustc::__rust_no_alloc_shim_is_unstable")
        || (starts(path, PORTABLE_CRATES) && path.ends_with("::precondition_check"))
}

pub fn erases_types(path: &str) -> bool {
    starts(path, TYPE_ERASERS)
}
