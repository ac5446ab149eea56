//! Integer arithmetic on the bits of floats: masks, blends, and sums that change an exponent.
//!
//! Such an expression passes a float's mantissa on, or it does not. Evaluating it again with one bit
//! of that mantissa flipped tells which, and the two exponents then give the slope. The expression is
//! taken as a whole, because the values within it are no numbers of any use.
//!
//! The program stops if a flip moves the result by anything else. Other arithmetic needs tags.

use super::{Analysis, Lineariser, Outcome, Tangent};
use crate::analysis::memory::{Content, Part};
use crate::diagnose::refusal::Reason;
use crate::ir::external::Behaviour;
use crate::ir::{
    Builder, Cast, FloatKind, FunctionId, Guard, Inst, IntegerOp, Linear, Op, Operands, Predicate, Site,
    Type, Value,
};
use crate::rules::Math;
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

const LARGEST_EXPRESSION: usize = 64;

/// Whether the instruction can be a step within an expression on bits.
pub(super) fn is_step(inst: &Inst) -> bool {
    matches!(inst.op, Op::Integer(_) | Op::Cast(Cast::Bits | Cast::SignExtend))
        || inst.op.behaviour() == Some(&Behaviour::Arithmetic)
}

/// The values whose tangents something other than a further step needs.
pub(super) fn ends_of_expressions(analysis: &Analysis, id: FunctionId) -> EntitySet<Value> {
    let function = &analysis.program.functions[id];
    let takes_tangents = |&value: &Value| {
        let site = Site { function: id, value };
        let inst = &function[value];
        matches!(inst.op, Op::Call(_))
            || (analysis.activity.is_active(site) && !is_step(inst))
            || (analysis.activity.is_active(site) && analysis.classes.has_tags(site))
    };
    let operands =
        function.instructions().filter(takes_tangents).flat_map(|value| function[value].args.clone());
    let mut ends = EntitySet::new();
    ends.extend(operands.chain(function.returned().iter().copied()));
    ends
}

#[derive(Default)]
struct Expression {
    /// Each after its operands, and so the whole expression last.
    steps: Vec<Value>,
    /// The operands that have tangents.
    inputs: Vec<Value>,
}

/// The width of the mantissa, and the bias of the exponent.
fn format(kind: FloatKind) -> Option<(u64, u64)> {
    match kind {
        FloatKind::Single => Some((23, 127)),
        FloatKind::Double => Some((52, 1023)),
        _ => None,
    }
}

fn bits_type(part: &Part) -> Type {
    part.ty.with_element(Type::of_bytes(part.ty.element().size()))
}

impl Lineariser<'_> {
    /// The tangent of a step that does more than move bytes, or that follows one that does.
    pub(super) fn compute_on_bits(&mut self, value: Value, parts: &[Part]) -> Outcome<Tangent> {
        if !self.ends.contains(value) {
            self.unfinished.insert(value);
            return Ok(Tangent::new());
        }
        let mut expression = Expression::default();
        self.collect(value, &mut expression)?;
        match self.follow_mantissas(value, parts, &expression)? {
            Some(tangent) => Ok(tangent),
            None => self.without_rule(value, parts),
        }
    }

    /// Whether some bytes of the value may be those of a float that is not whole.
    pub(super) fn is_in_pieces(&self, value: Value) -> bool {
        let parts = self.analysis.graph.parts(self.analysis.program, self.site(value));
        parts.iter().any(|part| part.content == Content::Mixed)
    }

    /// Where there are no tags, an integer that is only in doubt is taken for one, and the program checks that no
    /// derivative is lost.
    pub(super) fn without_rule(&mut self, value: Value, parts: &[Part]) -> Outcome<Tangent> {
        let mut expression = Expression::default();
        self.collect(value, &mut expression)?;
        let primal = self.primal();
        let is_float = |mut input: Value| {
            while is_step(&primal[input]) {
                input = primal[input].args[0];
            }
            primal[input].ty.float_kind().is_some()
        };
        if self.analysis.request.can_tag() || expression.inputs.iter().any(|&input| is_float(input)) {
            return Err(Reason::BitArithmetic);
        }
        let message = self.stop_message(&Reason::BitArithmetic);
        for input in expression.inputs {
            for (_, tangent) in self.tangents[input].clone() {
                self.linear(Linear::Discard, Type::Void, &[tangent, message]);
            }
        }
        let are_bits = primal[value].op != Op::Cast(Cast::IntToFloat);
        let unknown = |part: &Part| (part.clone(), self.linear(Linear::Unknown, part.ty.clone(), &[message]));
        Ok(parts.iter().filter(|_| are_bits).map(unknown).collect())
    }

    /// Steps that only move bytes are taken in too, up to the whole floats that they take apart.
    fn collect(&self, step: Value, expression: &mut Expression) -> Outcome {
        for &operand in &self.primal()[step].args {
            if expression.steps.contains(&operand) || expression.inputs.contains(&operand) {
            } else if self.unfinished.contains(operand) {
                self.collect(operand, expression)?;
            } else if !self.tangents[operand].is_empty() {
                expression.inputs.push(operand);
            }
        }
        expression.steps.push(step);
        if expression.steps.len() > LARGEST_EXPRESSION { Err(Reason::BitArithmetic) } else { Ok(()) }
    }

    /// The whole floats of a value. The lanes of a vector count as one, and must be all of it.
    fn floats_in(&self, value: Value, parts: impl Iterator<Item = Part>) -> Option<Vec<Part>> {
        let (ty, parts) = (&self.primal()[value].ty, parts.collect::<Vec<_>>());
        let Content::Float(kind) = parts.first()?.content else { return None };
        if format(kind).is_none() || parts.iter().any(|part| part.content != parts[0].content) {
            return None;
        } else if ty.lanes() == 1 {
            return Some(parts);
        }
        let lanes = Type::Vector((ty.size() / kind.size()) as u32, Type::Float(kind).into());
        let is_aligned = parts.iter().all(|part| part.offset % kind.size() == 0);
        is_aligned.then(|| vec![Part { offset: 0, ty: lanes, content: parts[0].content }])
    }

    /// Whether a small change of an operand changes the result by as much, or not at all.
    fn keeps_distances(&self, step: Value, has_lanes: bool) -> bool {
        use IntegerOp::*;
        let inst = &self.primal()[step];
        let only_moves = self.analysis.graph.movement(self.site(step)).is_some();
        match inst.op {
            Op::Integer(And | Or | Xor | Add | Sub) => true,
            Op::Cast(Cast::Bits) if has_lanes => inst.ty.size() == self.primal()[inst.args[0]].ty.size(),
            _ => only_moves && !has_lanes,
        }
    }

    /// Absent if the expression is not of that kind.
    fn follow_mantissas(
        &mut self,
        value: Value,
        parts: &[Part],
        expression: &Expression,
    ) -> Outcome<Option<Tangent>> {
        let primal = self.primal();
        let has_lanes =
            expression.steps.iter().chain(&expression.inputs).any(|&step| primal[step].ty.lanes() > 1);
        let floats_of =
            |&input: &Value| self.floats_in(input, self.tangents[input].iter().map(|part| part.0.clone()));
        let (Some(results), Some(inputs)) = (
            self.floats_in(value, parts.iter().cloned()),
            expression.inputs.iter().map(floats_of).collect::<Option<Vec<_>>>(),
        ) else {
            return Ok(None);
        };
        let is_unseen = |&step: &Value| {
            primal[step].args.iter().any(|&arg| {
                !is_step(&primal[arg])
                    && self.analysis.activity.is_active(self.site(arg))
                    && self.tangents[arg].is_empty()
                    && !primal[arg].ty.has_floats()
            })
        };
        if self.is_in_pieces(value)
            || (self.analysis.request.can_tag()
                && expression.steps.iter().any(|&step| self.is_in_pieces(step)))
            || expression.steps.iter().any(is_unseen)
            || inputs.iter().flatten().any(|input| input.ty != results[0].ty)
            || !expression.steps.iter().all(|&step| self.keeps_distances(step, has_lanes))
        {
            return Ok(None);
        }
        let mut tangent = Tangent::new();
        for result in results {
            let mut sum = None;
            for (&input, floats) in expression.inputs.iter().zip(&inputs) {
                for (float, derivative) in self.tangent_as(input, floats)? {
                    let term = self.term(expression, (input, &float), (value, &result), derivative);
                    sum = Some(
                        sum.map_or(term, |sum| self.linear(Linear::Add, result.ty.clone(), &[sum, term])),
                    );
                }
            }
            tangent.extend(sum.map(|sum| (result, sum)));
        }
        Ok(Some(tangent))
    }

    /// What one float of the inputs adds to the tangent of one float of the result.
    fn term(
        &mut self,
        expression: &Expression,
        input: (Value, &Part),
        result: (Value, &Part),
        tangent: Value,
    ) -> Value {
        use IntegerOp::*;
        let (ty, bits) = (result.1.ty.clone(), bits_type(result.1));
        let (mantissa, bias) = ty.float_kind().and_then(format).expect("only these are followed");
        let [x, r] =
            [input, result].map(|(value, part)| self.builder.bytes_of(value, part.offset, bits.clone()));

        // Rounding by a mask drops the lowest bit, and counts as no change. A table's index takes the highest.
        let [mut rises, mut falls, mut strays] =
            [(); 3].map(|()| self.builder.zero(bits.with_element(Type::BOOL)));
        for flipped in [1, 1 << (mantissa - 1)] {
            let changed = self.evaluate_with(expression, input, flipped);
            let builder = &mut self.builder;
            let (new_x, new_r) = (
                builder.integer_by(Xor, x, flipped),
                builder.bytes_of(changed, result.1.offset, bits.clone()),
            );
            let step = builder.integer(Sub, new_x, x);
            let change = builder.integer(Xor, new_r, r);
            let change = builder.integer_by(And, change, (1 << mantissa) - 1);
            let nothing = builder.zero(bits.clone());
            let moves = builder.compare(Predicate::NotEqual, change, nothing);
            strays = builder.integer(Or, strays, moves);
            for (found, ends) in [(&mut rises, [new_r, r]), (&mut falls, [r, new_r])] {
                let distance = builder.integer(Sub, ends[0], ends[1]);
                let follows = builder.compare(Predicate::Equal, distance, step);
                *found = builder.integer(Or, *found, follows);
            }
        }

        let builder = &mut self.builder;
        let [from, to] = [x, r].map(|float| {
            let shifted = builder.integer_by(ShiftRight, float, mantissa);
            let exponent = builder.integer_by(And, shifted, 2 * bias + 1);
            clamp(builder, exponent, 1, 2 * bias)
        });
        let raised = builder.integer_by(Add, to, 3 * bias);
        let difference = builder.integer(Sub, raised, from);
        let clamped = clamp(builder, difference, 2 * bias, 4 * bias);
        let exponent = builder.integer_by(Sub, clamped, 2 * bias);
        let (size, signs) = (builder.integer_by(ShiftLeft, exponent, mantissa), builder.integer(Xor, x, r));
        let opposite = builder.integer_by(Xor, signs, u64::MAX);
        let signs = builder.select(rises, signs, opposite);
        let sign = builder.integer_by(And, signs, 1 << (8 * bits.element().size() - 1));
        let slope = builder.integer(Or, size, sign);
        let (slope, passes, zero) =
            (builder.bits(slope, ty.clone()), builder.integer(Or, rises, falls), builder.zero(ty.clone()));
        // It is a step function, though an outer derivative would find mantissas in it.
        let slope = builder.math(Math::detach, ty.clone(), &[slope]);
        let (stays, message) = (builder.not(passes), self.stop_message(&Reason::BitArithmetic));
        let is_lost = self.builder.integer(And, strays, stays);
        let lost = self.linear(Linear::Select, ty.clone(), &[is_lost, tangent, zero]);
        self.linear(Linear::Discard, Type::Void, &[lost, message]);
        let unknown = self.linear(Linear::Unknown, ty.clone(), &[message]);
        let otherwise = self.linear(Linear::Select, ty.clone(), &[is_lost, unknown, zero]);
        let passed = self.linear(Linear::Select, ty.clone(), &[passes, tangent, otherwise]);
        self.linear(Linear::Scale { guard: Guard::None }, ty, &[passed, slope])
    }

    /// The expression's value if these bits of one of its floats were flipped.
    fn evaluate_with(
        &mut self,
        expression: &Expression,
        (input, float): (Value, &Part),
        flipped: u64,
    ) -> Value {
        let (primal, builder) = (self.primal(), &mut self.builder);
        let ty =
            if float.ty.lanes() > 1 { bits_type(float) } else { Type::of_bytes(primal[input].ty.size()) };
        let (bits, mask) = (builder.bits(input, ty.clone()), builder.int(flipped.into(), ty));
        let mask = builder.integer_by(IntegerOp::ShiftLeft, mask, 8 * float.offset);
        let changed = builder.integer(IntegerOp::Xor, bits, mask);
        let mut latest = builder.bits(changed, primal[input].ty.clone());
        let mut changed = FxHashMap::from_iter([(input, latest)]);
        for &step in &expression.steps {
            let args: Operands =
                primal[step].args.iter().map(|arg| *changed.get(arg).unwrap_or(arg)).collect();
            latest = builder.emit(primal[step].op.clone(), primal[step].ty.clone(), &args);
            changed.insert(step, latest);
        }
        latest
    }
}

fn clamp(builder: &mut Builder, value: Value, least: u64, most: u64) -> Value {
    let [least, most] = [least, most].map(|bound| builder.int(bound.into(), builder.ty(value)));
    let (is_low, is_high) =
        (builder.compare(Predicate::Less, value, least), builder.compare(Predicate::Less, most, value));
    let raised = builder.select(is_low, least, value);
    builder.select(is_high, most, raised)
}
