//! What LLVM's C interface lacks. Each function is described in `shim/`.
//!
//! Decisions belong in Rust, since that C++ takes long to compile.

use llvm_sys::prelude::*;
use std::ffi::{c_char, c_void};

pub type Pass = unsafe extern "C" fn(LLVMModuleRef);
pub type Written = unsafe extern "C" fn(*mut c_void, *const u8, usize);
pub type FoundLoop = unsafe extern "C" fn(*mut c_void, LLVMBasicBlockRef, LLVMBasicBlockRef, LLVMValueRef);

unsafe extern "C" {
    pub fn ecc_register(builder: *mut c_void, run: Pass, skip_optimisations: *const bool);
    pub fn ecc_stop_host(message: *const c_char) -> !;
    pub fn ecc_generate_unoptimised_code(machine: *mut c_void);
    pub fn ecc_forget_positions(module: LLVMModuleRef);
    pub fn ecc_passes_new(strict_aliasing: bool) -> *mut c_void;
    pub fn ecc_passes_free(passes: *mut c_void);
    pub fn ecc_forget_analyses(passes: *mut c_void, function: LLVMValueRef);
    pub fn ecc_run_passes(passes: *mut c_void, function: LLVMValueRef, pipeline: *const c_char);
    pub fn ecc_mark_short_loops(
        passes: *mut c_void,
        function: LLVMValueRef,
        only_over_variables: bool,
    ) -> bool;
    pub fn ecc_expose_inductions(passes: *mut c_void, function: LLVMValueRef);
    pub fn ecc_count_loops(passes: *mut c_void, function: LLVMValueRef, state: *mut c_void, found: FoundLoop);
    pub fn ecc_range(passes: *mut c_void, function: LLVMValueRef, integer: LLVMValueRef, out: *mut i64);
    pub fn ecc_most_runs(passes: *mut c_void, instruction: LLVMValueRef) -> u64;
    pub fn ecc_is_in_innermost_loop(passes: *mut c_void, instruction: LLVMValueRef) -> bool;
    pub fn ecc_link_library(module: LLVMModuleRef, bitcode: *const u8, size: usize) -> bool;
    pub fn ecc_import(module: LLVMModuleRef, bitcode: *const u8, size: usize, name: *const c_char) -> bool;
    pub fn ecc_flag(module: LLVMModuleRef, name: *const c_char) -> u64;
    pub fn ecc_is_amd(module: LLVMModuleRef) -> bool;
    pub fn ecc_use_flat_memory(module: LLVMModuleRef);
    pub fn ecc_use_own_memory(module: LLVMModuleRef);
    pub fn ecc_is_device(module: LLVMModuleRef) -> bool;
    pub fn ecc_clone_function(function: LLVMValueRef) -> LLVMValueRef;
    pub fn ecc_replace_dots(function: LLVMValueRef) -> LLVMValueRef;
    pub fn ecc_inline(call: LLVMValueRef) -> bool;
    pub fn ecc_without_unwinding(call: LLVMValueRef) -> LLVMValueRef;
    pub fn ecc_promote_call(call: LLVMValueRef, callee: LLVMValueRef);
    pub fn ecc_set_callee(call: LLVMValueRef, callee: LLVMValueRef);
    pub fn ecc_expose_unwinding(function: LLVMValueRef);
    pub fn ecc_expand_constants(function: LLVMValueRef);
    pub fn ecc_expand_computed_gotos(function: LLVMValueRef);
    pub fn ecc_cut_long_blocks(function: LLVMValueRef, longest: u32);
    pub fn ecc_outermost_headers(function: LLVMValueRef, headers: *mut LLVMBasicBlockRef);
    pub fn ecc_split_before(instruction: LLVMValueRef) -> LLVMBasicBlockRef;
    pub fn ecc_remove_unreachable_blocks(function: LLVMValueRef);
    pub fn ecc_call_instead(
        call: LLVMValueRef,
        condition: LLVMValueRef,
        callee: LLVMValueRef,
        last: LLVMValueRef,
    );
    pub fn ecc_continuation(call: LLVMValueRef) -> LLVMValueRef;
    pub fn ecc_binds_locally(global: LLVMValueRef) -> bool;
    pub fn ecc_keep(module: LLVMModuleRef, globals: *mut LLVMValueRef, count: u32);
    pub fn ecc_add_local_alias(global: LLVMValueRef, name: *const c_char) -> LLVMValueRef;
    pub fn ecc_replace_address(global: LLVMValueRef, other: LLVMValueRef);
    pub fn ecc_expose_uses(global: LLVMValueRef);
    pub fn ecc_extract(
        whole: LLVMModuleRef,
        globals: *mut LLVMValueRef,
        count: u32,
        owned: u32,
    ) -> LLVMModuleRef;
    pub fn ecc_take_block(function: LLVMValueRef, block: LLVMBasicBlockRef);
    pub fn ecc_delete_body(function: LLVMValueRef);
    pub fn ecc_drop_dead_constant_users(constant: LLVMValueRef);
    pub fn ecc_may_read(instruction: LLVMValueRef) -> bool;
    pub fn ecc_may_write(instruction: LLVMValueRef) -> bool;
    pub fn ecc_has_side_effects(instruction: LLVMValueRef) -> bool;
    pub fn ecc_is_interposable(global: LLVMValueRef) -> bool;
    pub fn ecc_link_runtime(module: LLVMModuleRef, bitcode: *const u8, size: usize) -> bool;
    pub fn ecc_write_bitcode(module: LLVMModuleRef, state: *mut c_void, written: Written);
    pub fn ecc_read_bitcode(
        context: LLVMContextRef,
        bitcode: *const u8,
        size: usize,
        index: u32,
        only_globals: bool,
    ) -> LLVMModuleRef;
    pub fn ecc_embed(module: LLVMModuleRef, bytes: *const u8, size: usize, section: *const c_char);
    pub fn ecc_is_native(module: LLVMModuleRef) -> bool;
    pub fn ecc_forget_object(module: LLVMModuleRef);
    pub fn ecc_merger_new(module: LLVMModuleRef) -> *mut c_void;
    pub fn ecc_merge(merger: *mut c_void, guest: LLVMModuleRef) -> bool;
    pub fn ecc_merger_finish(merger: *mut c_void);
    pub fn ecc_make_declaration(global: LLVMValueRef) -> LLVMValueRef;
    pub fn ecc_describe(function: LLVMValueRef, near: LLVMMetadataRef);
    pub fn ecc_relocate(function: LLVMValueRef, location: LLVMMetadataRef) -> LLVMMetadataRef;
    pub fn ecc_function_at(location: LLVMMetadataRef, size: *mut usize) -> *const c_char;
    pub fn ecc_symbol_at(location: LLVMMetadataRef, size: *mut usize) -> *const c_char;
    pub fn ecc_debug_base(ty: LLVMMetadataRef) -> LLVMMetadataRef;
    pub fn ecc_debug_encoding(ty: LLVMMetadataRef) -> u32;
    pub fn ecc_debug_described_rank(ty: LLVMMetadataRef) -> u32;
    pub fn ecc_debug_parameter_name(function: LLVMValueRef, number: u32) -> *mut std::ffi::c_char;
    pub fn ecc_debug_part(node: LLVMMetadataRef, index: u32) -> LLVMMetadataRef;
    pub fn ecc_global_metadata(global: LLVMValueRef, kind: u32) -> LLVMValueRef;
    pub fn ecc_demangle(symbol: *const c_char) -> *mut c_char;
    pub fn ecc_error(function: LLVMValueRef, location: LLVMMetadataRef, message: *const c_char);
    pub fn ecc_fail(module: LLVMModuleRef, message: *const c_char);
    pub fn ecc_warning(function: LLVMValueRef, location: LLVMMetadataRef, message: *const c_char);
    pub fn ecc_wants_remarks(module: LLVMModuleRef) -> bool;
    pub fn ecc_remark(function: LLVMValueRef, location: LLVMMetadataRef, message: *const c_char);
}
