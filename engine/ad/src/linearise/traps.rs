//! Stops the program at a product that spoils a derivative, while the primal is finite.
//!
//! A `Linear::Watched` stands for a `Linear::Scale`, and both modes evaluate it here.

use crate::ir::{Builder, Cast, FloatKind, Guard, Handle, IntegerOp, Routine, Type, Value};
use crate::linearise::tangent;
use crate::request::Mode;
use crate::rules::Math;

/// The host's function takes the operation's value, and so many operands.
pub const MOST_OPERANDS: usize = 4;

fn is_finite(builder: &mut Builder, number: Value) -> Value {
    let difference = builder.math(Math::fsub, builder.ty(number), &[number, number]);
    builder.is_zero(difference)
}

/// A scalar is the same in every lane.
fn lane_of(builder: &mut Builder, value: Value, lane: u32) -> Value {
    let ty = builder.ty(value);
    builder.bytes_of(value, u64::from(lane % ty.lanes()) * ty.element().size(), ty.element().clone())
}

/// Returns the product. `args` are those of the watched one, after its tangent.
pub fn scale(
    builder: &mut Builder,
    mode: Mode,
    (guard, host): (Guard, Handle),
    derivative: Value,
    args: &[Value],
) -> Value {
    let (&[factor, message], values) = args.split_first_chunk().expect("it has a factor and a message");
    let product = tangent::scale(builder, derivative, factor, guard);
    for lane in 0..builder.ty(product).lanes() {
        let [derivative, factor, product] =
            [derivative, factor, product].map(|it| lane_of(builder, it, lane));
        let values: Vec<Value> = values.iter().map(|&value| lane_of(builder, value, lane)).collect();
        let is_spoilt = is_spoilt(builder, mode, derivative, product, values.first().copied());
        let double = Type::Float(FloatKind::Double);
        let mut numbers: Vec<Value> =
            [derivative, factor].into_iter().chain(values.iter().copied()).collect();
        for number in &mut numbers {
            let cast =
                if builder.ty(*number).float_kind().is_some() { Cast::Float } else { Cast::IntToFloat };
            *number = builder.cast(cast, *number, double.clone());
        }
        numbers.resize(3 + MOST_OPERANDS, builder.zero(double));
        numbers.insert(2, builder.word(values.len().saturating_sub(1) as u64));
        let is_reverse = builder.int((mode == Mode::Reverse).into(), Type::BOOL);
        builder
            .call_routine(Routine::Host(host), &[&[is_spoilt, message, is_reverse], &numbers[..]].concat());
    }
    product
}

/// Where the primal overflows and then recovers, as in `1 / (1 + exp(x))`, a tangent is caught at the first finite value
/// that it reaches. An adjoint comes from there as zero, and is caught at the infinite value.
fn is_spoilt(
    builder: &mut Builder,
    mode: Mode,
    derivative: Value,
    product: Value,
    result: Option<Value>,
) -> Value {
    let is_sound = is_finite(builder, product);
    let mut conditions = vec![builder.not(is_sound)];
    if mode == Mode::Reverse || result.is_none() {
        conditions.push(is_finite(builder, derivative));
    }
    if let Some(result) = result {
        let (is_finite, is_unused) = (is_finite(builder, result), builder.is_zero(derivative));
        conditions.push(match mode {
            Mode::Forward => is_finite,
            Mode::Reverse => builder.integer(IntegerOp::Or, is_finite, is_unused),
        });
    }
    conditions
        .into_iter()
        .reduce(|all, next| builder.integer(IntegerOp::And, all, next))
        .expect("there is one")
}
