//! How the functions of Rust's libraries are treated, by their paths. Their effects on memory are in `effects/rust.rs`.

use super::allocator;
use crate::binding::Value;
use crate::effects::rust::{self as effects, is_in_portable_crate, is_path_listed};
use crate::inspect::names::rust::demangle;
use enzyme_cc_ad::ir::external::{Behaviour, Release};

/// They treat memory of any type alike. The memory graph tells their callers' types apart only if they are inlined.
const TYPE_ERASERS: &str = "
    alloc::raw_vec::* alloc::alloc::* alloc::boxed::box_new_uninit* core::ptr::swap* core::ptr::copy*
    core::intrinsics::* core::mem::* core::slice::copy_from_slice_impl* hashbrown::raw::RawTableInner*
    hashbrown::raw::alloc::* core::sync::atomic::* private_gemm_x86::gemm";

/// Whether it is the crate's function through which no derivative flows.
pub fn is_inactive(function: Value) -> bool {
    demangle(&function.name()).is_some_and(|path| effects::is_inactive(&path))
}

/// Absent unless the function's body is of no concern to a derivative.
pub fn behaviour_of(function: Value) -> Option<Behaviour> {
    let symbol = function.name();
    if symbol == allocator::FREE {
        return Some(Behaviour::Free(Release::Now));
    }
    let path = demangle(&symbol)?;
    effects::behaviour_of(function, &path)
}

/// Whether a link can spare itself the search for its body.
pub fn is_known(function: Value) -> bool {
    let is_check = || demangle(&function.name()).is_some_and(|path| is_mere_check(&path));
    behaviour_of(function).is_some() || allocator::is_replaced(&function.name()) || is_check()
}

/// Whether a link may copy the function out of the standard library's bitcode.
pub fn can_be_copied(symbol: &str) -> bool {
    demangle(symbol).is_some_and(|path| is_in_portable_crate(&path) || path.contains(" as core::"))
}

/// It does nothing in a program without undefined behaviour.
pub fn is_mere_check(path: &str) -> bool {
    path.starts_with("__rustc::__rust_no_alloc_shim_is_unstable")
        || (is_in_portable_crate(path) && path.ends_with("::precondition_check"))
}

pub fn erases_types(path: &str) -> bool {
    is_path_listed(path, TYPE_ERASERS)
}

/// The function of the crate `enzyme-autodiff` that stands for one of the standard library's.
pub fn substitute(function: Value) -> Option<&'static str> {
    let symbol = Some(function.name()).filter(|it| it.contains("4unix") && function.is_declaration())?;
    match (demangle(&symbol)?.strip_prefix("<std::sys::thread::unix::Thread>::")?, function.parameter_count())
    {
        ("new", 2) => Some("__enzyme_start_rust_thread"),
        ("join", 1) => Some("__enzyme_join_rust_thread"),
        _ => None,
    }
}

/// It drops the handle of a thread that has not been joined.
pub fn detaches_thread(path: &str) -> bool {
    path == "<std::sys::thread::unix::Thread as core::ops::drop::Drop>::drop"
}

pub fn is_scope_of_threads(path: &str) -> bool {
    is_path_listed(path, "std::thread::scoped::scope std::thread::scoped::scope::<*>")
}
