//! Expands a reallocation by Eigen's aligned allocator into an allocation, a copy and a deallocation, which
//! `effects/eigen.rs` describes.

use super::new_body;
use crate::binding::IntPredicate::LLVMIntULT;
use crate::binding::{Module, Value};
use crate::effects::eigen::{ALLOCATE, FREE, REALLOCATE, is_known};

/// `copy` is a copy of `original`.
pub(super) fn rewrite(module: Module, original: Value, copy: Value) {
    if !REALLOCATE.contains(&&*original.name()) || !is_known(module) {
        return;
    }
    let allocation = original.calls().into_iter().find(|call| call.callee().name() == ALLOCATE);
    let allocation = allocation.expect("without an old block, it allocates");
    let alignment = copy.parameters().nth(3).unwrap_or(allocation.operand(1));
    let [old, size, old_size] = [0, 1, 2].map(|index| copy.parameter(index));

    let builder = new_body(module, copy);
    let new = builder.call(allocation.callee(), &[size, alignment]);
    let kept = builder.select(builder.compare_ints(LLVMIntULT, size, old_size), size, old_size);
    builder.copy(new, 1, old, 1, kept);
    builder.call(module.function(FREE).expect("it is known"), &[old]);
    builder.ret(Some(new));
}
