//! Integers and addresses as sums of multiples: of loop counters, and of values that are no such sum.
//!
//! A form holds modulo the width of its integer. So a counter is only followed into a wider one, or into an address,
//! where the host has shown that it does not wrap around.

use super::{Flow, Scope, inductions, repeats};
use crate::{Builder, Cast, Function, Index, IntegerOp, Op, Operands, Type, Value};
use std::collections::BTreeMap;

/// Deeper expressions count as atoms.
const DEEPEST: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    Value(Value),
    /// The number of the loop's iteration, from zero.
    Counter(Scope),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Affine {
    pub constant: i64,
    pub terms: BTreeMap<Atom, i64>,
}

impl Affine {
    pub fn number(constant: i64) -> Affine {
        Affine { constant, ..Affine::default() }
    }

    fn atom(atom: Atom) -> Affine {
        Affine { constant: 0, terms: [(atom, 1)].into() }
    }

    /// `self + factor * other`.
    pub fn plus(mut self, factor: i64, other: &Affine) -> Affine {
        self.constant = self.constant.wrapping_add(factor.wrapping_mul(other.constant));
        for (&atom, &multiple) in &other.terms {
            let sum = self.terms.entry(atom).or_default();
            *sum = sum.wrapping_add(factor.wrapping_mul(multiple));
        }
        self.terms.retain(|_, multiple| *multiple != 0);
        self
    }

    pub fn as_number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    fn has_counters(&self) -> bool {
        self.terms.keys().any(|atom| matches!(atom, Atom::Counter(_)))
    }

    /// What each iteration of the loop adds.
    pub fn stride(&self, scope: Scope) -> i64 {
        self.terms.get(&Atom::Counter(scope)).copied().unwrap_or(0)
    }

    /// Its value in the loop's first iteration.
    pub fn start(&self, scope: Scope) -> Affine {
        self.clone().plus(-self.stride(scope), &Affine::atom(Atom::Counter(scope)))
    }
}

#[derive(Clone, Copy)]
pub struct Forms<'f> {
    pub function: &'f Function,
    pub flow: &'f Flow,
}

impl Forms<'_> {
    pub fn of(self, value: Value) -> Affine {
        self.within(value, DEEPEST)
    }

    fn within(self, value: Value, depth: u32) -> Affine {
        let expanded = depth.checked_sub(1).and_then(|depth| self.expand(value, depth));
        let is_exact = |form: &Affine| !(self.function[value].source.may_wrap && form.has_counters());
        expanded.filter(is_exact).unwrap_or_else(|| Affine::atom(Atom::Value(value)))
    }

    fn expand(self, value: Value, depth: u32) -> Option<Affine> {
        let inst = &self.function[value];
        let bits = match inst.ty {
            Type::Int(bits @ ..=64) => bits,
            Type::Pointer(_) => 64,
            _ => return None,
        };
        if let Some(number) = self.function.signed_constant(value) {
            return Some(Affine::number(number));
        }
        let is_wide = |index: usize| {
            bits >= 32 && matches!(self.function[inst.args[index]].ty, Type::Int(32 | 64) | Type::Pointer(_))
        };
        let arg = |index: usize| is_wide(index).then(|| self.within(inst.args[index], depth));
        let times = |factor: i64, form: Affine| Affine::default().plus(factor, &form);
        Some(match &inst.op {
            Op::Identity | Op::Cast(Cast::Bits | Cast::SignExtend) => arg(0)?,
            Op::Integer(IntegerOp::Add) => arg(0)?.plus(1, &arg(1)?),
            Op::Integer(IntegerOp::Sub) => arg(0)?.plus(-1, &arg(1)?),
            Op::Integer(IntegerOp::Xor) if arg(1)?.as_number() == Some(-1) => {
                Affine::number(-1).plus(-1, &arg(0)?)
            }
            Op::Integer(IntegerOp::ShiftLeft) => {
                times(1 << arg(1)?.as_number().filter(|by| (0..16).contains(by))?, arg(0)?)
            }
            Op::Integer(IntegerOp::Mul) => match [arg(0)?, arg(1)?] {
                [form, factor] | [factor, form] if factor.terms.is_empty() => times(factor.constant, form),
                _ => return None,
            },
            Op::Address(address) => {
                let index = |term: &Index| {
                    let operand = term.operand as usize;
                    arg(operand).unwrap_or_else(|| Affine::atom(Atom::Value(inst.args[operand])))
                };
                let start = arg(0)?.plus(address.offset, &Affine::number(1));
                address.terms.iter().fold(start, |sum, term| sum.plus(term.scale, &index(term)))
            }
            Op::Phi(_) if is_wide(0) => self.induction(value, depth)?,
            _ => return None,
        })
    }

    fn induction(self, phi: Value, depth: u32) -> Option<Affine> {
        let scope = self.flow.loop_headed_by(self.flow.block_of(phi))?;
        let found = inductions(self.function, self.flow, scope).into_iter().find(|found| found.phi == phi)?;
        let next = &self.function[found.next];
        let number = || {
            next.args
                .iter()
                .find_map(|&arg| self.function.is_constant(arg).then(|| self.of(arg).as_number())?)
        };
        let step = match &next.op {
            Op::Address(address) => address.terms.is_empty().then_some(address.offset)?,
            Op::Integer(IntegerOp::Sub) => -number()?,
            _ => number()?,
        };
        Some(self.within(found.start, depth).plus(step, &Affine::atom(Atom::Counter(scope))))
    }

    /// The last value of the loop's counter.
    pub fn last(self, scope: Scope) -> Option<Affine> {
        Some(self.of(repeats(self.function, self.flow, scope)?))
    }

    /// Whether the atom stays the same while the loop runs.
    pub fn is_fixed(self, atom: Atom, scope: Scope) -> bool {
        !self.flow.encloses(
            scope,
            match atom {
                Atom::Value(value) => self.flow.scope(value),
                Atom::Counter(counted) => counted,
            },
        )
    }

    /// The form of a value that changes by a fixed step in each iteration of the loop.
    pub fn stepping(self, value: Value, scope: Scope) -> Option<Affine> {
        Some(self.of(value))
            .filter(|form| form.start(scope).terms.keys().all(|&atom| self.is_fixed(atom, scope)))
    }

    /// The greatest value that the form takes in the loops within `scope`.
    pub fn greatest(self, mut form: Affine, scope: Scope) -> Option<Affine> {
        while let Some((&Atom::Counter(inner), &multiple)) = form.terms.last_key_value()
            && inner != scope
            && self.flow.encloses(scope, inner)
        {
            form = form.start(inner);
            if multiple > 0 {
                form = form.plus(multiple, &self.last(inner)?);
            }
        }
        Some(form)
    }
}

/// Computes, before a loop, what a value that [`Forms::stepping`] accepts is in its first iteration.
pub fn at_start(builder: &mut Builder, flow: &Flow, scope: Scope, value: Value) -> Value {
    let inst = builder.function[value].clone();
    match inst.op {
        _ if !flow.encloses(scope, flow.scope(value)) => value,
        Op::Phi(_) => inst.incoming_from(flow.scopes[scope].preheader),
        _ => {
            let args: Operands = inst.args.iter().map(|&arg| at_start(builder, flow, scope, arg)).collect();
            builder.repeat(value, &args)
        }
    }
}

/// Computes the first byte, and the one after the last, that an access of `size` bytes touches in a loop.
pub fn extent(builder: &mut Builder, first: Value, stride: i64, size: u64, last: Value) -> [Value; 2] {
    let other = builder.index(first, last, stride);
    let [low, high] = if stride < 0 { [other, first] } else { [first, other] };
    [low, builder.offset(high, size as i64)]
}
