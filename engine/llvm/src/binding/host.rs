//! Hooks into a host's pass builder and code generator.

use super::shim;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

type Pass = fn(&inkwell::module::Module);

static PASS: OnceLock<Pass> = OnceLock::new();

unsafe extern "C" fn run_pass(module: llvm_sys::prelude::LLVMModuleRef) {
    // SAFETY: the host lends the module for the length of the pass, and it is not dropped here.
    let module = ManuallyDrop::new(unsafe { inkwell::module::Module::new(module) });
    PASS.get().inspect(|pass| pass(&module));
}

/// Runs `pass` at the start of the host's pipeline, and offers it to `opt` under the name `enzyme`.
///
/// # Safety
/// `builder` is an `llvm::PassBuilder`.
pub unsafe fn register_pass(builder: *mut c_void, pass: Pass, skip_optimisations: bool) {
    PASS.get_or_init(|| pass);
    unsafe { shim::ecc_register(builder, run_pass, skip_optimisations) }
}

/// # Safety
/// `machine` is an `llvm::TargetMachine` that has not started to generate code.
pub unsafe fn generate_unoptimised_code(machine: *mut c_void) {
    unsafe { shim::ecc_generate_unoptimised_code(machine) }
}

/// Has the host print the message, remove its unfinished outputs, and exit with a failure.
pub fn stop_host(message: &str) -> ! {
    // SAFETY: the string outlives the call.
    unsafe { shim::ecc_stop_host(super::c_string(message).as_ptr()) }
}
