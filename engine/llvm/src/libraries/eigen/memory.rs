//! Eigen's aligned allocator, which it uses for vectors wider than `malloc` aligns.
//!
//! It keeps a header before each block. Seen as ordinary code, every matrix would hold both floats and an address, and so
//! need tags. So its functions count as an allocator and a deallocator, and a reallocation is spelt out with those.

use super::rewrite;
use crate::binding::IntPredicate::LLVMIntULT;
use crate::binding::{Module, Value};
use enzyme_cc_ad::ir::external::{Behaviour, Release};

const ALLOCATE: &str = "_ZN5Eigen8internal23handmade_aligned_mallocEmm";
const FREE: &str = "_ZN5Eigen8internal21handmade_aligned_freeEPv";
/// The second takes the alignment, as after Eigen 3.4.
const REALLOCATE: [&str; 2] = [
    "_ZN5Eigen8internal24handmade_aligned_reallocEPvmm",
    "_ZN5Eigen8internal24handmade_aligned_reallocEPvmmm",
];
/// Before Eigen 3.4, it does not say how it aligns.
const OLD_ALLOCATE: &str = "_ZN5Eigen8internal23handmade_aligned_mallocEm";

/// Either all that touch a header are known, or none is.
fn is_known(module: Module) -> bool {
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

/// `draft` is a copy of `original`.
pub(super) fn restate(module: Module, original: Value, draft: Value) {
    if !REALLOCATE.contains(&&*original.name()) || !is_known(module) {
        return;
    }
    let allocation = original.calls().into_iter().find(|call| call.callee().name() == ALLOCATE);
    let allocation = allocation.expect("without an old block, it allocates");
    let alignment = draft.parameters().nth(3).unwrap_or(allocation.operand(1));
    let [old, size, old_size] = [0, 1, 2].map(|index| draft.parameter(index));

    let builder = rewrite(module, draft);
    let new = builder.call(allocation.callee(), &[size, alignment]);
    let kept = builder.select(builder.compare_ints(LLVMIntULT, size, old_size), size, old_size);
    builder.copy(new, 1, old, 1, kept);
    builder.call(module.function(FREE).expect("it is known"), &[old]);
    builder.ret(Some(new));
}
