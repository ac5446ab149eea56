//! The little language in which rules are written: arithmetic on terms emits instructions.

use super::Math;
use crate::ir::*;
use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// How a result changes with one argument.
#[derive(Clone, Copy, Debug)]
pub enum Partial {
    Constant(f64),
    Factor(Value),
    /// One where the condition holds, and zero elsewhere.
    Where(Value),
}

pub struct Emitter<'b, 'f> {
    pub builder: RefCell<&'b mut Builder<'f>>,
    /// The float type at which the rule is applied.
    pub ty: Type,
}

/// Hides the emitter's lifetimes from the rules.
pub trait Emit {
    fn with(&self, action: &mut dyn FnMut(&mut Builder, &Type) -> Value) -> Value;
}

impl Emit for Emitter<'_, '_> {
    fn with(&self, action: &mut dyn FnMut(&mut Builder, &Type) -> Value) -> Value {
        action(&mut self.builder.borrow_mut(), &self.ty)
    }
}

#[derive(Clone, Copy)]
pub struct Term<'e> {
    emitter: &'e dyn Emit,
    value: Value,
}

#[derive(Clone, Copy)]
pub struct Condition<'e>(Term<'e>);

/// A term, or a number that becomes one.
pub trait Operand<'e>: Copy {
    fn beside(self, other: Term<'e>) -> Term<'e>;
}

impl<'e> Operand<'e> for Term<'e> {
    fn beside(self, _: Term<'e>) -> Term<'e> {
        self
    }
}

impl<'e> Operand<'e> for f64 {
    fn beside(self, other: Term<'e>) -> Term<'e> {
        other.then(|builder, ty| builder.float(self, ty.clone()))
    }
}

impl<'e> Term<'e> {
    pub fn new(emitter: &'e dyn Emit, value: Value) -> Self {
        Term { emitter, value }
    }

    fn then(self, mut action: impl FnMut(&mut Builder, &Type) -> Value) -> Self {
        Term { value: self.emitter.with(&mut action), ..self }
    }

    pub fn apply(math: Math, args: &[Term<'e>]) -> Self {
        let values: Operands = args.iter().map(|arg| arg.value).collect();
        args[0].then(|builder, ty| builder.math(math, ty.clone(), &values))
    }

    pub fn number(self, number: f64) -> Self {
        number.beside(self)
    }

    /// An integer plus a constant.
    pub fn step(self, by: i32) -> Self {
        self.then(|builder, _| builder.integer_by(IntegerOp::Add, self.value, i64::from(by) as u64))
    }

    /// An integer as a float, in every lane.
    pub fn real(self) -> Self {
        self.then(|builder, ty| {
            let shape = builder.ty(self.value).with_element(ty.element().clone());
            let real = builder.cast(Cast::IntToFloat, self.value, shape);
            crate::tangent::splat(builder, real, ty)
        })
    }

    /// A constant of the type of C's `int`.
    pub fn int(self, number: u32) -> Self {
        self.then(|builder, _| builder.int(number.into(), Type::Int(32)))
    }

    fn compare(self, predicate: Predicate, other: impl Operand<'e>) -> Condition<'e> {
        let other = other.beside(self);
        Condition(self.then(|builder, _| builder.compare(predicate, self.value, other.value)))
    }

    pub fn equals(self, other: impl Operand<'e>) -> Condition<'e> {
        self.compare(Predicate::Equal, other)
    }

    pub fn differs(self, other: impl Operand<'e>) -> Condition<'e> {
        self.compare(Predicate::NotEqual, other)
    }

    pub fn below(self, other: impl Operand<'e>) -> Condition<'e> {
        self.compare(Predicate::Less, other)
    }
}

impl<'e> Condition<'e> {
    pub fn pick(self, yes: impl Operand<'e>, no: impl Operand<'e>) -> Term<'e> {
        let (yes, no) = (yes.beside(self.0), no.beside(self.0));
        self.0.then(|builder, _| builder.select(self.0.value, yes.value, no.value))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $math:ident),*) => {$(
        impl<'e, Right: Operand<'e>> $trait<Right> for Term<'e> {
            type Output = Term<'e>;

            fn $method(self, right: Right) -> Term<'e> {
                Term::apply(Math::$math, &[self, right.beside(self)])
            }
        }

        impl<'e> $trait<Term<'e>> for f64 {
            type Output = Term<'e>;

            fn $method(self, right: Term<'e>) -> Term<'e> {
                Term::apply(Math::$math, &[self.beside(right), right])
            }
        }
    )*};
}

operators!(Add add fadd, Sub sub fsub, Mul mul fmul, Div div fdiv);

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Term::apply(Math::fneg, &[self])
    }
}

impl From<f64> for Partial {
    fn from(number: f64) -> Partial {
        Partial::Constant(number)
    }
}

impl From<Term<'_>> for Partial {
    fn from(term: Term) -> Partial {
        Partial::Factor(term.value)
    }
}

impl From<Condition<'_>> for Partial {
    fn from(condition: Condition) -> Partial {
        Partial::Where(condition.0.value)
    }
}
