//! Restores the user's optimisation level and debug information.
//!
//! The driver has the front end emit source positions and type metadata for the engine, whatever the user asked for. Once
//! the derivatives are made, those go again, and so do the calls that only the engine reads.

use crate::binding::{Builder, Linkage, Module, Opcode, Value};
use crate::inspect::annotations::erase_statements;
use enzyme_cc_protocol::FileSettings;

pub fn restore(module: Module, settings: &FileSettings) {
    erase_statements(module);
    if settings.positions_are_ours {
        // rustc has no positions without debug information.
        if module.functions().any(crate::languages::rust::is_rust) {
            module.forget_debug_information();
        }
        module.forget_positions();
    }
    if settings.unoptimised {
        drop_borrowed_bodies(module);
        for function in module.functions().filter(|function| !function.is_declaration()) {
            if !["alwaysinline", "minsize"].iter().any(|name| function.attributes().has(name)) {
                leave_unoptimised(module, function);
            }
        }
    }
    // At `-O0` nothing reads them.
    if settings.types_are_hints && !settings.unoptimised {
        let kinds = ["tbaa", "tbaa.struct"].map(|name| module.metadata_kind(name));
        for instruction in module.functions().flat_map(|function| function.instructions()) {
            kinds.iter().for_each(|&kind| instruction.set_metadata(kind, None));
        }
    }
}

pub fn leave_unoptimised(module: Module, function: Value) {
    function.attributes().remove(&["optsize", "minsize", "optdebug", "inlinehint", "alwaysinline"]);
    function.attributes().add(&["optnone", "noinline"]);
    // Where a float's bits become an address, LLVM 22's fast selector uses the float's own register for it.
    let makes_word = |it: &Value| it.is(Opcode::LLVMBitCast) && it.ty() == module.int(64);
    for bits in function.instructions().filter(makes_word).collect::<Vec<_>>() {
        let frozen = Builder::before(module, bits.next().expect("it ends no block")).freeze(bits);
        bits.replace_with(frozen);
        frozen.set_operand(0, bits);
    }
}

/// Above `-O0`, clang shows bodies that live in other objects, and emits what those call.
fn drop_borrowed_bodies(module: Module) {
    let is_borrowed = |global: &Value| global.linkage() == Linkage::LLVMAvailableExternallyLinkage;
    let mut suspects = Vec::new();
    for function in module
        .functions()
        .filter(|function| is_borrowed(function) && !function.attributes().has("alwaysinline"))
    {
        suspects.extend(function.calls().into_iter().filter_map(|call| call.called_function()));
        function.delete_body();
    }
    for variable in module.variables().filter(is_borrowed) {
        variable.set_initializer(None);
        variable.set_linkage(Linkage::LLVMExternalLinkage);
    }
    let mut dropped = rustc_hash::FxHashSet::default();
    while let Some(function) = suspects.pop() {
        if !dropped.contains(&function)
            && function.linkage() == Linkage::LLVMLinkOnceODRLinkage
            && !function.is_used()
        {
            suspects.extend(function.calls().into_iter().filter_map(|call| call.called_function()));
            dropped.insert(function);
            function.delete();
        }
    }
}
