//! Reads layouts out of debug information, since rustc emits no other types for memory.
//!
//! Only those of a request's arguments are needed. The memory graph carries them to wherever those bytes go.

use crate::binding::{DebugKind, DebugType, Module, Type, Value};
use enzyme_cc_ad::ir::FloatKind;

/// Metadata of a function: for each parameter, a constant of the type that it points at. Its name comes
/// last, because LLVM would take a node of one constant for that constant.
const POINTEES: &str = "enzyme.pointees";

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
