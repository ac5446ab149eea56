//! Hooks into a host's pass builder and code generator.

use super::shim;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

type Pass = fn(&inkwell::module::Module);

static PASS: OnceLock<Pass> = OnceLock::new();
static SKIPS_OPTIMISATIONS: AtomicBool = AtomicBool::new(false);

unsafe extern "C" fn run_pass(module: llvm_sys::prelude::LLVMModuleRef) {
    // SAFETY: the host lends the module for the length of the pass, and it is not dropped here.
    let module = ManuallyDrop::new(unsafe { inkwell::module::Module::new(module) });
    if let Some(pass) = PASS.get() {
        pass(&module);
    }
}

/// Runs `pass` at the start of the host's pipeline, and offers it to `opt` under the name `enzyme`.
///
/// # Safety
/// `builder` is an `llvm::PassBuilder`.
pub unsafe fn register_pass(builder: *mut c_void, pass: Pass, skip_optimisations: bool) {
    PASS.get_or_init(|| pass);
    SKIPS_OPTIMISATIONS.store(skip_optimisations, Ordering::Relaxed);
    unsafe { shim::ecc_register(builder, run_pass, SKIPS_OPTIMISATIONS.as_ptr()) }
}

/// Only the module tells that it is device code, whose level may not be the host's.
pub fn allow_optimisations() {
    SKIPS_OPTIMISATIONS.store(false, Ordering::Relaxed);
}

/// Sets the code generator to `-O0`, if optimisations are skipped.
///
/// # Safety
/// `machine` is an `llvm::TargetMachine` that has not started to generate code.
pub unsafe fn generate_unoptimised_code(machine: *mut c_void) {
    if SKIPS_OPTIMISATIONS.load(Ordering::Relaxed) {
        unsafe { shim::ecc_generate_unoptimised_code(machine) }
    }
}

/// Has the host print the message, remove its unfinished outputs, and exit with a failure.
pub fn stop_host(message: &str) -> ! {
    // SAFETY: the string outlives the call.
    unsafe { shim::ecc_stop_host(super::c_string(message).as_ptr()) }
}
