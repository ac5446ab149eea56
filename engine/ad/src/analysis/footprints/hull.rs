//! The hull of an access in a nest of loops: the least range of bytes that holds all that it touches.
//!
//! An address that is linear in each counter has its extremes at the *corners* of the nest, where each loop is in its
//! first or its last iteration. Code before the nest computes the corners, and takes the least and the greatest.
//! There is no hull if a trip count is unknown, or if the address depends on something that the nest computes otherwise.

use super::polynomial::{Polynomial, Symbol};
use super::{Footprint, Footprints};
use crate::flow::Scope;
use crate::ir::{Block, Builder, Cast, IntegerOp, Predicate, Type, Value};
use rustc_hash::FxHashMap;

const MOST_CORNERS: usize = 16;

#[derive(Clone)]
pub struct Hull {
    /// The corners that may be the first byte, and those that may be the one after the last.
    starts: Vec<Polynomial>,
    ends: Vec<Polynomial>,
    /// For each loop, about as many iterations as it has.
    trip_counts: Vec<Polynomial>,
    /// The terms of the address that are a pointer, or change within the nest.
    pattern: Polynomial,
}

impl Footprints<'_> {
    pub fn hull(&self, footprint: &Footprint, nest: Scope) -> Option<Hull> {
        let flow = self.flow;
        let changes = |symbol: Symbol| flow.encloses(nest, self.home(symbol));
        let is_pointer =
            |symbol: Symbol| matches!(symbol, Symbol::Value(value) if self.function[value].ty.is_pointer());
        let in_pattern = |symbol: &Symbol| changes(*symbol) || is_pointer(*symbol);
        let mut hull = Hull {
            starts: vec![footprint.address.clone()],
            ends: vec![footprint.address.plus(&footprint.size)],
            trip_counts: Vec::new(),
            pattern: footprint
                .address
                .terms()
                .filter(|(monomial, _)| monomial.iter().any(in_pattern))
                .collect(),
        };
        for scope in flow.loops_apart_from(flow.scope(footprint.access), flow.scopes[nest].parent) {
            let (counter, last) = (Symbol::Counter(scope), footprint.last(scope)?);
            let first = Polynomial::default();
            hull.starts = corners(&hull.starts, counter, last, 1)?;
            hull.ends = corners(&hull.ends, counter, last, -1)?;
            for count in &mut hull.trip_counts {
                *count = count.with(
                    counter,
                    if count.slope(counter).is_some_and(i128::is_negative) { &first } else { last },
                )?;
            }
            hull.trip_counts.push(last.offset(1));
        }
        let is_at_hand = |symbol: Symbol| match symbol {
            Symbol::Counter(scope) => scope != nest && flow.encloses(scope, nest),
            _ => !changes(symbol),
        };
        let all_are_at_hand = hull.forms().flat_map(Polynomial::symbols).all(is_at_hand);
        all_are_at_hand.then_some(hull)
    }

    /// The conditions, each with its value, under which the block runs in an iteration of the nest. Absent if the way there
    /// is more intricate. If they always hold, both ends of the hull of an access in the block are bytes that it touches.
    pub fn guards_within(&self, inner: Block, nest: Scope) -> Option<Vec<(Value, bool)>> {
        let mut guards = Vec::new();
        for block in self.dominators_of(inner).take_while(|&block| block != self.flow.scopes[nest].header) {
            if !self.flow.always_leads(self.function, self.dominators.parent(block)?, block) {
                guards.push(self.guard_of(block)?);
            }
        }
        Some(guards)
    }
}

/// The forms in a loop's first and last iteration. One that evidently moves in `direction` only needs the first, and
/// one that moves against it the last.
fn corners(
    forms: &[Polynomial],
    counter: Symbol,
    last: &Polynomial,
    direction: i128,
) -> Option<Vec<Polynomial>> {
    let mut found = Vec::new();
    for form in forms {
        if !form.is_linear_in(counter) {
            return None;
        }
        let moves = form.slope(counter).map(i128::signum);
        for (end, is_beaten_by) in [(&0.into(), -direction), (last, direction)] {
            let corner = form.with(counter, end)?;
            if moves != Some(is_beaten_by) && !found.contains(&corner) {
                found.push(corner);
            }
        }
    }
    (found.len() <= MOST_CORNERS).then_some(found)
}

/// The value of the counter of each loop around a nest.
pub type Counters = FxHashMap<Scope, Value>;

impl Hull {
    fn forms(&self) -> impl Iterator<Item = &Polynomial> {
        self.starts.iter().chain(&self.ends).chain(&self.trip_counts)
    }

    /// Takes in another access, if that moves through the same array in the same way.
    pub fn merge(&mut self, other: &Hull) -> bool {
        let is_alike = self.pattern == other.pattern;
        if is_alike {
            self.starts.extend_from_slice(&other.starts);
            self.ends.extend_from_slice(&other.ends);
        }
        is_alike
    }

    /// The loops around the nest whose counters it needs.
    pub fn outer_loops(&self) -> impl Iterator<Item = Scope> {
        self.forms().flat_map(Polynomial::symbols).filter_map(|symbol| match symbol {
            Symbol::Counter(scope) => Some(scope),
            _ => None,
        })
    }

    /// Emits the first address and the one after the last, as words.
    pub fn emit_bounds(&self, builder: &mut Builder, counters: &Counters) -> [Value; 2] {
        [(&self.starts, true), (&self.ends, false)].map(|(corners, wants_least)| {
            let mut extreme = emit(builder, &corners[0], counters);
            for corner in &corners[1..] {
                let corner = emit(builder, corner, counters);
                let is_less = builder.compare(Predicate::Less, corner, extreme);
                let [yes, no] = if wants_least { [corner, extreme] } else { [extreme, corner] };
                extreme = builder.select(is_less, yes, no);
            }
            extreme
        })
    }

    /// Emits an estimate of how often the access runs.
    pub fn emit_runs(&self, builder: &mut Builder, counters: &Counters) -> Value {
        let mut product = builder.word(1);
        for count in &self.trip_counts {
            let count = emit(builder, count, counters);
            product = builder.integer(IntegerOp::Mul, product, count);
        }
        product
    }
}

fn emit(builder: &mut Builder, form: &Polynomial, counters: &Counters) -> Value {
    let mut sum = builder.word(0);
    for (monomial, coefficient) in form.terms() {
        let mut product = builder.word(coefficient as u64);
        for symbol in monomial {
            let factor = match symbol {
                Symbol::Counter(scope) => counters[&scope],
                Symbol::Value(value) if builder.ty(value).is_pointer() => builder.bits(value, Type::WORD),
                Symbol::Value(value) => builder.cast(Cast::SignExtend, value, Type::WORD),
                _ => unreachable!("a hull is of one time"),
            };
            product = builder.integer(IntegerOp::Mul, product, factor);
        }
        sum = builder.integer(IntegerOp::Add, sum, product);
    }
    sum
}
