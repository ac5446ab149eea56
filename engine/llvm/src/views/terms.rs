//! Proves that what a loop stores into sinks is linear in what it loads from units, and finds the terms.
//!
//! A *term* stands for a source of derivatives: one comparison in one load from a unit, which is true for
//! at most one column. Each derivative is a sum over a few terms. One that goes round an inner loop would
//! have ever more, so there it becomes a term itself, whose columns are listed at run time.

use super::accesses::closure;
use super::callbacks::is_zero;
use super::columns::Columns;
use super::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// How many instructions the terms of one loop may come to.
const MOST_PARTS: usize = 200_000;

pub struct Terms {
    /// The derivatives, each after its operands unless it is a phi.
    pub values: Vec<Value>,
    /// The loads from units, and the phis that are listed at run time.
    pub sources: Vec<Value>,
    /// The sources that each derivative is a sum over.
    pub of: FxHashMap<Value, BTreeSet<usize>>,
    /// The stores into sinks.
    pub stores: Vec<Value>,
}

/// How an instruction is linear.
pub struct Form {
    /// The operands that are added, or chosen among.
    pub summands: Vec<u32>,
    /// The operand that is multiplied by another.
    pub scaled: Option<u32>,
}

pub fn form(columns: &Columns, value: Value, is_linear: impl Fn(Value) -> bool) -> Option<Form> {
    use Opcode::*;
    let is_fused = value.called_function().is_some_and(|callee| {
        ["llvm.fmuladd.", "llvm.fma."].iter().any(|name| callee.name().starts_with(name))
    });
    let factor =
        || [0, 1].into_iter().find(|&side| is_linear(value.operand(side)) || is_zero(value.operand(side)));
    let (summands, scaled) = match value.opcode()? {
        LLVMFAdd | LLVMFSub => (vec![0, 1], None),
        LLVMFNeg | LLVMFPExt | LLVMFPTrunc | LLVMFreeze | LLVMBitCast => (vec![0], None),
        LLVMPHI => ((0..value.operands().count() as u32).collect(), None),
        LLVMSelect => (vec![1, 2], None),
        LLVMFDiv => (Vec::new(), Some(0)),
        LLVMFMul => (Vec::new(), Some(factor()?)),
        _ if is_fused => (vec![2], Some(factor()?)),
        _ if columns.resolver.is_product(value) => (Vec::new(), Some(factor()?)),
        _ => return None,
    };
    let is_right = |(index, operand): (u32, Value)| match summands.contains(&index) || scaled == Some(index) {
        true => is_linear(operand) || is_zero(operand),
        false => !is_linear(operand),
    };
    (0..).zip(value.operands()).all(is_right).then_some(Form { summands, scaled })
}

impl Terms {
    pub fn find(columns: &Columns) -> Result<Terms, Obstacle> {
        let (mut sources, mut sink_loads, mut stores) = (Vec::new(), Vec::new(), Vec::new());
        for call in columns.instructions() {
            match columns.view_of(call) {
                Some((view, true)) if view.is_sink => stores.push(call),
                Some((view, false)) if view.is_sink => sink_loads.push(call),
                Some((_, false)) if columns.is_varying(call) => sources.push(call),
                _ => {}
            }
        }
        let roots = [&sources[..], &sink_loads].concat();
        let reached = closure(roots.clone(), |_, user| (!stores.contains(&user)).then_some(user));
        let linear: FxHashSet<Value> = reached.into_iter().collect();
        let values: Vec<Value> = columns.instructions().filter(|value| linear.contains(value)).collect();
        for &value in values.iter().filter(|value| !roots.contains(value)) {
            if value.is(Opcode::LLVMStore) {
                let remedy = "keep the values of each term in local variables";
                return obstacle(value, "a derivative passes through memory here", remedy);
            } else if form(columns, value, |operand| linear.contains(&operand)).is_none() {
                let remedy = "give every other input a derivative of zero, by `enzyme_const`";
                return obstacle(value, "this derivative is not linear in the view of the column", remedy);
            }
        }
        let is_fed = |store: &&Value| {
            (linear.contains(&store.operand(0)) || is_zero(store.operand(0)))
                && !store.arguments().skip(1).any(|argument| linear.contains(&argument))
        };
        if let Some(&store) = stores.iter().find(|store| !is_fed(store)) {
            return obstacle(store, "this entry is the same for every column", "seed it through a view");
        }
        let mut terms = Terms { values, sources, of: FxHashMap::default(), stores };
        while let Some(carried) = terms.spread(columns) {
            terms.sources.push(carried);
        }
        terms.check(columns).map(|()| terms)
    }

    pub fn sources_of(&self, value: Value) -> impl Iterator<Item = usize> + Clone {
        self.of.get(&value).into_iter().flatten().copied()
    }

    /// Returns the first phi that takes a term round the loop in which that term arises.
    fn spread(&mut self, columns: &Columns) -> Option<Value> {
        self.of = self.sources.iter().zip(0..).map(|(&source, number)| (source, [number].into())).collect();
        let computed: Vec<Value> =
            self.values.iter().copied().filter(|value| !self.of.contains_key(value)).collect();
        let mut grows = true;
        while std::mem::take(&mut grows) {
            for &value in &computed {
                let all: BTreeSet<usize> =
                    value.operands().flat_map(|operand| self.sources_of(operand)).collect();
                grows |= self.of.insert(value, all.clone()).unwrap_or_default() != all;
            }
        }
        let place = |value: Value| columns.places[&value.block()];
        computed.into_iter().filter(|value| value.is(Opcode::LLVMPHI)).find(|&phi| {
            let mut ways_round = phi.incoming().filter(|way| columns.places[&way.0] >= place(phi));
            ways_round
                .any(|way| self.sources_of(way.1).any(|source| place(self.sources[source]) >= place(phi)))
        })
    }

    fn check(&self, columns: &Columns) -> Result<(), Obstacle> {
        for &phi in self.sources.iter().filter(|source| source.is(Opcode::LLVMPHI)) {
            let lists = |value| {
                self.sources_of(value).filter(|&source| self.sources[source].is(Opcode::LLVMPHI)).count()
            };
            let is_plain = phi.ty().is_float() && columns.resolver.module.size_of(phi.ty()) <= 8;
            if let Some(value) =
                phi.operands().find(|&value| lists(value) > 1 || (!is_plain && value.is_instruction()))
            {
                return obstacle(
                    value,
                    "this derivative goes round a loop, and is no plain sum",
                    "sum the terms directly",
                );
            }
        }
        match self.of.values().map(BTreeSet::len).sum::<usize>() > MOST_PARTS {
            true => obstacle(
                self.sources[0],
                "one iteration reads too many inputs",
                "split it into smaller terms",
            ),
            false => Ok(()),
        }
    }

    /// Whether some way to a derivative passes the source by, so that its column may be an earlier one's.
    pub fn is_conditional(&self, source: usize) -> bool {
        let has = |value: Value| self.of.get(&value).is_some_and(|sources| sources.contains(&source));
        let mut phis =
            self.values.iter().filter(|phi| phi.is(Opcode::LLVMPHI) && **phi != self.sources[source]);
        phis.any(|&phi| has(phi) && !phi.operands().all(has))
    }

    /// The stores that add to what a guarded sink holds. It acts as memory only if its loads do no more.
    pub fn accumulations(&self, columns: &Columns) -> Result<FxHashSet<Value>, Obstacle> {
        let is_guarded = |load: &&Value| {
            load.is_used()
                && columns.view_of(**load).is_some_and(|(view, _)| view.is_sink && view.token.is_some())
        };
        let store_of = |&load: &Value| {
            self.store_of(load).ok_or((
                load,
                Problem::new(Code::View, "an output is read here", "only assign to outputs, or add to them"),
            ))
        };
        self.values.iter().filter(is_guarded).map(store_of).collect()
    }

    fn store_of(&self, load: Value) -> Option<Value> {
        let added = |&sum: &Value| match sum.users()[..] {
            [next] if next.is(Opcode::LLVMFAdd) || (next.is(Opcode::LLVMFSub) && next.operand(0) == sum) => {
                Some(next)
            }
            _ => None,
        };
        let &[store] = &std::iter::successors(Some(load), added).last()?.users()[..] else { return None };
        let (start, lane) = split(load.operand(0));
        let is_apart =
            |other: Value| matches!(split(other.operand(1)), (base, other) if base == start && other != lane);
        let mut later = std::iter::successors(load.next(), |step| step.next());
        let next_store = later.find(|&step| self.stores.contains(&step) && !is_apart(step));
        (next_store == Some(store) && store.operand(1) == load.operand(0)).then_some(store)
    }
}

/// An offset as some value plus a constant.
fn split(offset: Value) -> (Option<Value>, i64) {
    match (offset.as_signed(), offset.is(Opcode::LLVMAdd).then(|| offset.operand(1).as_signed()).flatten()) {
        (Some(constant), _) => (None, constant),
        (None, Some(constant)) => {
            let (start, more) = split(offset.operand(0));
            (start, constant.wrapping_add(more))
        }
        (None, None) => (Some(offset), 0),
    }
}
