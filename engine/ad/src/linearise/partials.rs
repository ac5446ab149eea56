//! Emits the instructions of a partial derivative, from the steps in which the table of rules states it.

use crate::ir::{Builder, Cast, FloatKind, IntegerOp, Operands, Predicate, Type, Value};
use crate::linearise::tangent::splat;
use crate::rules::{Id, Math, Partial, Step};
use std::cell::RefCell;

/// Emits the partial derivative of `result`, as [`Math::partial`] numbers them.
pub fn emit(builder: &mut Builder, math: Math, args: &[Value], result: Value, index: usize) -> Partial {
    let args: Vec<Id> = args.iter().map(|arg| arg.as_u32()).collect();
    let (ty, builder) = (builder.ty(result), RefCell::new(builder));
    math.partial(index, &args, result.as_u32(), &|step| {
        emit_step(&mut builder.borrow_mut(), step, &ty).as_u32()
    })
}

fn emit_step(builder: &mut Builder, step: Step, ty: &Type) -> Value {
    let value = Value::from_u32;
    match step {
        Step::Number(number) => builder.float(number, ty.clone()),
        Step::Tiny => builder.float(least_normal(ty), ty.clone()),
        Step::Int(number) => builder.int(number.into(), Type::Int(32)),
        Step::Apply(math, args) => {
            builder.math(math, ty.clone(), &Operands::from_iter(args.into_iter().map(value)))
        }
        Step::Plus(integer, by) => builder.integer_by(IntegerOp::Add, value(integer), i64::from(by) as u64),
        Step::Real(integer) => {
            let shape = builder.ty(value(integer)).with_element(ty.element().clone());
            let real = builder.cast(Cast::IntToFloat, value(integer), shape);
            splat(builder, real, ty)
        }
        Step::Equals(left, right) => builder.compare(Predicate::Equal, value(left), value(right)),
        Step::Differs(left, right) => builder.compare(Predicate::NotEqual, value(left), value(right)),
        Step::Below(left, right) => builder.compare(Predicate::Less, value(left), value(right)),
        Step::Pick { condition, yes, no } => builder.select(value(condition), value(yes), value(no)),
    }
}

/// The least positive normal number. The wider types make do with a double's.
fn least_normal(ty: &Type) -> f64 {
    match ty.float_kind() {
        Some(FloatKind::Half) => 1.0 / 16384.0,
        Some(FloatKind::Single | FloatKind::BFloat) => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    }
}
