//! The passes and analyses that we run ourselves.

use crate::{Block, Value, c_string, shim};
use llvm_sys::prelude::*;
use std::ffi::c_void;

/// A pass manager of our own, so that neither the user's level nor the host's cached analyses matter.
pub struct PassManager(*mut c_void);

pub struct CountedLoop {
    pub preheader: Block,
    pub header: Block,
    pub repeats: Value,
}

// SAFETY, throughout: the shim's object lives until `drop`, and its analyses are forgotten before a
// function changes in any way but those that they are told of.
impl PassManager {
    pub fn new(strict_aliasing: bool) -> PassManager {
        PassManager(unsafe { shim::ecc_passes_new(strict_aliasing) })
    }

    pub fn run(&self, function: Value, pipeline: &str) {
        unsafe { shim::ecc_run_passes(self.0, function.0, c_string(pipeline).as_ptr()) }
    }

    /// Asks for short loops to be unrolled, or only those that index a local array. Returns whether there are any.
    pub fn mark_short_loops(&self, function: Value, only_over_variables: bool) -> bool {
        unsafe { shim::ecc_mark_short_loops(self.0, function.0, only_over_variables) }
    }

    /// Has each variable that moves by a constant step in a loop add that step to itself.
    pub fn expose_inductions(&self, function: Value) {
        unsafe { shim::ecc_expose_inductions(self.0, function.0) }
    }

    /// Emits the counts of loops into their preheaders. Call `forget` before the function changes.
    pub fn count_loops(&self, function: Value) -> Vec<CountedLoop> {
        unsafe extern "C" fn found(
            state: *mut c_void,
            preheader: LLVMBasicBlockRef,
            header: LLVMBasicBlockRef,
            count: LLVMValueRef,
        ) {
            let found =
                CountedLoop { preheader: Block(preheader), header: Block(header), repeats: Value(count) };
            unsafe { (*state.cast::<Vec<CountedLoop>>()).push(found) }
        }
        let mut loops = Vec::new();
        unsafe { shim::ecc_count_loops(self.0, function.0, (&raw mut loops).cast(), found) };
        loops
    }

    /// The least and the greatest value of an integer, and a number that it is a multiple of.
    pub fn range(&self, function: Value, integer: Value) -> [i64; 3] {
        let mut range = [0; 3];
        unsafe { shim::ecc_range(self.0, function.0, integer.0, range.as_mut_ptr()) };
        range
    }

    /// The greatest value of an integer, if it is never negative.
    pub fn greatest(&self, function: Value, integer: Value) -> Option<u64> {
        let [least, most, _] = self.range(function, integer);
        self.forget(function);
        (least >= 0).then_some(most as u64)
    }

    /// How often an instruction can run in one call of its function.
    pub fn most_runs(&self, instruction: Value) -> Option<u64> {
        Some(unsafe { shim::ecc_most_runs(self.0, instruction.0) }).filter(|&runs| runs > 0)
    }

    /// Call `forget` before the function changes.
    pub fn is_in_innermost_loop(&self, instruction: Value) -> bool {
        unsafe { shim::ecc_is_in_innermost_loop(self.0, instruction.0) }
    }

    pub fn forget(&self, function: Value) {
        unsafe { shim::ecc_forget_analyses(self.0, function.0) }
    }
}

impl Drop for PassManager {
    fn drop(&mut self) {
        unsafe { shim::ecc_passes_free(self.0) }
    }
}
