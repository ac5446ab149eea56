//! Keeps derivatives on the program's own state, and at its own addresses.
//!
//! A private function that is only called, or a constant that is only read, may be copied. Any other
//! private global that a derivative uses must be exported by its file.

use super::units::{UnitId, is_inline, is_symbol};
use crate::annotations::ATTRIBUTES;
use crate::binding::{Linkage, Module, Opcode, Value};
use crate::inspect::trace::is_marker;
use enzyme_cc_link::Program;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// The unit of each private global, by the symbol under which that would export it.
pub type Privates = FxHashMap<String, UnitId>;

fn with_symbols(module: Module, id: &str) -> Vec<(Value, String)> {
    let is_own =
        |global: &Value| global.is_private() && !global.name().starts_with("llvm.") && !is_marker(*global);
    let numbered = module.globals().filter(is_own).enumerate();
    numbered.map(|(number, global)| (global, format!("{}.{id}.{number}", global.name()))).collect()
}

/// Renames the private globals, and returns their names. A variable that nothing writes becomes constant.
pub fn make_unique(module: Module, id: &str) -> Vec<String> {
    let rename = |(global, symbol): (Value, String)| {
        if is_never_written(global) {
            global.set_read_only(true);
        }
        global.set_name(&symbol);
        symbol
    };
    with_symbols(module, id).into_iter().map(rename).collect()
}

/// Gives hidden symbols to these private globals. If the module `is_pinned`, all else that has state or identity keeps
/// its form and a local symbol, by which a later link can find it in a shared library.
pub fn export(module: Module, id: &str, symbols: &BTreeSet<String>, is_pinned: bool) {
    let is_changeable = |global: Value| global.is_variable() && !global.is_read_only();
    let has_identity = |global: &Value| {
        is_symbol(global)
            && !global.is_declaration()
            && !is_marker(*global)
            && global.linkage() != Linkage::LLVMAvailableExternallyLinkage
            && (is_changeable(*global)
                || (global.is_function() && !is_inline(*global) && !can_be_copied(*global)))
    };
    let mut pinned: Vec<Value> = module.globals().filter(|_| is_pinned).filter(has_identity).collect();
    for (global, symbol) in with_symbols(module, id) {
        if symbols.contains(&symbol) {
            global.set_name(&symbol);
            global.hide(Linkage::LLVMExternalLinkage);
            pinned.extend(is_pinned.then_some(global));
        } else if is_pinned && !global.is_alias() && !can_be_copied(global) && !is_never_written(global) {
            pinned.extend([global, global.add_local_alias(&symbol)]);
        }
    }
    module.keep(&pinned);
}

fn is_never_written(global: Value) -> bool {
    global.is_variable() && is_only_read(global)
}

fn is_only_read(address: Value) -> bool {
    address.users().into_iter().all(|user| match user.opcode() {
        Some(Opcode::LLVMLoad) => !user.is_volatile(),
        Some(Opcode::LLVMGetElementPtr) => is_only_read(user),
        _ => user.called_function().map(Value::name).is_some_and(|callee| {
            callee.starts_with("llvm.instrprof")
                || (callee.starts_with("llvm.memcpy") && user.operand(0) != address)
        }),
    })
}

pub fn can_be_copied(global: Value) -> bool {
    let only_calls = |user: Value| user.is_call() && user.arguments().all(|argument| argument != global);
    global.drop_dead_constant_users();
    match global.is_variable() {
        true => global.is_read_only() && (global.has_insignificant_address() || is_only_read(global)),
        false => global.users().into_iter().all(only_calls),
    }
}

/// Exports at once all that a derivative could not copy, so that the module is never built again.
/// Its source's name must be unique in the program.
pub fn export_all(module: Module) {
    let id = xxhash_rust::xxh3::xxh3_64(module.source_name().as_bytes());
    for (global, symbol) in with_symbols(module, &format!("{id:016x}")) {
        if !can_be_copied(global) {
            global.set_name(&symbol);
            global.hide(Linkage::LLVMExternalLinkage);
        }
    }
}

/// Drops the lists of constructors and of globals to keep. Returns the symbols that the module defines.
pub fn forget_lists(module: Module) -> Vec<String> {
    let lists = module
        .variables()
        .filter(|list| list.linkage() == Linkage::LLVMAppendingLinkage && list.name() != ATTRIBUTES);
    lists.collect::<Vec<_>>().into_iter().for_each(Value::delete);
    let defined = module.globals().filter(|global| is_symbol(global) && !global.is_declaration());
    defined.map(|global| global.name().into_owned()).collect()
}

/// Turns what the program already has into references to it. Returns the private symbols among those.
pub fn leave_only_derivatives(
    module: Module,
    originals: &[String],
    privates: &Privates,
    program: &Program,
) -> Vec<String> {
    module.variable(ATTRIBUTES).into_iter().for_each(Value::delete);
    // An alias must go before the definition that it names.
    for global in originals.iter().rev().filter_map(|name| module.global(name)) {
        if is_inline(global) && !program.is_defined(&global.name()) {
            global.set_linkage(Linkage::LLVMLinkOnceODRLinkage);
        } else {
            global.make_declaration();
        }
    }
    module.remove_unused();
    let is_shared = |global: &Value| privates.contains_key(&*global.name()) && !can_be_copied(*global);
    let shared: Vec<Value> = module.globals().filter(is_shared).collect();
    let symbols = shared.iter().map(|global| global.name().into_owned()).collect();
    shared.into_iter().rev().for_each(|global| global.make_declaration().hide(Linkage::LLVMExternalLinkage));
    module.remove_unused();
    for symbol in program.wrapped() {
        module.global(symbol).into_iter().for_each(|real| real.set_name(&format!("__real_{symbol}")));
    }
    symbols
}
