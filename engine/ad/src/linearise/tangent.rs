//! The arithmetic of derivatives as ordinary instructions, which both modes share.

use crate::ir::{Builder, Guard, IntegerOp, Move, Op, Operands, Routine, Type, Value};
use crate::rules::Math;

pub fn add(builder: &mut Builder, left: Value, right: Value) -> Value {
    builder.emit(Op::Relaxed(Math::fadd), builder.ty(left), &[left, right])
}

pub fn scale(builder: &mut Builder, derivative: Value, factor: Value, guard: Guard) -> Value {
    let product = match guard {
        Guard::None => Op::Relaxed(Math::fmul),
        Guard::Derivative => Op::Math(Math::guarded_product),
        Guard::Both => Op::Math(Math::strong_product),
    };
    builder.emit(product, builder.ty(derivative), &[derivative, factor])
}

/// Adds atomically to a shadow that other threads may be adding to. With `by_warp`, the lanes of a warp sum
/// first.
pub fn accumulate(
    builder: &mut Builder,
    derivative: Value,
    address: Value,
    condition: Option<Value>,
    by_warp: bool,
) {
    for (offset, ty) in builder.ty(derivative).scalars() {
        let term = builder.bytes_of(derivative, offset, ty);
        let address = builder.offset(address, offset as i64);
        let args: Operands = [address, term].into_iter().chain(condition).collect();
        builder.call_routine(Routine::Accumulate { by_warp }, &args);
    }
}

/// Stops the program unless every lane is zero.
pub fn expect_zero(builder: &mut Builder, derivative: Value, message: Value) {
    for (offset, ty) in builder.ty(derivative).scalars() {
        let lane = builder.bytes_of(derivative, offset, ty);
        let is_zero = builder.is_zero(lane);
        let is_lost = builder.not(is_zero);
        builder.call_routine(Routine::FailIf, &[is_lost, message]);
    }
}

/// A scalar in every lane of `ty`.
pub fn splat(builder: &mut Builder, scalar: Value, ty: &Type) -> Value {
    if builder.ty(scalar) == *ty {
        return scalar;
    }
    let size = ty.element().size();
    let moves: Vec<_> =
        (0..ty.lanes()).map(|lane| Move { operand: 0, from: 0, to: u64::from(lane) * size, size }).collect();
    rearrange(builder, &[scalar], &moves, ty)
}

/// A `ty` whose bytes come from the operands, and are zero where no move fills them.
pub fn rearrange(builder: &mut Builder, operands: &[Value], moves: &[Move], ty: &Type) -> Value {
    let operand = |step: &Move| operands[step.operand as usize];
    if let [only] = moves
        && only.size == ty.size()
    {
        return builder.bytes_of(operand(only), only.from, ty.clone());
    }
    let (element, width) = (ty.element(), ty.element().size());
    if ty.lanes() > 1
        && moves.iter().all(|step| step.to.is_multiple_of(width) && step.size.is_multiple_of(width))
    {
        let mut vector = builder.zero(ty.clone());
        for step in moves {
            for offset in (0..step.size).step_by(width as usize) {
                let scalar = builder.bytes_of(operand(step), step.from + offset, element.clone());
                let lane = builder.word((step.to + offset) / width);
                vector = builder.emit(Op::InsertLane, ty.clone(), &[vector, scalar, lane]);
            }
        }
        return vector;
    }
    let wide = Type::of_bytes(ty.size());
    let mut all = builder.zero(wide.clone());
    for step in moves {
        let piece = builder.bytes_of(operand(step), step.from, Type::of_bytes(step.size));
        let piece = builder.bits(piece, wide.clone());
        let piece = builder.integer_by(IntegerOp::ShiftLeft, piece, 8 * step.to);
        all = builder.integer(IntegerOp::Or, all, piece);
    }
    builder.bits(all, ty.clone())
}
