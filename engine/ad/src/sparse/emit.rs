//! Short sequences of instructions that several steps of the inversion emit.

use crate::ir::{Builder, Cast, Function, Op, Predicate, Type, Value};

pub fn is_nonzero(builder: &mut Builder, number: Value) -> Value {
    let zero = builder.zero(builder.ty(number));
    builder.compare(Predicate::NotEqual, number, zero)
}

pub fn resize_signed(builder: &mut Builder, integer: Value, ty: Type) -> Value {
    let widens = matches!((builder.ty(integer), &ty), (Type::Int(from), &Type::Int(to)) if from < to);
    builder.cast(if widens { Cast::SignExtend } else { Cast::Bits }, integer, ty)
}

/// Returns the address of a new variable that starts as zero.
pub fn add_variable(function: &mut Function, ty: Type) -> Value {
    let entry = function.entry;
    let builder = &mut Builder::new(function, entry);
    let rest = builder.reopen(entry);
    let (count, zero, align) = (builder.word(1), builder.zero(ty.clone()), ty.stride() as u32);
    let variable = builder.emit(Op::Alloca { element: ty, align }, Type::POINTER, &[count]);
    write(builder, variable, zero);
    builder.function.blocks[entry].insts.extend(rest);
    variable
}

pub fn read(builder: &mut Builder, variable: Value) -> Value {
    let Op::Alloca { element, align } = builder.function[variable].op.clone() else {
        unreachable!("it is a variable")
    };
    builder.load(variable, element, align)
}

pub fn write(builder: &mut Builder, variable: Value, value: Value) {
    builder.store(value, variable, builder.ty(value).stride() as u32, None);
}
