//! What unoptimised code shows of an array descriptor.

use super::kinds::{Kind, kind_of_component};
use crate::binding::{Module, Opcode, Type, Value};

/// The members of a descriptor.
const SIZE: u32 = 1;
const TYPE: u32 = 4;
const FIXED_MEMBERS: u32 = 7;

/// The function that gives an array's address from its descriptor.
pub const ADDRESS_IN: &str = "enzyme.address_in";

/// Bounds the walks, since a descriptor may be copied to and fro.
const FARTHEST: u32 = 6;

pub fn is_descriptor(ty: Type) -> bool {
    let bits = |index: u32| Some(ty.field(index)).filter(|field| field.is_integer()).map(Type::bits);
    ty.is_struct()
        && ty.field_count() >= FIXED_MEMBERS
        && ty.field(0).is_pointer()
        && (1..FIXED_MEMBERS).map(bits).eq([64, 32, 8, 8, 8, 8].map(Some))
}

pub fn rank(descriptor: Type) -> u64 {
    let next = (descriptor.field_count() > FIXED_MEMBERS).then(|| descriptor.field(FIXED_MEMBERS));
    next.filter(|dimensions| dimensions.is_array()).map_or(0, Type::length)
}

/// The member that leads to a derived type's description, if there is one.
pub fn addendum(descriptor: Type) -> Option<u32> {
    (FIXED_MEMBERS..descriptor.field_count()).find(|&index| descriptor.field(index).is_pointer())
}

/// The type of the variable or the member that the pointer names.
pub fn declared_type(pointer: Value) -> Option<Type> {
    match pointer.opcode() {
        _ if pointer.is_variable() => Some(pointer.value_type()),
        Some(Opcode::LLVMAlloca) => Some(pointer.allocated_type()),
        Some(Opcode::LLVMGetElementPtr) => {
            pointer.operands().skip(2).try_fold(pointer.indexed_type(), |ty, index| {
                Some(if ty.is_struct() { ty.field(index.as_int()? as u32) } else { ty.element() })
            })
        }
        _ => None,
    }
}

/// Whether the code shows that the descriptor is one for a derived or a polymorphic type.
pub fn has_addendum(pointer: Value) -> bool {
    let shown_by = |user: Value| match user.opcode()? {
        Opcode::LLVMGetElementPtr => Some(user.indexed_type()),
        _ if is_copy(user) => user.arguments().take(2).find_map(declared_type),
        _ => None,
    };
    let users = if pointer.is_constant() { Vec::new() } else { pointer.users() };
    let mut types = declared_type(pointer).into_iter().chain(users.into_iter().filter_map(shown_by));
    types.any(|ty| is_descriptor(ty) && addendum(ty).is_some())
}

fn is_copy(call: Value) -> bool {
    call.calls_name_starting("llvm.memcpy")
}

/// Whether the pointer is used as a descriptor's. Absent if nothing shows what it is.
pub fn is_used_as_descriptor(pointer: Value) -> Option<bool> {
    by_uses(pointer, FARTHEST)
}

fn by_uses(pointer: Value, depth: u32) -> Option<bool> {
    let shown_by = |user: Value| match user.opcode()? {
        Opcode::LLVMGetElementPtr => Some(is_descriptor(user.indexed_type())),
        Opcode::LLVMLoad => Some(is_descriptor(user.ty())),
        _ if is_copy(user) => user.arguments().take(2).find_map(declared_type).map(is_descriptor),
        _ if [ADDRESS_IN, "_FortranADestroy", "_FortranAInitialize", "_FortranAAss", "_FortranAAlloc"]
            .iter()
            .any(|it| user.calls_name_starting(it)) =>
        {
            Some(true)
        }
        _ => {
            let callee = user.called_function().filter(|_| depth > 0)?;
            let index = user.arguments().position(|argument| argument == pointer)?;
            by_uses(callee.parameters().nth(index)?, depth - 1)
        }
    };
    declared_type(pointer)
        .map(is_descriptor)
        .or_else(|| pointer.users().into_iter().filter_map(shown_by).max())
}

pub fn kind_of(module: Module, descriptor: Value) -> Option<Kind> {
    stored_kind(module, descriptor, FARTHEST)
}

fn stored_kind(module: Module, address: Value, depth: u32) -> Option<Kind> {
    let depth = depth.checked_sub(1)?;
    let written_by = |user: Value| match user.opcode()? {
        Opcode::LLVMStore if user.operand(1) == address => kind_in(module, user.operand(0), depth),
        _ if is_copy(user) && user.operand(0) == address => stored_kind(module, user.operand(1), depth),
        _ if user.called_function()?.name().contains("DeallocatePolymorphic") => {
            Kind::of_derived(Some(user.operand(1)).filter(|it| it.is_variable())?)
        }
        _ => None,
    };
    match address.opcode() {
        _ if address.is_variable() => kind_in(module, address.initializer()?, depth),
        Some(Opcode::LLVMGetElementPtr) => kind_of_component(module, address),
        Some(Opcode::LLVMPHI) => address.operands().find_map(|choice| stored_kind(module, choice, depth)),
        _ if address.is_constant() => None,
        _ => address.users().into_iter().find_map(written_by),
    }
}

fn kind_in(module: Module, descriptor: Value, depth: u32) -> Option<Kind> {
    if descriptor.is(Opcode::LLVMLoad) {
        return stored_kind(module, descriptor.operand(0), depth);
    }
    if !is_descriptor(descriptor.ty()) {
        return None;
    }
    let code = member(descriptor, TYPE)?.as_int()? as u8;
    let derived =
        addendum(descriptor.ty()).and_then(|index| member(descriptor, index)).filter(|it| it.is_variable());
    Some(Kind { code, size: member(descriptor, SIZE).and_then(Value::as_int).unwrap_or(0) as u64, derived })
}

pub fn member(record: Value, index: u32) -> Option<Value> {
    member_at(record, &[index])
}

fn member_at(mut record: Value, path: &[u32]) -> Option<Value> {
    while record.is(Opcode::LLVMInsertValue) {
        if record.path() == path {
            return Some(record.operand(1));
        }
        record = record.operand(0);
    }
    path.iter().try_fold(record, |it, &index| it.is_constant().then(|| it.aggregate_element(index))?)
}

/// What the only store to a temporary descriptor has stored.
pub fn contents(temporary: Value) -> Option<Value> {
    let is_write =
        |user: &Value| user.is(Opcode::LLVMStore) || (is_copy(*user) && user.operand(0) == temporary);
    let writes: Vec<Value> =
        temporary.is(Opcode::LLVMAlloca).then(|| temporary.users())?.into_iter().filter(is_write).collect();
    match writes[..] {
        [only] => Some(only.operand(u32::from(is_copy(only)))),
        _ => None,
    }
}

/// The descriptor from which a temporary one has its address and all its extents, so that both describe one array.
pub fn original_of(temporary: Value) -> Option<Value> {
    let choices: Vec<Value> =
        if temporary.is(Opcode::LLVMPHI) { temporary.operands().collect() } else { vec![temporary] };
    let [only] = choices.into_iter().filter(|it| !it.is_constant()).collect::<Vec<_>>()[..] else {
        return None;
    };
    let record = contents(only).filter(|it| is_descriptor(it.ty()))?;
    let source = |path: &[u32]| {
        let address = member_at(record, path).filter(|it| it.is(Opcode::LLVMLoad))?.operand(0);
        let indices = address.operands().skip(2).map(|it| it.as_int().map(|it| it as u32));
        let is_alike =
            address.is(Opcode::LLVMGetElementPtr) && rank(address.indexed_type()) == rank(record.ty());
        (is_alike && indices.eq(path.iter().copied().map(Some))).then(|| address.operand(0))
    };
    let copy = source(&[0])?;
    let has_extent = |axis: u64| source(&[FIXED_MEMBERS, axis as u32, 1]) == Some(copy);
    contents(copy).filter(|it| it.ty().is_pointer() && (0..rank(record.ty())).all(has_extent))
}
