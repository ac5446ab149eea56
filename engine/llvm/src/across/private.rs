//! Keeps derivatives on the program's own state, and at its own addresses.
//!
//! A private function that is only called, or a constant that is only read, may be copied. Any other
//! private global that a derivative uses must be exported by its file.

use super::units::{UnitId, is_inline, is_symbol, strength};
use crate::binding::{Linkage, Module, Opcode, Value};
use crate::inspect::annotations::ATTRIBUTES;
use crate::inspect::trace::is_marker;
use enzyme_cc_link::{Program, Strength};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// The unit of each private global, by the symbol under which that would export it.
pub type Privates = FxHashMap<String, UnitId>;

/// In order, which is the same whenever the module is read.
fn privates(module: Module) -> Vec<Value> {
    let is_own =
        |global: &Value| global.is_private() && !global.name().starts_with("llvm.") && !is_marker(*global);
    module.globals().filter(is_own).collect()
}

/// How a unit's private globals get names that no others have.
#[derive(Clone, Copy)]
pub enum Naming<'n> {
    /// By the id of its frame. Shared libraries store such names.
    Stored(&'n str),
    /// By its place in this link, which an edit does not change.
    InLink(&'n str),
}

impl Naming<'_> {
    fn symbol(self, global: Value, number: usize) -> String {
        match self {
            Naming::InLink(place) if !global.name().is_empty() => format!("{}.{place}", global.name()),
            Naming::Stored(unit) | Naming::InLink(unit) => format!("{}.{unit}.{number}", global.name()),
        }
    }
}

/// Renames the private globals, and returns their names. A variable that nothing writes becomes constant.
pub fn make_unique(module: Module, naming: Naming) -> Vec<String> {
    let rename = |(number, global): (usize, Value)| {
        if is_never_written(global) {
            global.set_read_only(true);
        }
        let symbol = naming.symbol(global, number);
        global.set_name(&symbol);
        symbol
    };
    privates(module).into_iter().enumerate().map(rename).collect()
}

/// Keeps the optimiser from changing or dropping the globals that have state or identity, and gives each private one a
/// local symbol. A later link finds them in a shared library by those.
pub fn pin(module: Module, id: &str) {
    let has_identity = |global: &Value| {
        if global.is_variable() {
            !global.is_read_only()
        } else {
            global.is_function() && !is_inline(*global) && !can_be_copied(*global)
        }
    };
    let is_own =
        |global: &Value| is_symbol(global) && strength(*global) > Strength::Undefined && !is_marker(*global);
    let mut pinned: Vec<Value> = module.globals().filter(is_own).filter(has_identity).collect();
    for (number, global) in privates(module).into_iter().enumerate() {
        if !global.is_alias() && !can_be_copied(global) && !is_never_written(global) {
            pinned.extend([global, global.add_local_alias(&Naming::Stored(id).symbol(global, number))]);
        }
    }
    module.keep(&pinned);
}

/// Gives hidden symbols to the private globals that would have these names.
pub fn export(module: Module, naming: Naming, symbols: &BTreeSet<String>) {
    for (number, global) in privates(module).into_iter().enumerate() {
        let symbol = naming.symbol(global, number);
        if symbols.contains(&symbol) {
            global.set_name(&symbol);
            global.hide(Linkage::LLVMExternalLinkage);
        }
    }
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

/// Whether no code could tell a copy of the global from the original.
pub fn can_be_copied(global: Value) -> bool {
    let only_calls = |user: Value| user.is_call() && user.arguments().all(|argument| argument != global);
    global.drop_dead_constant_users();
    if global.is_variable() {
        global.is_read_only() && (global.has_insignificant_address() || is_only_read(global))
    } else {
        global.users().into_iter().all(only_calls)
    }
}

/// Exports at once all that a derivative could not copy, so that the module is never built again.
/// Its source's name must be unique in the program.
pub fn export_all(module: Module) {
    let id = xxhash_rust::xxh3::xxh3_64(module.source_name().as_bytes());
    for (number, global) in privates(module).into_iter().enumerate() {
        if !can_be_copied(global) {
            global.set_name(&Naming::Stored(&format!("{id:016x}")).symbol(global, number));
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
    if let Some(list) = module.variable(ATTRIBUTES) {
        list.delete();
    }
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
    for global in shared.into_iter().rev() {
        global.make_declaration().hide(Linkage::LLVMExternalLinkage);
    }
    module.remove_unused();
    for symbol in program.wrapped() {
        if let Some(real) = module.global(symbol) {
            real.set_name(&format!("__real_{symbol}"));
        }
    }
    symbols
}
