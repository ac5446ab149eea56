//! Footprints: which bytes an access touches in a nest of loops.
//!
//! An address becomes a [`Polynomial`] in the loops' counters, so a row's length need not be a constant. With it come
//! the *facts* that hold wherever the access runs: each counter lies within its loop's trip count, and the
//! comparisons that guard the access have come out in its favour. Two questions are answered from those:
//!
//! | Module | Question | Answered |
//! |---|---|---|
//! | [`dependence`] | Can a write touch what a load has read before? | When compiling |
//! | [`hull`] | Between which two addresses does an access stay? | By code that runs before the nest |
//!
//! Invariant: wherever the access runs, the polynomial is its address and the facts are true. Arithmetic on a narrow
//! integer is followed only if the host or the [`Prover`] shows that it does not wrap around. Arithmetic on words is
//! taken not to overflow on its way to a valid address. Whatever is not followed is a symbol, of which nothing is known
//! but its type.

mod dependence;
mod hull;
mod polynomial;
mod prover;

pub use hull::{Counters, Hull};

use crate::flow::{Flow, Scope, inductions, repeats};
use crate::ir::{
    Address, Block, Cast, Dominators, Function, Inst, IntegerOp, Op, Predicate, Terminator, Type, Value,
};
use polynomial::{Polynomial, Symbol};
use prover::Prover;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// Deeper expressions count as symbols.
const DEEPEST: u32 = 12;
/// How many dominators of an access are searched for guards.
const FARTHEST_GUARD: usize = 24;
const PIVOTS_FOR_A_FUNCTION: usize = 2000;

/// Where one load, store, copy or fill goes.
#[derive(Clone)]
pub struct Footprint {
    access: Value,
    address: Polynomial,
    size: Polynomial,
    /// None of these is negative.
    facts: Vec<Polynomial>,
    /// The counter's last value, for each counted loop around the access.
    lasts: Vec<(Scope, Polynomial)>,
}

impl Footprint {
    /// Whether the address is the same in all iterations of the loop, other counters being equal.
    pub fn is_repeated_by(&self, scope: Scope) -> bool {
        !self.address.has(Symbol::Counter(scope))
    }

    pub fn has_same_address(&self, other: &Footprint) -> bool {
        self.address == other.address
    }

    fn last(&self, scope: Scope) -> Option<&Polynomial> {
        self.lasts.iter().find(|(counted, _)| *counted == scope).map(|(_, last)| last)
    }
}

/// The analysis of one function. It does its work when asked.
pub struct Footprints<'f> {
    function: &'f Function,
    flow: &'f Flow,
    dominators: Dominators,
    prover: Prover,
    known: RefCell<FxHashMap<Value, Option<Rc<Footprint>>>>,
}

impl<'f> Footprints<'f> {
    pub fn new(function: &'f Function, flow: &'f Flow) -> Self {
        let (dominators, prover) = (Dominators::new(function), Prover::with_budget(PIVOTS_FOR_A_FUNCTION));
        Footprints { function, flow, dominators, prover, known: RefCell::default() }
    }

    /// Of a load, or of what a store, a copy or a fill writes.
    pub fn of(&self, access: Value) -> Option<Rc<Footprint>> {
        self.known.borrow_mut().entry(access).or_insert_with(|| self.find(access).map(Rc::new)).clone()
    }

    fn find(&self, access: Value) -> Option<Footprint> {
        let inst = &self.function[access];
        let address = match inst.op {
            Op::Load(_) | Op::Copy(_) | Op::Fill => inst.args[0],
            Op::Store(_) => inst.args[1],
            _ => return None,
        };
        let mut reader = Reader { of: self, facts: Vec::new(), ranges: Vec::new(), lasts: Vec::new() };
        let dominating: Vec<Block> = self.dominators_of(self.flow.block_of(access)).collect();
        for (distance, &block) in dominating.iter().enumerate().rev() {
            if distance < FARTHEST_GUARD {
                reader.learn_guard(block);
            }
            if let Some(scope) = self.flow.loop_headed_by(block)
                && self.flow.encloses(scope, self.flow.scope(access))
            {
                reader.learn_trip_count(scope);
            }
        }
        let size = match inst.op {
            Op::Copy(_) | Op::Fill if self.function[inst.args[2]].ty != Type::WORD => return None,
            Op::Copy(_) | Op::Fill => reader.congruent(inst.args[2], DEEPEST),
            _ => i128::from(self.function.accessed_type(inst).size()).into(),
        };
        let address = reader.congruent(address, DEEPEST);
        Some(Footprint { access, address, size, facts: reader.facts, lasts: reader.lasts })
    }

    /// From the block itself upwards.
    fn dominators_of(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |&block| self.dominators.parent(block))
    }

    /// If the block runs exactly when its one predecessor's condition has some value: the condition and that value.
    fn guard_of(&self, block: Block) -> Option<(Value, bool)> {
        let [predecessor] = self.flow.predecessors[block][..] else { return None };
        match self.function.blocks[predecessor].terminator {
            Terminator::Branch(condition, yes, no) if yes != no => Some((condition, yes == block)),
            _ => None,
        }
    }

    /// The innermost scope in whose iterations the symbol may change.
    fn home(&self, symbol: Symbol) -> Scope {
        match symbol {
            Symbol::Value(value) | Symbol::LaterValue(value) => self.flow.scope(value),
            Symbol::Counter(scope) | Symbol::LaterCounter(scope) => scope,
            Symbol::Slack(_) => Scope::BODY,
        }
    }
}

/// Reads values as polynomials, on the way from the function's entry down to an access.
struct Reader<'r> {
    of: &'r Footprints<'r>,
    facts: Vec<Polynomial>,
    /// The facts that only say how large a narrow integer can be.
    ranges: Vec<Polynomial>,
    lasts: Vec<(Scope, Polynomial)>,
}

fn width(ty: &Type) -> Option<u32> {
    match *ty {
        Type::Int(bits @ 8..=64) => Some(bits),
        Type::Pointer(_) => Some(64),
        _ => None,
    }
}

/// The engine's own instructions promise nothing.
fn may_wrap(inst: &Inst) -> bool {
    inst.source.may_wrap || inst.source.origin.is_none()
}

impl Reader<'_> {
    fn learn_guard(&mut self, block: Block) {
        let Some((condition, holds)) = self.of.guard_of(block) else { return };
        let inst = &self.of.function[condition];
        let (lesser, greater, is_strict) = match (&inst.op, &inst.args[..]) {
            (Op::Compare(Predicate::Below), &[left, right]) => (left, right, true),
            (Op::Compare(Predicate::Above), &[left, right]) => (right, left, true),
            (Op::Compare(Predicate::AtMost), &[left, right]) => (left, right, false),
            (Op::Compare(Predicate::AtLeast), &[left, right]) => (right, left, false),
            _ => return,
        };
        if !matches!(self.of.function[lesser].ty, Type::Int(32 | 64)) {
            return;
        }
        let [lesser, greater] = [lesser, greater].map(|side| self.signed(side, may_wrap(inst), DEEPEST));
        let margin = greater.minus(&lesser).offset(-i128::from(is_strict));
        self.facts.push(if holds { margin } else { margin.negated().offset(-1) });
    }

    fn learn_trip_count(&mut self, scope: Scope) {
        if let Some(last) = repeats(self.of.function, self.of.flow, scope) {
            let last = self.congruent(last, DEEPEST);
            self.facts.push(last.minus(&Symbol::Counter(scope).into()));
            self.lasts.push((scope, last));
        }
    }

    fn lies_within(&self, form: &Polynomial, least: i128, most: i128) -> bool {
        let facts = [&self.ranges[..], &self.facts].concat();
        self.of.prover.proves(&form.offset(-least), &facts)
            && self.of.prover.proves(&form.negated().offset(most), &facts)
    }

    fn symbol(&mut self, value: Value) -> Polynomial {
        let form = Polynomial::from(Symbol::Value(value));
        if let Type::Int(bits @ ..64) = self.of.function[value].ty {
            let half = 1 << (bits - 1);
            let bounds = [form.offset(half), form.negated().offset(half - 1)];
            if !self.ranges.contains(&bounds[0]) {
                self.ranges.extend(bounds);
            }
        }
        form
    }

    /// The value, taken as signed.
    fn signed(&mut self, value: Value, may_wrap: bool, depth: u32) -> Polynomial {
        let form = self.congruent(value, depth);
        match self.of.function[value].ty {
            Type::Int(bits @ ..64)
                if may_wrap && !self.lies_within(&form, -(1 << (bits - 1)), (1 << (bits - 1)) - 1) =>
            {
                self.symbol(value)
            }
            _ => form,
        }
    }

    /// Equal to the value, but for a multiple of two to the power of its width.
    fn congruent(&mut self, value: Value, depth: u32) -> Polynomial {
        let expanded = depth.checked_sub(1).and_then(|depth| self.expand(value, depth));
        expanded.unwrap_or_else(|| self.symbol(value))
    }

    fn expand(&mut self, value: Value, depth: u32) -> Option<Polynomial> {
        let function = self.of.function;
        let (inst, args) = (&function[value], &function[value].args);
        let bits = width(&inst.ty)?;
        if let Some(number) = function.signed_constant(value) {
            return Some(i128::from(number).into());
        }
        let constant = |index: usize| function.signed_constant(args[index]);
        Some(match &inst.op {
            Op::Identity => self.congruent(args[0], depth),
            Op::Cast(Cast::Bits) => {
                let (from, form) = (width(&function[args[0]].ty)?, self.congruent(args[0], depth));
                (from >= bits || self.lies_within(&form, 0, (1 << from) - 1)).then_some(form)?
            }
            Op::Cast(Cast::SignExtend) => self.signed(args[0], may_wrap(inst), depth),
            Op::Integer(IntegerOp::Add) => {
                self.congruent(args[0], depth).plus(&self.congruent(args[1], depth))
            }
            Op::Integer(IntegerOp::Sub) => {
                self.congruent(args[0], depth).minus(&self.congruent(args[1], depth))
            }
            Op::Integer(IntegerOp::Mul) => self.scaled(args[0], args[1], depth)?,
            Op::Integer(IntegerOp::Xor) if constant(1) == Some(-1) => {
                self.congruent(args[0], depth).negated().offset(-1)
            }
            Op::Integer(IntegerOp::ShiftLeft) => self
                .congruent(args[0], depth)
                .times(&(1 << constant(1).filter(|by| (0..31).contains(by))?).into())?,
            Op::Address(address) => {
                self.congruent(args[0], depth).plus(&self.distance(inst, address, depth)?)
            }
            Op::Phi(_) => self.induction(value, depth)?,
            _ => return None,
        })
    }

    /// A product by a huge constant is a hash, which is meant to overflow.
    fn scaled(&mut self, left: Value, right: Value, depth: u32) -> Option<Polynomial> {
        let product = self.congruent(left, depth).times(&self.congruent(right, depth))?;
        let is_modest = product.terms().all(|(_, coefficient)| coefficient.abs() < 1 << 31);
        is_modest.then_some(product)
    }

    /// The bytes that an indexing adds.
    fn distance(&mut self, inst: &Inst, address: &Address, depth: u32) -> Option<Polynomial> {
        let mut sum = Polynomial::from(i128::from(address.offset));
        for term in &address.terms {
            let index = self.signed(inst.args[term.operand as usize], may_wrap(inst), depth);
            sum = sum.plus(&index.times(&i128::from(term.scale).into())?);
        }
        Some(sum)
    }

    fn induction(&mut self, phi: Value, depth: u32) -> Option<Polynomial> {
        let Footprints { function, flow, .. } = *self.of;
        let scope = flow.loop_headed_by(flow.block_of(phi))?;
        let found = inductions(function, flow, scope).into_iter().find(|found| found.phi == phi)?;
        let next = &function[found.next];
        let step = match &next.op {
            Op::Address(address) => self.distance(next, address, depth)?,
            Op::Integer(IntegerOp::Sub) => self.congruent(next.args[1], depth).negated(),
            _ => self.congruent(next.args[usize::from(next.args[0] == phi)], depth),
        };
        Some(self.congruent(found.start, depth).plus(&step.times(&Symbol::Counter(scope).into())?))
    }
}
