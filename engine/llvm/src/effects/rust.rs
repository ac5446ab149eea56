//! The effects of the functions of Rust's standard library, by their paths. A method counts as of its type's module.

use super::is_listed;
use crate::binding::Value;
use enzyme_cc_ad::ir::external::{Behaviour, Release, Writes};

/// How the paths of the global allocator's functions start.
pub const ALLOCATOR: &str = "__rustc::__rust_";

/// The crates that neither keep state of their own nor call the system.
const PORTABLE_CRATES: &str = "core::* alloc::* hashbrown::*";

/// The functions through which no derivative flows.
const INACTIVE: &str =
    "enzyme_autodiff::inactive enzyme_autodiff::inactive::<* rustfft::enzyme::lasting_plan*";

/// It keeps track of threads, in memory of its own.
const OF_RAYON: &str = "rayon_core::enzyme::idle::";

/// They only read their arguments.
const READERS: &str = "
    std::io::stdio::_print* std::io::stdio::_eprint* std::sys::random::* std::time::* std::thread::current*
    std::panicking::panic_count::* std_detect::* std::thread::id::* std::thread::functions::* std::thread::scoped::*
    std::sys::sync::thread_parking::* std::sys::pal::unix::futex::* std::panicking::catch_unwind::cleanup";

/// They work on text, files and locks, and write only to their first argument or their result.
const WRITERS: &str = "
    core::fmt::write* core::fmt::Formatter* alloc::fmt::format* std::io::* std::fs::* std::env::* std::path::*
    core::num::dec2flt::* core::num::imp::dec2flt::* core::str::converts::from_utf8* std::sys::sync::mutex*
    std::sys::sync::rwlock* std::sys::thread_local::destructors* std::thread::thread::* std::thread::spawnhook::*";

/// The list has the form of those above.
pub fn is_path_listed(path: &str, list: &str) -> bool {
    is_listed(path.trim_start_matches('<'), list)
}

pub fn is_in_portable_crate(path: &str) -> bool {
    is_path_listed(path, PORTABLE_CRATES)
}

pub fn is_inactive(path: &str) -> bool {
    is_path_listed(path, INACTIVE)
}

/// Absent if a derivative must look at the function's body.
pub fn behaviour_of(function: Value, path: &str) -> Option<Behaviour> {
    let allocates = |zeroed| Behaviour::Allocate { size: vec![0], align: Some(1), zeroed };
    match path.strip_prefix(ALLOCATOR) {
        Some("alloc") => Some(allocates(false)),
        Some("alloc_zeroed") => Some(allocates(true)),
        Some("dealloc") => Some(Behaviour::Free(Release::Now)),
        _ => writes_of(function, path).map(Behaviour::Passive),
    }
}

fn writes_of(function: Value, path: &str) -> Option<Writes> {
    if is_inactive(path) {
        return Some(Writes::Anything);
    }
    if path.starts_with(OF_RAYON) {
        return Some(Writes::Nothing);
    }
    // Other panics may carry any value to a handler, and not just text.
    let is_failure = function.attributes().has("noreturn")
        && (is_in_portable_crate(path) || is_path_listed(path, "std::process::* std::thread::*"));
    let is_formatter = path.ends_with("::fmt") && path.contains("core::fmt::");
    if is_failure || is_formatter {
        return Some(Writes::Nothing);
    }
    // A generic function may call the user's code, so the lists only hold for those that come compiled.
    if !function.is_declaration() || !function.name().starts_with("_R") {
        return None;
    }
    let (is_reader, is_writer) = (is_path_listed(path, READERS), is_path_listed(path, WRITERS));
    if is_reader && function.result_in_memory().is_none() {
        Some(Writes::Nothing)
    } else if is_writer && function.parameter_count() > 0 {
        Some(Writes::Object(None))
    } else if is_reader || is_writer {
        Some(Writes::Anything)
    } else {
        None
    }
}

#[test]
fn paths_find_their_lists() {
    assert!(is_path_listed("<std::time::Instant>::now", READERS));
    assert!(is_path_listed("std::fs::read", WRITERS));
    assert!(is_inactive("enzyme_autodiff::inactive::<f64>"));
    assert!(!is_inactive("enzyme_autodiff::inactive_count"));
}
