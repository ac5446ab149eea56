//! The little language in which rules are written: arithmetic on terms emits steps.

use super::Math;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// The number that an emitter has given to a value.
pub type Id = u32;

/// How a result changes with one argument.
#[derive(Clone, Copy, Debug)]
pub enum Partial {
    Constant(f64),
    Factor(Id),
    /// One where the condition holds, and zero elsewhere.
    Where(Id),
}

/// What a rule asks of its emitter. Floats have the type at which the rule is applied.
pub enum Step {
    Number(f64),
    /// The least positive number that is normal.
    Tiny,
    /// A constant of the type of C's `int`.
    Int(u32),
    Apply(Math, Vec<Id>),
    /// An integer plus a constant.
    Plus(Id, i32),
    /// An integer as a float, in every lane.
    Real(Id),
    Equals(Id, Id),
    Differs(Id, Id),
    Below(Id, Id),
    Pick {
        condition: Id,
        yes: Id,
        no: Id,
    },
}

#[derive(Clone, Copy)]
pub struct Term<'e> {
    pub(super) emit: &'e dyn Fn(Step) -> Id,
    pub(super) value: Id,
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
        other.then(Step::Number(self))
    }
}

impl<'e> Term<'e> {
    fn then(self, step: Step) -> Self {
        Term { value: (self.emit)(step), ..self }
    }

    pub fn apply(math: Math, args: &[Term<'e>]) -> Self {
        args[0].then(Step::Apply(math, args.iter().map(|arg| arg.value).collect()))
    }

    pub fn number(self, number: f64) -> Self {
        number.beside(self)
    }

    /// The term, or the least positive normal number if that is larger.
    pub fn above_zero(self) -> Self {
        let tiny = self.then(Step::Tiny);
        self.below(tiny).pick(tiny, self)
    }

    pub fn step(self, by: i32) -> Self {
        self.then(Step::Plus(self.value, by))
    }

    pub fn real(self) -> Self {
        self.then(Step::Real(self.value))
    }

    pub fn int(self, number: u32) -> Self {
        self.then(Step::Int(number))
    }

    pub fn equals(self, other: impl Operand<'e>) -> Condition<'e> {
        Condition(self.then(Step::Equals(self.value, other.beside(self).value)))
    }

    pub fn differs(self, other: impl Operand<'e>) -> Condition<'e> {
        Condition(self.then(Step::Differs(self.value, other.beside(self).value)))
    }

    pub fn below(self, other: impl Operand<'e>) -> Condition<'e> {
        Condition(self.then(Step::Below(self.value, other.beside(self).value)))
    }
}

impl<'e> Condition<'e> {
    pub fn pick(self, yes: impl Operand<'e>, no: impl Operand<'e>) -> Term<'e> {
        let (yes, no) = (yes.beside(self.0).value, no.beside(self.0).value);
        self.0.then(Step::Pick { condition: self.0.value, yes, no })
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
