//! Eigen's aligned allocator, which it uses for vectors wider than `malloc` aligns.
//!
//! It keeps a header before each block. Seen as ordinary code, every matrix would hold both floats and an address, and so
//! need tags. So its functions count as an allocator and a deallocator.

use crate::binding::{Module, Value};
use enzyme_cc_ad::ir::external::{Behaviour, Release};

pub const ALLOCATE: &str = "_ZN5Eigen8internal23handmade_aligned_mallocEmm";
pub const FREE: &str = "_ZN5Eigen8internal21handmade_aligned_freeEPv";
/// The second takes the alignment, as after Eigen 3.4.
pub const REALLOCATE: [&str; 2] = [
    "_ZN5Eigen8internal24handmade_aligned_reallocEPvmm",
    "_ZN5Eigen8internal24handmade_aligned_reallocEPvmmm",
];
/// Before Eigen 3.4, it does not say how it aligns.
const OLD_ALLOCATE: &str = "_ZN5Eigen8internal23handmade_aligned_mallocEm";

/// Whether all the functions that touch a header are those above. Otherwise none of them counts as an allocator.
pub fn is_known(module: Module) -> bool {
    let has = |name: &str| module.function(name).is_some();
    !has(OLD_ALLOCATE) && (has(FREE) || !REALLOCATE.into_iter().any(has))
}

pub fn behaviour_of(function: Value) -> Option<Behaviour> {
    let behaviour = match &*function.name() {
        ALLOCATE => Behaviour::Allocate { size: vec![0], align: Some(1), zeroed: false },
        FREE => Behaviour::Free(Release::Now),
        _ => return None,
    };
    is_known(function.module()).then_some(behaviour)
}
