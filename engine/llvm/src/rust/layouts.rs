//! Reads layouts out of debug information, since rustc emits no other types for memory.
//!
//! Only those of a request's arguments are needed. The memory graph carries them to wherever those bytes go.

use crate::binding::{DebugKind, DebugType, Module, Opcode, Type, Value};
use crate::inspect::source_types::{INTEGER_FIELD, accessed};
use enzyme_cc_engine::ir::FloatKind;

/// Metadata of a function: for each parameter, a constant of the type that it points at. Its name comes
/// last, because LLVM would take a node of one constant for that constant.
const POINTEES: &str = "enzyme.pointees";

/// rustc reaches fields by constant numbers of bytes, and moves whole records by other means.
pub fn mark_integer_fields(module: Module, function: Value) {
    let (kind, mark) = (module.metadata_kind(INTEGER_FIELD), module.metadata_node(&[]));
    let is_field = |address: Value| {
        address.is(Opcode::LLVMGetElementPtr)
            && address.indexed_type() == module.int(8)
            && address.operand(1).as_int().is_some()
    };
    for access in function.instructions() {
        // A single byte may well be one of a float's. Nothing moves floats in two, however it is reached.
        let is_integer = |(ty, at): (Type, Value)| {
            ty.is_integer() && (ty.bits() == 16 || (ty.bits() > 16 && is_field(at)))
        };
        if accessed(access).is_some_and(is_integer) {
            access.set_metadata(kind, Some(mark));
        }
    }
}

/// InstCombine drops the mark from a load that it merges or moves. It also turns short copies into loads,
/// and those are only stored.
pub fn mark_halfwords_again(module: Module, function: Value) {
    let (kind, mark) = (module.metadata_kind(INTEGER_FIELD), module.metadata_node(&[]));
    let is_number = |load: &Value| !load.users().iter().all(|user| user.is(Opcode::LLVMStore));
    let loads = function.instructions().filter(|it| it.is(Opcode::LLVMLoad) && it.ty() == module.int(16));
    loads.filter(is_number).for_each(|load| load.set_metadata(kind, Some(mark)));
}

/// Puts them where they outlast the debug information.
pub fn note_pointees(module: Module, function: Value) {
    let pointee = |parameter: DebugType| match parameter.kind() {
        DebugKind::Pointer => parameter.base().map(|pointee| layout(module, pointee)),
        _ => None,
    };
    let types = function
        .debug_parameters()
        .into_iter()
        .map(|ty| pointee(ty).unwrap_or(module.record(&[])).undefined());
    let mut types: Vec<Value> = types.collect();
    // Rust's own ABI may split a parameter, or add one.
    if types.len() == function.parameter_count() as usize && function.result_in_memory().is_none() {
        types.push(module.metadata_string(POINTEES));
        function.set_global_metadata(module.metadata_kind(POINTEES), module.metadata_node(&types));
    }
}

pub fn pointee(module: Module, function: Value, parameter: u32) -> Option<Type> {
    let types = function.global_metadata(module.metadata_kind(POINTEES))?;
    Some(types.operand(parameter).ty()).filter(|&ty| module.size_of(ty) > 0)
}

/// Unions and enums are left as an array of bytes, which may hold anything.
fn layout(module: Module, ty: DebugType) -> Type {
    match (ty.kind(), ty.size()) {
        (DebugKind::Basic, 4) if ty.name() == "f32" => module.float(FloatKind::Single),
        (DebugKind::Basic, 8) if ty.name() == "f64" => module.float(FloatKind::Double),
        (DebugKind::Basic, size @ (1 | 2 | 4 | 8)) => module.int(8 * size as u32),
        (DebugKind::Pointer, _) => module.pointer(0),
        (DebugKind::Array, size) if let Some(element) = ty.base().filter(|element| element.size() > 0) => {
            layout(module, element).array(size / element.size())
        }
        (DebugKind::Struct, size) if !ty.members().is_empty() => {
            let padding = |bytes: u64| std::iter::repeat_n(module.int(8), bytes as usize);
            let mut members: Vec<_> =
                ty.members().into_iter().filter_map(|it| Some((it.offset(), it.base()?))).collect();
            members.retain(|(_, member)| member.size() > 0);
            members.sort_by_key(|(offset, _)| *offset);
            let (mut fields, mut end) = (Vec::new(), 0);
            for (offset, member) in members {
                fields.extend(padding(offset.saturating_sub(end)));
                fields.push(layout(module, member));
                end = offset + member.size();
            }
            fields.extend(padding(size.saturating_sub(end)));
            module.record_with(&fields, true)
        }
        (_, size) => module.int(8).array(size),
    }
}
