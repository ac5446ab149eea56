//! Bounds the indices of arrays that are members of structs.
//!
//! An index into an array within a struct stays inside that array, and so away from the other members.
//!
//! Other arrays get no such bound, because old code runs through a whole matrix by the index of its
//! first row. Simplifying drops the address of a first member, so the indexing is marked beforehand.

use crate::binding::{Module, Opcode, Type, TypeKind, Value};
use crate::inspect::trace::object_of;

const MARK: &str = "enzyme.member_array";

/// `symbol` is that of the function's original.
pub fn mark(module: Module, function: Value, symbol: &str) {
    // `std::array` hands its member on by reference before it indexes it.
    let is_of_std_array = symbol.starts_with("_ZNSt14__array_traits");
    let (kind, mark) = (module.metadata_kind(MARK), module.metadata_node(&[]));
    for address in function.instructions().filter(|&address| indexes(address, TypeKind::LLVMArrayTypeKind)) {
        if is_of_std_array || indexes(address.operand(0), TypeKind::LLVMStructTypeKind) {
            address.set_metadata(kind, Some(mark));
        }
    }
}

/// The bound on an index into `array`. A length of 0 or 1 stands for a flexible array member.
pub fn length(module: Module, address: Value, array: Type) -> Option<i64> {
    // Hoisting an address out of a loop drops its mark.
    let is_member = address.metadata(module.metadata_kind(MARK)).is_some()
        || (indexes(address, TypeKind::LLVMArrayTypeKind) && member_type(address.operand(0)) == Some(array));
    is_member.then(|| if array.length() > 1 { array.length() as i64 } else { i64::MAX })
}

/// The bound on an index that flang adds to the start of a component, whatever its rank. A common block has no components.
pub fn length_of_component(module: Module, address: Value) -> Option<i64> {
    let (base, element) = (address.operand(0), address.indexed_type());
    let of_variable = || match object_of(module, base) {
        (variable, Some(offset)) if variable.is_variable() || variable.is(Opcode::LLVMAlloca) => {
            let record =
                if variable.is_variable() { variable.value_type() } else { variable.allocated_type() };
            let mut fields = 0..if record.is_struct() { record.field_count() } else { 0 };
            fields
                .rfind(|&field| module.offset_of(record, field) as i64 == offset)
                .map(|field| record.field(field))
        }
        _ => None,
    };
    let array = member_type(base).or_else(of_variable).filter(|it| it.is_array())?;
    let innermost = std::iter::successors(Some(array), |it| it.is_array().then(|| it.element())).last();
    let length = module.size_of(array).checked_div(module.size_of(element))?;
    (innermost == Some(element) && element != module.int(8) && length > 1).then_some(length as i64)
}

fn indexes(value: Value, kind: TypeKind) -> bool {
    value.is_instruction()
        && value.is(Opcode::LLVMGetElementPtr)
        && value.indexed_type().kind() == kind
        && value.operands().count() == 3
}

fn member_type(address: Value) -> Option<Type> {
    let index = indexes(address, TypeKind::LLVMStructTypeKind).then(|| address.operand(2).as_int())??;
    Some(address.indexed_type().field(index as u32))
}
