//! The dependence test: proves that no run of a write touches what an earlier run of a load has read.
//!
//! The write runs later in the same iteration of all the loops that the two share, or in a later iteration of one of
//! them. Each such case is proved apart, from the distance between the two addresses:
//!
//! - The *range test* shows that the write always lies above the load, or always below.
//! - *Delinearisation* shows that they lie in different columns: the distance is no multiple of a row's length.

use super::polynomial::{Monomial, Polynomial, Symbol};
use super::{Footprint, Footprints};
use crate::flow::Scope;
use crate::ir::Value;

const MOST_ROW_LENGTHS: usize = 3;

impl Footprints<'_> {
    /// False if that is not proved. It speaks of one call of the function.
    pub fn never_overwrites(&self, write: Value, load: Value) -> bool {
        let flow = self.flow;
        if self.prover.is_exhausted() {
            return false;
        }
        let (Some(written), Some(read)) = (self.of(write), self.of(load)) else { return false };
        let mut shared: Vec<Scope> = flow.loops_apart_from(flow.scope(load), Scope::BODY).collect();
        shared.retain(|&scope| flow.encloses(scope, flow.scope(write)));

        let innermost = shared.first().copied().unwrap_or(Scope::BODY);
        if flow.position(write) > flow.position(load)
            && !self.are_apart(&read, &self.later(&written, innermost))
        {
            return false;
        }
        shared.iter().rev().all(|&scope| {
            let later = self.later(&written, flow.scopes[scope].parent);
            let counter = Polynomial::from(Symbol::Counter(scope)).offset(1).plus(&Symbol::Slack(0).into());
            later
                .with(Symbol::LaterCounter(scope), &counter)
                .is_some_and(|later| self.are_apart(&read, &later))
        })
    }

    /// The access at another time within the same iteration of the scope.
    fn later(&self, footprint: &Footprint, scope: Scope) -> Footprint {
        let rename = |symbol: Symbol| match symbol {
            _ if self.flow.encloses(self.home(symbol), scope) => symbol,
            Symbol::Value(value) => Symbol::LaterValue(value),
            Symbol::Counter(counted) => Symbol::LaterCounter(counted),
            _ => unreachable!("a footprint is of one time"),
        };
        Footprint {
            access: footprint.access,
            address: footprint.address.renamed(rename),
            size: footprint.size.renamed(rename),
            facts: footprint.facts.iter().map(|fact| fact.renamed(rename)).collect(),
            lasts: Vec::new(),
        }
    }

    fn are_apart(&self, read: &Footprint, written: &Footprint) -> bool {
        let distance = written.address.minus(&read.address);
        let is_pointer = |symbol: Symbol| matches!(symbol, Symbol::Value(value) | Symbol::LaterValue(value) if self.function[value].ty.is_pointer());
        if distance.symbols().any(is_pointer) {
            return false;
        }
        let mut facts = written.facts.clone();
        facts.retain(|fact| !read.facts.contains(fact));
        facts.extend_from_slice(&read.facts);
        let is_above = |distance: &Polynomial| self.prover.proves(&distance.minus(&read.size), &facts);
        let is_below =
            |distance: &Polynomial| self.prover.proves(&distance.negated().minus(&written.size), &facts);
        if is_above(&distance) || is_below(&distance) {
            return true;
        }
        row_lengths(read).iter().any(|length| {
            let (columns, row) = (distance.remainder(length), Polynomial::from_iter([length.clone()]));
            (is_above(&columns) && is_below(&columns.minus(&row)))
                || (is_below(&columns) && is_above(&columns.plus(&row)))
        })
    }
}

impl Footprint {
    fn with(&self, symbol: Symbol, replacement: &Polynomial) -> Option<Footprint> {
        Some(Footprint {
            access: self.access,
            address: self.address.with(symbol, replacement)?,
            size: self.size.with(symbol, replacement)?,
            facts: self.facts.iter().filter_map(|fact| fact.with(symbol, replacement)).collect(),
            lasts: Vec::new(),
        })
    }
}

/// The strides of the counters that step over more than one element.
fn row_lengths(footprint: &Footprint) -> Vec<(Monomial, i128)> {
    let mut lengths = Vec::new();
    for (mut factors, coefficient) in footprint.address.terms() {
        let Some(counter) = factors.iter().position(|symbol| matches!(symbol, Symbol::Counter(_))) else {
            continue;
        };
        factors.remove(counter);
        let length = (factors, coefficient.abs());
        if Polynomial::from_iter([length.clone()]) != footprint.size && !lengths.contains(&length) {
            lengths.push(length);
        }
    }
    lengths.split_off(lengths.len().saturating_sub(MOST_ROW_LENGTHS))
}
