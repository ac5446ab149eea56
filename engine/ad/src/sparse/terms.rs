//! Finds the sparsity pattern of each tangent, by a forward data-flow analysis to a fixed point.
//!
//! A *source* is a load from a unit. Each tangent is a sum of *terms*: for each of a few sources, a coefficient times
//! what that source loaded when it last ran. A tangent that carries a source round an inner loop would break this
//! invariant, since it needs the source's earlier runs too. Its phi therefore becomes a source itself, whose terms are
//! kept in a list at run time. A phi whose list would have to join two others is an obstacle.

use super::columns::ColumnLoop;
use super::tangents::Tangents;
use super::{Obstacle, Reason};
use crate::ir::{Function, Linear, Op, Type, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Each term of each tangent costs an instruction, and one loop may have this many.
const MOST_TERMS: usize = 200_000;

/// An index into [`Terms::sources`].
pub type SourceId = usize;

pub struct Terms {
    /// The loads from units, and then the phis that have lists.
    pub sources: Vec<Value>,
    unit_count: usize,
    patterns: FxHashMap<Value, BTreeSet<SourceId>>,
    /// The sources that some way to a tangent passes by. Their last run may then be no part of that tangent.
    conditional: BTreeSet<SourceId>,
}

impl Terms {
    pub fn find(columns: &ColumnLoop, function: &Function, tangents: &Tangents) -> Result<Terms, Obstacle> {
        let mut terms = Terms {
            sources: tangents.units.clone(),
            unit_count: tangents.units.len(),
            patterns: FxHashMap::default(),
            conditional: BTreeSet::new(),
        };
        let is_phi = |&value: &Value| matches!(function[value].op, Op::Linear(Linear::Phi(_)));
        let mut phis: Vec<Value> = tangents.operations.iter().copied().filter(is_phi).collect();
        terms.propagate(function, tangents);
        while let Some(index) =
            phis.iter().position(|&phi| terms.is_carried(columns, function, tangents, phi))
        {
            terms.sources.push(phis.remove(index));
            terms.propagate(function, tangents);
        }
        terms.check(function)?;
        for phi in phis {
            let is_bypassed =
                |&source: &SourceId| !function[phi].args.iter().all(|&arg| terms.has(arg, source));
            let bypassed: Vec<SourceId> = terms.of(phi).filter(is_bypassed).collect();
            terms.conditional.extend(bypassed);
        }
        Ok(terms)
    }

    /// The sources that a tangent is a sum over.
    pub fn of(&self, tangent: Value) -> impl Iterator<Item = SourceId> {
        self.patterns.get(&tangent).into_iter().flatten().copied()
    }

    pub fn is_list(&self, source: SourceId) -> bool {
        source >= self.unit_count
    }

    pub fn is_conditional(&self, source: SourceId) -> bool {
        self.conditional.contains(&source)
    }

    fn has(&self, tangent: Value, source: SourceId) -> bool {
        self.patterns.get(&tangent).is_some_and(|pattern| pattern.contains(&source))
    }

    fn propagate(&mut self, function: &Function, tangents: &Tangents) {
        self.patterns =
            self.sources.iter().zip(0..).map(|(&value, source)| (value, [source].into())).collect();
        let mut computed = tangents.operations.clone();
        computed.retain(|value| !self.patterns.contains_key(value));
        let mut has_grown = true;
        while has_grown {
            has_grown = false;
            for &value in &computed {
                let pattern: BTreeSet<SourceId> =
                    function[value].args.iter().flat_map(|&arg| self.of(arg)).collect();
                has_grown |= pattern.len() > self.of(value).count();
                self.patterns.insert(value, pattern);
            }
        }
    }

    /// Whether a back edge brings the phi a source that does not stand before the phi's loop.
    fn is_carried(&self, columns: &ColumnLoop, function: &Function, tangents: &Tangents, phi: Value) -> bool {
        let start = columns.flow.index_of(tangents.blocks[&phi]);
        let is_later = |block| columns.flow.index_of(block) >= start;
        function[phi].incoming().any(|(from, tangent)| {
            is_later(from) && self.of(tangent).any(|source| is_later(tangents.blocks[&self.sources[source]]))
        })
    }

    fn check(&self, function: &Function) -> Result<(), Obstacle> {
        for &phi in &self.sources[self.unit_count..] {
            // A list holds doubles.
            let fits = matches!(function[phi].ty, Type::Float(kind) if kind.size() <= 8);
            for &tangent in &function[phi].args {
                let lists = self.of(tangent).filter(|&source| self.is_list(source)).count();
                if lists > 1 || (!fits && !function.is_constant(tangent)) {
                    return Err(Reason::NoPlainSum.at(&function[tangent]));
                }
            }
        }
        if self.patterns.values().map(BTreeSet::len).sum::<usize>() > MOST_TERMS {
            return Err(Reason::TooManyTerms.at(&function[self.sources[0]]));
        }
        Ok(())
    }
}
