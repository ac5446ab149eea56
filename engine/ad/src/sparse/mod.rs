//! Sparse inversion: makes a loop over the columns of a Jacobian or a Hessian run once, for all its columns.
//!
//! The input is the function that holds the loop, with the derivative inlined, and with each access through a view
//! turned into a call of that view's callback. A *unit* is a view that loads zero unless its offset belongs to the
//! column. A *sink* loads zero, and accumulates what is stored.
//!
//! The method is forward mode with sparse tangents, whose patterns are found when compiling:
//!
//! 1. `columns` finds the loop, and `effects` proves that only its stores into sinks are visible.
//! 2. `tangents` restates all that follows from the loads of units as [`Linear`](crate::ir::Linear) operations.
//! 3. `terms` finds, for each tangent, the loads that it is a sum over.
//! 4. `units` solves for the one column in which a load is not zero.
//! 5. `invert` repeats each linear operation for each term, and `rows` stores each term into its sink.
//!
//! Invariant: each sink gets the same sum for each offset and column as from the loop, though in other terms and in
//! another order. If any step cannot prove its part, the result is an [`Obstacle`], and the loop stays as it is.

mod columns;
mod effects;
mod emit;
mod expressions;
mod invert;
mod obstacle;
mod rows;
mod tangents;
mod terms;
#[cfg(test)]
mod tests;
mod units;

pub use columns::ColumnLoop;
pub use obstacle::{Obstacle, Reason};

use crate::ir::{FunctionId, Program, Site};
use rustc_hash::FxHashMap;

/// What the host knows of a program whose root makes views. The other functions are their callbacks.
#[derive(Clone, Debug, Default)]
pub struct Views {
    pub all: Vec<View>,
    pub calls: FxHashMap<Site, CallKind>,
}

#[derive(Clone, Copy, Debug)]
pub struct View {
    pub kind: ViewKind,
    /// Takes the offset, and then the view's own operands. It is absent if the root does not call it.
    pub load: Option<FunctionId>,
    /// Takes the value, and then the same.
    pub store: Option<FunctionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViewKind {
    /// It may be a unit: its load is one block without effects, and tests integers for equality.
    Unit,
    /// With `acts_as_memory`, the inverted loop must have the results that zeroed memory would give in its place.
    Sink {
        acts_as_memory: bool,
    },
    Other,
}

/// What a call does that the IR shows only as an `Op::External`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    /// Marks where a unit is made. Its operands are the view's own.
    Anchor,
    /// Calls a function with the attribute `enzyme_sparse_accumulate`.
    Accumulates,
    /// Returns memory on the tape.
    Reserves,
    /// Only changes the tape or the stack, or stops the program.
    Bookkeeping,
    /// Writes to memory, and is the runtime's routine or an atomic operation, not the user's function.
    Writes,
}

impl View {
    fn is_sink(&self) -> bool {
        matches!(self.kind, ViewKind::Sink { .. })
    }

    fn acts_as_memory(&self) -> bool {
        self.kind == ViewKind::Sink { acts_as_memory: true }
    }
}

impl ColumnLoop<'_> {
    /// Returns the program with this loop inverted.
    ///
    /// So that the host can edit its function in place, the root keeps its blocks and edges, and each of its
    /// instructions either stays as it is or becomes the constant zero. All new control flow is in new functions.
    pub fn invert(&self) -> Result<Program, Obstacle> {
        effects::check(self)?;
        let (function, tangents) = tangents::restate(self)?;
        let terms = terms::Terms::find(self, &function, &tangents)?;
        invert::invert(self, function, &tangents, &terms)
    }
}
