//! The entry point that LLVM looks for in a pass plugin.

#![allow(unsafe_code, reason = "the host calls these with its own C++ objects")]

use enzyme_cc_llvm::Settings;
use std::ffi::{c_char, c_void};

/// `llvm::PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(builder: *mut c_void),
    before_code_generation: unsafe extern "C" fn(*mut c_void, machine: *mut c_void, i32, *mut c_void) -> bool,
}

#[unsafe(no_mangle)]
#[allow(non_snake_case, reason = "LLVM chooses the name")]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    let version = concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast();
    PluginInfo { api_version: 2, name: c"enzyme-cc".as_ptr(), version, register, before_code_generation }
}

unsafe extern "C" fn register(builder: *mut c_void) {
    // SAFETY: LLVM passes its pass builder.
    unsafe {
        enzyme_cc_llvm::register_pass(
            builder,
            crate::guard::differentiate,
            Settings::from_environment().file.unoptimised,
        )
    }
}

/// Returns false, so that the host goes on to generate the code itself.
unsafe extern "C" fn before_code_generation(
    module: *mut c_void,
    machine: *mut c_void,
    _: i32,
    _: *mut c_void,
) -> bool {
    // SAFETY: LLVM lends the module, and the target machine that it is about to use.
    let module = unsafe {
        enzyme_cc_llvm::generate_unoptimised_code(machine);
        std::mem::ManuallyDrop::new(inkwell::module::Module::new(module.cast()))
    };
    if let Err(problem) = enzyme_cc_llvm::keep_device_code(&module, &Settings::from_environment()) {
        enzyme_cc_llvm::stop_host(&problem);
    }
    false
}
