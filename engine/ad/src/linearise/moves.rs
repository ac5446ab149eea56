//! Tangents of bytes that only move between values, or change their sign on the way.
//!
//! The tangents move as the bytes do. That is exact while each float moves whole, and stays a float of its
//! kind. A move that cuts one is a fault.

use super::{Lineariser, Outcome, Tangent};
use crate::analysis::memory::{Movement, Part};
use crate::diagnose::refusal::Reason;
use crate::ir::{FloatKind, Guard, IntegerOp, Linear, Move, Operands, Value};
use crate::rules::Math;

impl Lineariser<'_> {
    /// A value's tangent, cut into the given parts.
    pub(super) fn tangent_as(&mut self, value: Value, parts: &[Part]) -> Outcome<Tangent> {
        let size = self.primal()[value].ty.size();
        self.gather_tangent(&[value], &[Move { operand: 0, from: 0, to: 0, size }], parts)
    }

    /// The tangent of one part, with an explicit zero for one that is left out.
    pub(super) fn part_or_zero(&mut self, tangent: &Tangent, part: &Part) -> Value {
        let found = tangent.iter().find(|(known, _)| known.offset == part.offset);
        found.map_or_else(|| self.builder.zero(part.ty.clone()), |&(_, tangent)| tangent)
    }

    /// The tangent of the bytes that the moves bring together.
    pub(super) fn gather_tangent(
        &mut self,
        operands: &[Value],
        moves: &[Move],
        parts: &[Part],
    ) -> Outcome<Tangent> {
        let mut tangent = Tangent::new();
        for part in parts {
            let (mut sources, mut steps) = (Operands::new(), Vec::new());
            for step in moves {
                let operand = operands[step.operand as usize];
                for (source, source_tangent) in &self.tangents[operand] {
                    let Some(step) = narrow(*step, source, part)? else { continue };
                    steps.push(Move { operand: sources.len() as u32, ..step });
                    sources.push(*source_tangent);
                }
            }
            let value = match (&sources[..], &steps[..]) {
                ([], _) => continue,
                (&[only], [step]) if self.builder.ty(only) == part.ty && step.size == part.ty.size() => only,
                _ => self.linear(Linear::Rearrange(steps), part.ty.clone(), &sources),
            };
            tangent.push((part.clone(), value));
        }
        Ok(tangent)
    }

    pub(super) fn tangent_of_movement(
        &mut self,
        value: Value,
        movement: &Movement,
        parts: &[Part],
    ) -> Outcome<Tangent> {
        let inst = &self.primal()[value];
        let mut tangent = self.gather_tangent(&inst.args, &movement.moves, parts)?;
        for (part, derivative) in &mut tangent {
            let bytes = part.offset..part.offset + part.ty.size();
            if movement.zero_bytes.iter().any(|byte| bytes.contains(byte)) {
                return Err(Reason::BitArithmetic);
            }
            for &byte in movement.sign_bytes.iter().filter(|byte| bytes.contains(byte)) {
                if byte + 1 != bytes.end {
                    return Err(Reason::BitArithmetic);
                }
                let step = movement.moves.iter().find(|step| (step.to..step.to + step.size).contains(&byte));
                let before = inst.args[step.expect("a sign byte was moved").operand as usize];
                *derivative = self.follow_sign(*derivative, before, value, part.offset);
            }
        }
        Ok(tangent)
    }

    /// Negates the tangent of a float if its sign differs between two integers that hold it at `offset`.
    fn follow_sign(&mut self, tangent: Value, before: Value, after: Value, offset: u64) -> Value {
        let ty = self.builder.ty(tangent);
        let changed = self.builder.integer(IntegerOp::Xor, before, after);
        let changed = self.builder.bytes_of(changed, offset, ty.clone());
        let one = self.builder.float(1.0, ty.clone());
        let sign = self.builder.math(Math::copysign, ty.clone(), &[one, changed]);
        self.linear(Linear::Scale { guard: Guard::None }, ty, &[tangent, sign])
    }
}

/// The bytes of a move that lead from one part to another, with offsets that count within each part. `None`
/// if there are none.
fn narrow(step: Move, source: &Part, sink: &Part) -> Outcome<Option<Move>> {
    let lead = |offset: u64, start: u64| offset as i64 - start as i64;
    let (source_start, sink_start) = (lead(source.offset, step.from), lead(sink.offset, step.to));
    let first = source_start.max(sink_start).max(0);
    let end = (source_start + source.ty.size() as i64)
        .min(sink_start + sink.ty.size() as i64)
        .min(step.size as i64);
    if first >= end {
        return Ok(None);
    }
    let step = Move {
        from: (first - source_start) as u64,
        to: (first - sink_start) as u64,
        size: (end - first) as u64,
        ..step
    };
    // Adjoints add up as whole floats, so a whole float may only move as a whole.
    let is_whole =
        |kind: FloatKind| [step.from, step.to, step.size].iter().all(|bytes| bytes % kind.size() == 0);
    let intact = source.content == sink.content && source.content.float_kind().is_some_and(is_whole);
    if intact { Ok(Some(step)) } else { Err(Reason::Reinterpreted) }
}
