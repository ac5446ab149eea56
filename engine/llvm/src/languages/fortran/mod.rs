//! Fortran: what flang's code needs before it is prepared like any other.

pub mod arguments;
pub mod descriptors;
mod elements;
mod kinds;
pub mod mpi_f08;
mod polymorphism;
pub mod runtime;
pub mod statements;
pub mod trampolines;

use crate::binding::{Module, Opcode, Value};

/// The attribute of each function that flang has compiled.
const LANGUAGE: &str = "enzyme.fortran";

/// Metadata of an address: its variable index is a multiple of this many bytes.
const GRAIN: &str = "enzyme.grain";

pub fn mark_functions(module: Module) {
    module
        .functions()
        .filter(|it| !it.is_declaration())
        .for_each(|it| it.attributes().set_string(LANGUAGE, ""));
}

pub fn is_fortran(function: Value) -> bool {
    function.attributes().string(LANGUAGE).is_some()
}

/// Rewrites a copy of a function while it is still as flang has made it.
pub fn prepare(module: Module, runtime: &crate::runtime::Runtime, copy: Value) {
    if is_fortran(copy) {
        mark_strides(module, copy);
        merge_alias_types(module, copy);
        trampolines::replace(module, runtime, copy);
        runtime::adapt(module, runtime, copy);
    }
}

/// An assumed-shape array is indexed in bytes, by strides that only the descriptor knows.
fn mark_strides(module: Module, function: Value) {
    let is_by_bytes =
        |address: &Value| address.is(Opcode::LLVMGetElementPtr) && address.indexed_type() == module.int(8);
    for address in function.instructions().filter(is_by_bytes) {
        let accessed = |user: Value| match user.opcode()? {
            Opcode::LLVMLoad => Some(user.ty()),
            Opcode::LLVMStore if user.operand(1) == address => Some(user.operand(0).ty()),
            Opcode::LLVMGetElementPtr => Some(user.indexed_type()),
            _ => None,
        };
        let grain = address.users().into_iter().filter_map(accessed).map(|ty| module.align_of(ty)).min();
        set_grain(module, address, grain.unwrap_or(1));
    }
}

fn set_grain(module: Module, address: Value, bytes: u64) {
    address.set_metadata(module.metadata_kind(GRAIN), Some(module.metadata_node(&[module.word(bytes)])));
}

pub fn grain(module: Module, address: Value) -> Option<i64> {
    address.metadata(module.metadata_kind(GRAIN))?.operand(0).as_signed()
}

/// flang gives each dummy argument a type of its own for alias analysis, which only holds within one call.
/// What holds everywhere is that data and descriptors are apart.
fn merge_alias_types(module: Module, function: Value) {
    let (kind, zero) = (module.metadata_kind("tbaa"), module.word(0));
    let root = module.metadata_node(&[module.metadata_string("Fortran")]);
    let [descriptor, data] = ["descriptor", "data"].map(|name| {
        let ty = module.metadata_node(&[module.metadata_string(name), root, zero]);
        module.metadata_node(&[ty, ty, zero])
    });
    for access in function.instructions() {
        let Some(name) = access.metadata(kind).and_then(|tag| tag.operand(1).operand(0).as_metadata_string())
        else {
            continue;
        };
        let merged = match &*name {
            "descriptor member" => Some(descriptor),
            "any access" => None,
            _ => Some(data),
        };
        access.set_metadata(kind, merged);
    }
}
