//! The chain rule for float arithmetic: the tangent of a result is the sum of its operands' tangents, each
//! times a partial.
//!
//! The partials come from the table of [rules](crate::rules). This module also decides which products get a
//! [`Guard`]. A derivative that is exactly zero must give zero even where the partial is infinite, but
//! guarding every product is slow. So a product is guarded if its value may go unselected, or if its partial
//! is *singular*: computed from something that has a pole, such as a quotient by a variable.

use super::{Analysis, Lineariser, partials};
use crate::analysis::activity::Usage;
use crate::ir::{Constant, Guard, Linear, Op, Value};
use crate::request::Mode;
use crate::rules::{Math, Partial};

impl Lineariser<'_> {
    /// `None` if the tangent is zero.
    pub(super) fn chain_rule(&mut self, value: Value, math: Math) -> Option<Value> {
        let args = &self.primal()[value].args;
        let tangents: Vec<Option<Value>> = args.iter().map(|&arg| self.tangent_of_float(arg)).collect();
        match tangents[..] {
            [first, second] if math.is_extreme() => {
                return self.tangent_of_extreme(value, math, first, second);
            }
            // Adding and subtracting a magic number rounds. An active operand is no such number, so the sum
            // is plain.
            [sum, Some(_), _] if math == Math::rounded => return sum,
            _ => {}
        }
        let mut sum = None;
        for (index, tangent) in tangents.into_iter().enumerate() {
            if let Some(tangent) = tangent
                && math.depends_on(index)
            {
                let term = self.times_partial(value, math, tangent, index);
                sum = Some(self.add_term(sum, term));
            }
        }
        // The partial after those of the operands is their common factor.
        Some(self.times_partial(value, math, sum?, math.rule().integers.len()))
    }

    /// The tangent of a minimum or a maximum. In a tie, an active argument counts as above a constant one.
    fn tangent_of_extreme(
        &mut self,
        value: Value,
        math: Math,
        first: Option<Value>,
        second: Option<Value>,
    ) -> Option<Value> {
        let inst = &self.primal()[value];
        let mut args = inst.args.clone();
        let (first, second) = match (first, second) {
            (Some(first), second) => (first, second),
            (None, second) => {
                args.reverse();
                (second?, None)
            }
        };
        let second = second.unwrap_or_else(|| self.builder.zero(inst.ty.clone()));
        let Partial::Where(is_first) = partials::emit(&mut self.builder, math, &args, value, 0) else {
            unreachable!("the partials of a minimum or a maximum are conditions")
        };
        Some(self.linear(Linear::Select, inst.ty.clone(), &[Value::from_u32(is_first), first, second]))
    }

    /// Multiplies a tangent by a partial of `value`, or by their common factor.
    fn times_partial(&mut self, value: Value, math: Math, tangent: Value, index: usize) -> Value {
        let (ty, first_new) = (self.builder.ty(value), self.builder.function.values.len() as u32);
        let args = &self.primal()[value].args;
        let partial = partials::emit(&mut self.builder, math, args, value, index);
        for new in first_new..self.builder.function.values.len() as u32 {
            self.note_if_singular(Value::from_u32(new));
        }
        match partial {
            Partial::Constant(1.0) => tangent,
            Partial::Constant(number) => {
                let factor = self.builder.float(number, ty.clone());
                self.linear(Linear::Scale { guard: Guard::None }, ty, &[tangent, factor])
            }
            Partial::Factor(factor) => {
                let factor = Value::from_u32(factor);
                let guard = self.guard(value, math, index, factor);
                self.linear(Linear::Scale { guard }, ty, &[tangent, factor])
            }
            Partial::Where(condition) => {
                let zero = self.builder.zero(ty.clone());
                self.linear(Linear::Select, ty, &[Value::from_u32(condition), tangent, zero])
            }
        }
    }

    /// Which zeros may meet an infinity in the product with a partial, although the true product is zero.
    fn guard(&self, value: Value, math: Math, index: usize, factor: Value) -> Guard {
        let Analysis { request, activity, .. } = self.analysis;
        let constant_factor = match self.builder.function[factor].op {
            Op::Constant(Constant::Float(number)) => Some(number),
            _ => None,
        };
        if constant_factor.is_some_and(f64::is_normal) {
            return Guard::None;
        }
        if request.strong_zero || math == Math::strong_product {
            return Guard::Both;
        }
        // An argument that has overflowed has an infinite tangent, and a function that levels off has a zero
        // partial.
        if request.mode == Mode::Forward && math.saturates(index) && !self.is_positive_power(value, math) {
            return Guard::Both;
        }
        if math == Math::guarded_product {
            return Guard::Derivative;
        }
        if constant_factor == Some(0.0) {
            return Guard::None;
        }
        let is_singular = self.singular.contains(factor);
        let needs_guard = match (request.mode, activity.usage(self.site(value))) {
            (Mode::Reverse, Usage::Optional) => true,
            // An infinite operand then spoils the result itself, so only a pole of the partial needs the
            // guard.
            (Mode::Reverse, Usage::InResult) => is_singular && math.may_blow_up(),
            _ => is_singular,
        };
        if needs_guard { Guard::Derivative } else { Guard::None }
    }

    fn is_positive_power(&self, value: Value, math: Math) -> bool {
        let primal = self.primal();
        math == Math::pow
            && matches!(primal[primal[value].args[1]].op, Op::Constant(Constant::Float(power)) if power > 0.0)
    }

    /// Marks a float as singular if its operation has a pole, or if an operand is singular.
    pub(super) fn note_if_singular(&mut self, value: Value) {
        let function = &*self.builder.function;
        let inst = &function[value];
        let blows_up = match inst.op {
            Op::Math(Math::fdiv) => !function.is_constant(inst.args[1]),
            Op::Math(math) => math.may_blow_up() && !inst.args.iter().all(|&arg| function.is_constant(arg)),
            _ => false,
        };
        if inst.ty.float_kind().is_some()
            && (blows_up || inst.args.iter().any(|&arg| self.singular.contains(arg)))
        {
            self.singular.insert(value);
        }
    }
}
