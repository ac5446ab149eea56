//! Integer arithmetic on the bits of floats: masks, blends, and sums that change an exponent.
//!
//! Hand-written `fabs`, `ldexp` and vector blends treat a float as an integer. The values within such an
//! expression are no numbers of any use, so the expression is differentiated as a whole, from the floats that
//! enter it to the floats that leave it.
//!
//! The method is a finite difference of one bit, at run time. The expression either passes an input's
//! mantissa on, or ignores it. Evaluating it again with one bit of that mantissa flipped tells which. If the
//! result moves by the same step, the slope is the power of two between the two exponents, with a sign.
//!
//! If a flip moves the result's mantissa by anything else, and a derivative passes that way, the program
//! stops. An expression with other operations than masks, sums and moves is a fault, which tags mend.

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

/// An expression with more steps than this is a fault.
const LARGEST_EXPRESSION: usize = 64;

/// Whether the instruction can be a step within an expression on bits.
pub(super) fn is_bit_operation(inst: &Inst) -> bool {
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
            || (analysis.activity.is_active(site)
                && (!is_bit_operation(inst) || analysis.classes.has_tags(site)))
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

/// The layout of an IEEE float.
#[derive(Clone, Copy)]
struct Format {
    mantissa_bits: u64,
    exponent_bias: u64,
}

impl Format {
    fn of(kind: FloatKind) -> Option<Format> {
        match kind {
            FloatKind::Single => Some(Format { mantissa_bits: 23, exponent_bias: 127 }),
            FloatKind::Double => Some(Format { mantissa_bits: 52, exponent_bias: 1023 }),
            _ => None,
        }
    }
}

/// A float, or a vector of floats, within an integer value.
#[derive(Clone, Copy)]
struct Embedded<'p> {
    value: Value,
    part: &'p Part,
}

/// How a result responds when bits of an input's mantissa are flipped. Each is a truth value for each lane.
struct Response {
    /// For some flip, the result's bits move by the same step as the input's.
    rises: Value,
    /// For some flip, they move by the opposite step.
    falls: Value,
    /// Some flip changes the result's mantissa at all.
    changes: Value,
}

/// The integers that have the shape of a part's floats.
fn bits_type(part: &Part) -> Type {
    part.ty.with_element(Type::of_bytes(part.ty.element().size()))
}

impl Lineariser<'_> {
    /// The tangent of an integer operation or a bit cast. A step within an expression has none of its own.
    pub(super) fn tangent_of_bit_operation(&mut self, value: Value, parts: &[Part]) -> Outcome<Tangent> {
        let follows_step = self.primal()[value].args.iter().any(|&arg| self.inner_steps.contains(arg));
        if let Some(movement) = self.analysis.graph.movement(self.site(value))
            && !follows_step
            && !self.has_mixed_bytes(value)
            && let Ok(tangent) = self.tangent_of_movement(value, movement, parts)
        {
            return Ok(tangent);
        }
        if !self.expression_ends.contains(value) {
            self.inner_steps.insert(value);
            return Ok(Tangent::new());
        }
        let mut expression = Expression::default();
        self.collect(value, &mut expression)?;
        match self.follow_mantissas(value, parts, &expression)? {
            Some(tangent) => Ok(tangent),
            None => self.without_rule(value, parts),
        }
    }

    fn has_mixed_bytes(&self, value: Value) -> bool {
        self.analysis.has_mixed_bytes(self.site(value))
    }

    /// An active computation without a rule is a fault. But in a request that cannot have tags, operands that
    /// only may hold floats are taken for integers, and the program checks that no derivative is lost.
    pub(super) fn without_rule(&mut self, value: Value, parts: &[Part]) -> Outcome<Tangent> {
        let mut expression = Expression::default();
        self.collect(value, &mut expression)?;
        let primal = self.primal();
        let is_float = |mut input: Value| {
            while is_bit_operation(&primal[input]) {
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
        // A conversion of an integer is a step function. Any other result may still be the bits of a float.
        if primal[value].op == Op::Cast(Cast::IntToFloat) {
            return Ok(Tangent::new());
        }
        let unknown = |part: &Part| (part.clone(), self.linear(Linear::Unknown, part.ty.clone(), &[message]));
        Ok(parts.iter().map(unknown).collect())
    }

    /// Adds a step to the expression, after the inner steps from which it is computed.
    fn collect(&self, step: Value, expression: &mut Expression) -> Outcome {
        for &operand in &self.primal()[step].args {
            if expression.steps.contains(&operand) || expression.inputs.contains(&operand) {
                continue;
            }
            if self.inner_steps.contains(operand) {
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
        if Format::of(kind).is_none() || parts.iter().any(|part| part.content != parts[0].content) {
            return None;
        }
        if ty.lanes() == 1 {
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

    /// The tangent of the expression that ends at `value`, or `None` if the method does not apply to it.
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
        // Such an operand is active, but nothing says where its floats are.
        let has_untyped_input = |&step: &Value| {
            primal[step].args.iter().any(|&arg| {
                !is_bit_operation(&primal[arg])
                    && self.analysis.activity.is_active(self.site(arg))
                    && self.tangents[arg].is_empty()
                    && !primal[arg].ty.has_floats()
            })
        };
        if self.has_mixed_bytes(value)
            || (self.analysis.request.can_tag()
                && expression.steps.iter().any(|&step| self.has_mixed_bytes(step)))
            || expression.steps.iter().any(has_untyped_input)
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
                    let input = Embedded { value: input, part: &float };
                    let term = self.term(expression, input, Embedded { value, part: &result }, derivative);
                    sum = Some(self.add_term(sum, term));
                }
            }
            tangent.extend(sum.map(|sum| (result, sum)));
        }
        Ok(Some(tangent))
    }

    /// What one float of the inputs adds to the tangent of one float of the result.
    fn term(&mut self, expression: &Expression, input: Embedded, result: Embedded, tangent: Value) -> Value {
        let ty = result.part.ty.clone();
        let format = ty.float_kind().and_then(Format::of).expect("only these are followed");
        let bits = [input, result]
            .map(|float| self.builder.bytes_of(float.value, float.part.offset, bits_type(result.part)));
        let response = self.response(expression, format, [input, result], bits);
        let slope = slope(&mut self.builder, format, bits, response.rises);
        let slope = self.builder.bits(slope, ty.clone());
        let passes = self.builder.integer(IntegerOp::Or, response.rises, response.falls);
        let zero = self.builder.zero(ty.clone());
        // The slope is a step function, though an outer derivative would find mantissas in it.
        let slope = self.builder.math(Math::detach, ty.clone(), &[slope]);

        let does_not_pass = self.builder.not(passes);
        let message = self.stop_message(&Reason::BitArithmetic);
        let is_lost = self.builder.integer(IntegerOp::And, response.changes, does_not_pass);
        // Forward mode stops at the first of these, and reverse mode at the second.
        let lost = self.linear(Linear::Select, ty.clone(), &[is_lost, tangent, zero]);
        self.linear(Linear::Discard, Type::Void, &[lost, message]);
        let unknown = self.linear(Linear::Unknown, ty.clone(), &[message]);
        let otherwise = self.linear(Linear::Select, ty.clone(), &[is_lost, unknown, zero]);

        let passed = self.linear(Linear::Select, ty.clone(), &[passes, tangent, otherwise]);
        self.linear(Linear::Scale { guard: Guard::None }, ty, &[passed, slope])
    }

    /// Evaluates the expression with the lowest bit of the input's mantissa flipped, and with the highest.
    /// Both are needed: rounding by a mask drops the lowest and still passes the number on, and a table's
    /// index takes the highest.
    fn response(
        &mut self,
        expression: &Expression,
        format: Format,
        [input, result]: [Embedded; 2],
        [input_bits, result_bits]: [Value; 2],
    ) -> Response {
        use IntegerOp::*;
        let ty = bits_type(result.part);
        let mut no = || self.builder.zero(ty.with_element(Type::BOOL));
        let mut response = Response { rises: no(), falls: no(), changes: no() };
        for flipped in [1, 1 << (format.mantissa_bits - 1)] {
            let changed = self.evaluate_with(expression, input, flipped);
            let builder = &mut self.builder;
            let new_input = builder.integer_by(Xor, input_bits, flipped);
            let new_result = builder.bytes_of(changed, result.part.offset, ty.clone());
            let step = builder.integer(Sub, new_input, input_bits);
            let change = builder.integer(Xor, new_result, result_bits);
            let change = builder.integer_by(And, change, (1 << format.mantissa_bits) - 1);
            let nothing = builder.zero(ty.clone());
            let changes = builder.compare(Predicate::NotEqual, change, nothing);
            response.changes = builder.integer(Or, response.changes, changes);
            for (found, to, from) in [
                (&mut response.rises, new_result, result_bits),
                (&mut response.falls, result_bits, new_result),
            ] {
                let distance = builder.integer(Sub, to, from);
                let follows = builder.compare(Predicate::Equal, distance, step);
                *found = builder.integer(Or, *found, follows);
            }
        }
        response
    }

    /// The expression's value if these bits of one of its floats were flipped.
    fn evaluate_with(
        &mut self,
        expression: &Expression,
        Embedded { value: input, part: float }: Embedded,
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

/// The bits of the slope of a result whose mantissa follows its input's: a signed power of two.
fn slope(builder: &mut Builder, format: Format, [input, result]: [Value; 2], rises: Value) -> Value {
    use IntegerOp::*;
    let Format { mantissa_bits, exponent_bias: bias } = format;
    // A subnormal number has the scale of the least normal exponent.
    let [from, to] = [input, result].map(|float| {
        let shifted = builder.integer_by(ShiftRight, float, mantissa_bits);
        let exponent = builder.integer_by(And, shifted, 2 * bias + 1);
        clamp(builder, exponent, 1, 2 * bias)
    });
    // The biased exponent is `to - from + bias`. Comparisons are unsigned, so it is clamped with `2 * bias`
    // added.
    let raised = builder.integer_by(Add, to, 3 * bias);
    let difference = builder.integer(Sub, raised, from);
    let clamped = clamp(builder, difference, 2 * bias, 4 * bias);
    let exponent = builder.integer_by(Sub, clamped, 2 * bias);
    let magnitude = builder.integer_by(ShiftLeft, exponent, mantissa_bits);

    let signs = builder.integer(Xor, input, result);
    let opposite = builder.integer_by(Xor, signs, u64::MAX);
    let signs = builder.select(rises, signs, opposite);
    let sign_bit = 1 << (8 * builder.ty(input).element().size() - 1);
    let sign = builder.integer_by(And, signs, sign_bit);
    builder.integer(Or, magnitude, sign)
}

fn clamp(builder: &mut Builder, value: Value, least: u64, most: u64) -> Value {
    let [least, most] = [least, most].map(|bound| builder.int(bound.into(), builder.ty(value)));
    let is_low = builder.compare(Predicate::Less, value, least);
    let is_high = builder.compare(Predicate::Less, most, value);
    let raised = builder.select(is_low, least, value);
    builder.select(is_high, most, raised)
}
