//! The setting `trap-nan`: stops the program at the product that makes a derivative NaN or infinite, while
//! the primal is finite.
//!
//! `watch` turns each [`Linear::Scale`](crate::ir::Linear::Scale) of the chain rule into a
//! [`Linear::Watched`](crate::ir::Linear::Watched), and both modes evaluate that here.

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

/// Emits a watched product and its test, and returns the product. `args` are the operands after the tangent:
/// the factor, the message, and then the primal operation's value and operands if those can be shown.
pub fn scale(
    builder: &mut Builder,
    mode: Mode,
    (guard, host): (Guard, Handle),
    derivative: Value,
    args: &[Value],
) -> Value {
    let (&[factor, message], values) =
        args.split_first_chunk().expect("a watched product has a factor and a message");
    let product = tangent::scale(builder, derivative, factor, guard);
    for lane in 0..builder.ty(product).lanes() {
        let [derivative, factor, product] =
            [derivative, factor, product].map(|value| lane_of(builder, value, lane));
        let values: Vec<Value> = values.iter().map(|&value| lane_of(builder, value, lane)).collect();
        let should_trap = should_trap(builder, mode, derivative, product, values.first().copied());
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
            .call_routine(Routine::Host(host), &[&[should_trap, message, is_reverse], &numbers[..]].concat());
    }
    product
}

/// Where the primal overflows and then recovers, as in `1 / (1 + exp(x))`, a tangent is caught at the first
/// finite value that it reaches. An adjoint comes from there as zero, and is caught at the infinite value.
fn should_trap(
    builder: &mut Builder,
    mode: Mode,
    derivative: Value,
    product: Value,
    result: Option<Value>,
) -> Value {
    let is_product_finite = is_finite(builder, product);
    let mut conditions = vec![builder.not(is_product_finite)];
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
    let all = conditions.into_iter().reduce(|all, next| builder.integer(IntegerOp::And, all, next));
    all.expect("the product is always tested")
}
