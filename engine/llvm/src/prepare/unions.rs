//! Makes the bytes of unions travel as integers.
//!
//! The engine follows both floats and pointers through integers, but takes a value of either type for
//! what it says. SROA would move a union as whichever member it happens to see, and an ABI may pass one
//! as a pointer. Arrays of bytes are storage in the same way.
//!
//! No bits change. Bytes that are not seen to lie in a union keep the types of their loads and stores.

use crate::binding::{Builder, Module, Opcode, Type, Value};
use crate::inspect::trace::object_of;
use crate::languages::rust;

const WORD: u64 = 8;
/// SROA takes no larger variable apart.
const LARGEST: u64 = 1024;

/// Only a union that is aligned as a pointer can hold one.
fn is_union_of_words(module: Module, ty: Type) -> bool {
    ty.is_union() && module.align_of(ty) == WORD
}

/// The offsets of the words in a type that may hold anything.
fn untyped_words(module: Module, ty: Type, start: u64) -> Vec<u64> {
    let size = module.size_of(ty);
    if !(WORD..=LARGEST).contains(&size) {
        Vec::new()
    } else if is_union_of_words(module, ty) || (ty.is_array() && ty.element() == module.int(8)) {
        (start.next_multiple_of(WORD)..=start + size - WORD).step_by(WORD as usize).collect()
    } else if ty.is_array() {
        let (first, stride) = (untyped_words(module, ty.element(), start), size / ty.length());
        (0..ty.length()).flat_map(|index| first.iter().map(move |offset| offset + index * stride)).collect()
    } else if ty.is_struct() {
        let field = |index| untyped_words(module, ty.field(index), start + module.offset_of(ty, index));
        (0..ty.field_count()).flat_map(field).collect()
    } else {
        Vec::new()
    }
}

/// The same layout, with words in place of the unions' members.
fn with_words(module: Module, ty: Type) -> Type {
    if is_union_of_words(module, ty) {
        module.union_of_words(module.size_of(ty) / WORD)
    } else if ty.is_array() {
        with_words(module, ty.element()).array(ty.length())
    } else if ty.is_struct() {
        let fields: Vec<Type> =
            (0..ty.field_count()).map(|index| with_words(module, ty.field(index))).collect();
        let is_same = (0..).zip(&fields).all(|(index, &field)| field == ty.field(index));
        if is_same { ty } else { module.record_with(&fields, ty.is_packed()) }
    } else {
        ty
    }
}

fn variables(function: Value) -> Vec<Value> {
    let entry = function.first_block().into_iter().flat_map(|block| block.instructions());
    entry
        .filter(|variable| variable.is(Opcode::LLVMAlloca) && variable.operand(0).as_int() == Some(1))
        .collect()
}

/// Loads and stores the pointers in unions as integers. Call it once, on a function as the front end made it.
pub fn retype(module: Module, function: Value) {
    if rust::is_rust(function) {
        return;
    }
    let is_in_union = |address: Value| {
        let indexed = address.is(Opcode::LLVMGetElementPtr).then(|| address.indexed_type());
        if indexed.is_some_and(Type::is_union) {
            return true;
        }
        match object_of(module, address) {
            (variable, Some(offset)) if variable.is(Opcode::LLVMAlloca) => {
                untyped_words(module, variable.allocated_type(), 0).contains(&(offset as u64))
            }
            // A struct without a name stands for the registers of some other.
            _ => indexed.is_some_and(|ty| ty.is_struct() && ty.struct_name().is_none()),
        }
    };
    for access in function.instructions().collect::<Vec<_>>() {
        if access.is(Opcode::LLVMLoad)
            && access.ty().is_pointer()
            && !access.is_atomic()
            && is_in_union(access.operand(0))
        {
            let builder = Builder::before(module, access);
            let word = builder.load(module.int(64), access.operand(0));
            word.set_align(access.align());
            access.replace_with(builder.cast(Opcode::LLVMIntToPtr, word, access.ty()));
            access.erase();
        } else if access.is(Opcode::LLVMStore)
            && access.operand(0).ty().is_pointer()
            && is_in_union(access.operand(1))
        {
            access.set_operand(
                0,
                Builder::before(module, access).cast(Opcode::LLVMPtrToInt, access.operand(0), module.int(64)),
            );
        }
    }
    for variable in variables(function) {
        let ty = with_words(module, variable.allocated_type());
        if ty != variable.allocated_type() {
            let retyped = Builder::before(module, variable).alloca(ty);
            retyped.set_align(variable.align());
            variable.replace_with(retyped);
            variable.erase();
        }
    }
}

/// Adds an unused load of each untyped word, since SROA makes an integer of bytes that are read as several types. Call it
/// before each run of SROA.
pub fn keep_as_integers(module: Module, function: Value) {
    let is_rust = rust::is_rust(function);
    let may_be_union =
        |&it: &Value| u64::from(it.align()) >= WORD && (!is_rust || rust::simplify::passes_bytes_on(it));
    for variable in variables(function).into_iter().filter(may_be_union) {
        for offset in untyped_words(module, variable.allocated_type(), 0) {
            let builder = Builder::before(module, variable.block().terminator());
            builder.load(module.int(64), builder.offset(variable, offset));
        }
    }
}
