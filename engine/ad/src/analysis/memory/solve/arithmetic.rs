//! The transfer functions of address computations, integer arithmetic and conversions.
//!
//! Arithmetic keeps a pointer within its object. The one way to another object is to add a
//! [`Property::Distance`] that starts in the pointer's own. An address whose shadow cannot be had by doing
//! the same arithmetic on the shadow pointer gets [`Taint::Lost`]. An integer that is computed from the bytes
//! of a float gets [`Taint::Mangled`].

use super::{Solver, implied_types, objects_in};
use crate::analysis::memory::facts::{Fact, Property, declared_types};
use crate::analysis::memory::{FAR, Object, Offsets, Origin, Taint};
use crate::ir::{Address, Cast, Function, Inst, IntegerOp, Op, POINTER_BYTES, Program, Site, Type};

impl Solver<'_> {
    pub(super) fn address(&mut self, site: Site, address: &Address) {
        let inst = &self.program[site];
        let base = self.facts(site.with(inst.args[0]));
        let mut step = Offsets::exact(address.offset.clamp(-FAR, FAR));
        for term in &address.terms {
            let stride = term.scale.saturating_mul(term.multiple);
            let index = site.with(inst.args[term.operand as usize]);
            step =
                step.plus(Offsets::multiples(stride, term.least / term.multiple, term.most / term.multiple));
            self.give_integer_type(index);
            if term.scale == 1 {
                let offset = self.facts(index);
                self.add_to_value(site, &crossings(&objects_in(&base), &offset));
            }
        }
        for fact in base {
            match fact.property {
                Property::PointsTo(target) => {
                    self.add_to_value(site, &[Fact::points_to(target.object, target.at.plus(step))]);
                    if let Some(record @ Type::Struct(layout)) = &address.record
                        && self.typed_records.insert((target, layout.handle))
                    {
                        self.give_type(target.object, target.at, record);
                    }
                }
                Property::Taint(Taint::Lost) => self.add_to_value(site, &[fact]),
                _ => {}
            }
        }
    }

    /// A conversion between a float and `integer`, which is the operand or the result. A `double` holds any
    /// address exactly, so a program may use one as a handle.
    pub(super) fn conversion(&mut self, site: Site, integer: Site) {
        self.give_integer_type(integer);
        let operand = site.with(self.program[site].args[0]);
        let facts = self.facts(operand);
        let may_be_address = operand == integer || self.graph.values[operand].has(Taint::Lost);
        if may_be_address
            && [site, operand].iter().all(|&value| self.program[value].ty.size() == POINTER_BYTES)
        {
            for object in objects_in(&facts) {
                self.add_to_value(
                    site,
                    &[Fact::points_to(object, Offsets::ANY), Fact::taint(Taint::Lost, POINTER_BYTES as i64)],
                );
            }
        }
    }

    pub(super) fn arithmetic(&mut self, site: Site, op: IntegerOp) {
        let (function, inst) = (&self.program.functions[site.function], &self.program[site]);
        let size = inst.ty.size() as i64;
        let operands = [0, 1].map(|index| site.with(inst.args[index]));
        let facts = operands.map(|operand| self.facts(operand));
        let constant = function.int_constant(inst.args[1]).map(|number| number as i64);
        let keeps_pointers = may_yield_address(function, inst, op);
        // Otherwise the instruction only moves bytes, and their facts have been copied.
        let computes = self.graph.movements[site].is_none();

        let mut derived = Vec::new();
        for fact in facts.iter().flatten() {
            match fact.property {
                Property::Taint(Taint::Unseen) if computes => derived.push(Fact::taint(Taint::Unseen, size)),
                Property::Taint(Taint::Foreign | Taint::Lost) if keeps_pointers => derived.push(*fact),
                Property::Distance(_) if op == IntegerOp::Add => derived.push(*fact),
                Property::PointsTo(target) if keeps_pointers => {
                    if let (IntegerOp::Add, Some(step)) = (op, constant) {
                        derived.push(Fact::points_to(target.object, target.at.shift(step)));
                    } else if let (IntegerOp::Sub, Some(step)) = (op, constant) {
                        derived.push(Fact::points_to(target.object, target.at.shift(step.wrapping_neg())));
                    } else if computes {
                        // A block of the heap starts at a whole word, and so does an address that is aligned within it.
                        let is_aligned = op == IntegerOp::And
                            && constant.is_some_and(|mask| mask % POINTER_BYTES as i64 == 0)
                            && matches!(self.graph.objects[target.object].origin, Origin::Heap(_));
                        let words = Offsets::multiples(POINTER_BYTES as i64, i64::MIN, i64::MAX);
                        derived.push(Fact::points_to(
                            target.object,
                            if is_aligned { words } else { Offsets::ANY },
                        ));
                    }
                }
                _ => {}
            }
        }
        let [left, right] = facts.each_ref().map(|facts| objects_in(facts));
        match op {
            IntegerOp::Add => {
                derived.extend(crossings(&left, &facts[1]));
                derived.extend(crossings(&right, &facts[0]));
            }
            IntegerOp::Sub => derived.extend(self.distances(&right, &left)),
            _ => {}
        }
        if !objects_in(&derived).is_empty() {
            derived.extend(implied_types(&Type::POINTER));
            let offsets_one_pointer = match op {
                IntegerOp::Add | IntegerOp::And | IntegerOp::Or => left.is_empty() || right.is_empty(),
                IntegerOp::Sub => right.is_empty(),
                IntegerOp::Xor => constant.is_some(),
                _ => false,
            };
            if computes && !(offsets_one_pointer && inst.ty == Type::WORD) {
                derived.push(Fact::taint(Taint::Lost, size));
            }
        }
        if computes && operands.iter().any(|&operand| self.graph.values[operand].any_floats()) {
            derived.push(Fact::taint(Taint::Mangled, size));
        }
        self.add_to_value(site, &derived);
        if computes {
            for value in [operands[0], operands[1], site] {
                self.give_integer_type(value);
            }
        }
    }

    /// The difference of two addresses is a distance between their objects, unless both are known to be in
    /// one block.
    fn distances(&self, from: &[Object], to: &[Object]) -> Vec<Fact> {
        let is_one_block = |object: Object| match self.graph.objects[object].origin {
            Origin::Global(_) | Origin::Argument(_) => true,
            Origin::Stack(site) | Origin::Heap(site) => {
                site.function == Program::root() && self.runs_once.contains(site.value)
            }
            Origin::Unknown | Origin::Thrown | Origin::Behind(_) => false,
        };
        let pairs = from.iter().flat_map(|&from| to.iter().map(move |&to| [from, to]));
        let crossing = pairs.filter(|&[from, to]| from != to || !is_one_block(from));
        crossing.map(|ends| Fact { at: Offsets::ZERO, property: Property::Distance(ends) }).collect()
    }

    fn give_integer_type(&mut self, site: Site) {
        self.add_to_value(site, &declared_types(&self.program[site].ty));
    }
}

/// Whether the result may still be an address. A remainder, a few low bits and the difference of two
/// addresses are not.
fn may_yield_address(function: &Function, inst: &Inst, op: IntegerOp) -> bool {
    let (left, right) = (inst.args[0], inst.args[1]);
    if inst.ty.size() < POINTER_BYTES {
        return false;
    }
    match op {
        IntegerOp::Remainder => false,
        IntegerOp::And => {
            !function.int_constant(right).is_some_and(|mask| (0..1 << 32).contains(&(mask as i64)))
        }
        IntegerOp::Sub => {
            let subtracts_address = function[right].op == Op::Cast(Cast::Bits)
                && function[function[right].args[0]].ty.is_pointer();
            !subtracts_address || function.is_constant(left)
        }
        _ => true,
    }
}

/// The facts of a sum of a pointer into the objects `from` and an offset that may be a distance from one of
/// them.
fn crossings(from: &[Object], offset: &[Fact]) -> Vec<Fact> {
    let mut found = Vec::new();
    for fact in offset {
        if let Property::Distance([start, end]) = fact.property
            && from.contains(&start)
        {
            found
                .extend([Fact::points_to(end, Offsets::ANY), Fact::taint(Taint::Lost, POINTER_BYTES as i64)]);
        }
    }
    found
}
