//! Modules that are read from bitcode, merged, and written again.

use crate::{FromC, Module, Value, array, c_string, forward, shim};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMContextRef;
use llvm_sys::transforms::pass_builder::*;
use std::ffi::c_void;

/// Owns the modules that are read into it.
pub struct Context(LLVMContextRef);

impl Default for Context {
    fn default() -> Context {
        Context::new()
    }
}

// SAFETY, throughout: bytes are as long as their counts say, and LLVM copies them.
impl Context {
    pub fn new() -> Context {
        Context(unsafe { LLVMContextCreate() })
    }

    pub fn read(&self, bitcode: &[u8]) -> Option<Module> {
        FromC::from_c(unsafe { shim::ecc_read_bitcode(self.0, bitcode.as_ptr(), bitcode.len(), 0, false) })
    }

    /// Their functions know whether they have bodies, but not what those are. ThinLTO may put two into one file.
    pub fn read_globals(&self, bitcode: &[u8]) -> impl Iterator<Item = Module> {
        (0..).map_while(|index| {
            FromC::from_c(unsafe {
                shim::ecc_read_bitcode(self.0, bitcode.as_ptr(), bitcode.len(), index, true)
            })
        })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        unsafe { LLVMContextDispose(self.0) }
    }
}

/// Moves other modules into one. Their unions are only sure to be known as such once it is dropped.
pub struct Merger(*mut c_void);

impl Merger {
    pub fn new(module: Module) -> Merger {
        Merger(unsafe { shim::ecc_merger_new(module.0) })
    }

    /// Returns whether the guest fits. It is gone afterwards, and so is each declaration that it defines.
    pub fn merge(&self, guest: Module) -> bool {
        unsafe { shim::ecc_merge(self.0, guest.0) }
    }
}

impl Drop for Merger {
    fn drop(&mut self) {
        unsafe { shim::ecc_merger_finish(self.0) }
    }
}

impl Module {
    forward! {
        /// Its objects are ELF files for the architecture that we run on.
        fn is_native() -> bool = shim::ecc_is_native;
        /// Drops what describes the module's own object, and must not appear in a second one.
        fn forget_object() = shim::ecc_forget_object;
        fn forget_debug_information() -> bool = llvm_sys::debuginfo::LLVMStripModuleDebugInfo;
    }

    pub fn to_bitcode(self) -> Vec<u8> {
        unsafe extern "C" fn written(state: *mut c_void, start: *const u8, size: usize) {
            unsafe { (*state.cast::<Vec<u8>>()).extend(std::slice::from_raw_parts(start, size)) }
        }
        let mut bitcode = Vec::new();
        unsafe { shim::ecc_write_bitcode(self.0, (&raw mut bitcode).cast(), written) };
        bitcode
    }

    /// A module that defines the first globals, has copies of the second, and declares what else those name.
    pub fn part_to_bitcode(self, owned: &[Value], copied: &[Value]) -> Vec<u8> {
        let all = [owned, copied].concat();
        let (globals, count) = array(&all);
        let part = Module(unsafe { shim::ecc_extract(self.0, globals, count, owned.len() as u32) });
        let bitcode = part.to_bitcode();
        unsafe { LLVMDisposeModule(part.0) };
        bitcode
    }

    /// Returns whether the bitcode has a body for the function.
    pub fn import(self, bitcode: &[u8], function: &str) -> bool {
        unsafe { shim::ecc_import(self.0, bitcode.as_ptr(), bitcode.len(), c_string(function).as_ptr()) }
    }

    pub fn embed(self, bytes: &[u8], section: &str) {
        unsafe { shim::ecc_embed(self.0, bytes.as_ptr(), bytes.len(), c_string(section).as_ptr()) }
    }

    /// Removes the globals that nothing uses and that no other file needs.
    pub fn remove_unused(self) {
        unsafe {
            let options = LLVMCreatePassBuilderOptions();
            let error = LLVMRunPasses(self.0, c"globaldce".as_ptr(), std::ptr::null_mut(), options);
            assert!(error.is_null(), "LLVM has the pass");
            LLVMDisposePassBuilderOptions(options);
        }
    }
}
