//! Makes a loop over columns run once, with each derivative as a coefficient for each of its terms.

use super::callbacks::is_hint;
use super::columns::Columns;
use super::terms::{Form, Terms, form};
use super::units::{is_nonzero, variable};
use super::*;
use crate::binding::IntPredicate::LLVMIntNE;
use enzyme_cc_ad::ir::FloatKind;
use rustc_hash::FxHashMap;

/// The lengths of the rows that get a second copy of their code, for when they are full.
const FULL_ROWS: std::ops::RangeInclusive<usize> = 3..=16;

/// The variables that say what a source last was.
enum Source {
    Unit(Vec<[Value; 3]>),
    /// The end of a list of terms.
    List(Value),
}

struct Inverter<'i> {
    columns: &'i Columns<'i>,
    module: Module,
    terms: &'i Terms,
    sources: Vec<Source>,
    is_conditional: Vec<bool>,
    coefficients: FxHashMap<(Value, usize), Value>,
    /// The memory of all lists.
    lists: Value,
}

/// Until it can no longer fail, this only adds code that nothing uses.
pub fn invert(columns: &Columns) -> Result<(), Obstacle> {
    let (terms, module) = (&Terms::find(columns)?, columns.resolver.module);
    let accumulations = terms.accumulations(columns)?;
    let is_conditional = (0..terms.sources.len()).map(|source| terms.is_conditional(source)).collect();
    let (sources, coefficients) = Default::default();
    let lists = variable(columns, module.pointer(0));
    let mut inverter = Inverter { columns, module, terms, sources, is_conditional, coefficients, lists };
    let leftovers: Vec<Value> = columns
        .instructions()
        .filter(|&step| {
            columns
                .view_of(step)
                .is_some_and(|(view, stores)| view.is_sink || (!stores && columns.is_varying(step)))
                || (is_hint(step) && columns.is_varying(step))
        })
        .collect();
    for &source in &terms.sources {
        let found = match source.is(Opcode::LLVMPHI) {
            true => Source::List(variable(columns, module.int(64))),
            false => Source::Unit(columns.solve_unit(source)?),
        };
        inverter.sources.push(found);
    }
    inverter.run_once();
    inverter.split_values();
    inverter.list_phis();
    for &store in &terms.stores {
        let is_guarded = columns.view_of(store).is_some_and(|found| found.0.token.is_some());
        inverter.store(store, is_guarded && !accumulations.contains(&store));
    }
    leftovers.into_iter().for_each(Value::discard_call);
    columns.counter.replace_with(columns.first);
    Ok(())
}

impl Inverter<'_> {
    fn run_once(&self) {
        let (header, truth) = (self.columns.counter.block(), self.module.int(1));
        let is_first = Builder::before(self.module, self.columns.counter).phi(truth);
        for (block, _) in self.columns.counter.incoming() {
            is_first.add_incoming(block, truth.int((block != self.columns.latch).into()));
        }
        let exit = header.terminator();
        exit.set_condition(Builder::before(self.module, exit).binary(
            Opcode::LLVMAnd,
            is_first,
            exit.condition(),
        ));
        if self.sources.iter().any(|source| matches!(source, Source::List(_))) {
            let builder = Builder::before(self.module, self.columns.latch.terminator());
            builder.call(self.columns.resolver.runtime.routine("drop_terms"), &[self.lists]);
        }
    }

    fn coefficient(&self, value: Value, source: usize) -> Option<Value> {
        match self.terms.sources[source] == value {
            true => Some(value.ty().real(1.0)),
            false => self.coefficients.get(&(value, source)).copied(),
        }
    }

    /// Repeats each linear operation for each term. Where a term is absent, zero times anything is zero.
    fn split_values(&mut self) {
        let (terms, mut phis) = (self.terms, Vec::new());
        for &value in terms.values.iter().filter(|value| !terms.sources.contains(value)) {
            let builder = Builder::before(self.module, value);
            for source in terms.sources_of(value) {
                let coefficient = if value.is(Opcode::LLVMPHI) {
                    phis.push((value, source));
                    builder.phi(value.ty())
                } else {
                    let form = form(self.columns, value, |operand| terms.of.contains_key(&operand));
                    let operands = value.operands().map(|operand| self.coefficient(operand, source));
                    apply(&builder, value, &form.expect("it is linear"), operands.collect())
                };
                self.coefficients.insert((value, source), coefficient);
            }
        }
        for (phi, source) in phis {
            for (block, value) in phi.incoming() {
                let incoming = self.coefficient(value, source).unwrap_or(phi.ty().zero());
                self.coefficients[&(phi, source)].add_incoming(block, incoming);
            }
        }
    }

    /// For each column of a value's units: whether it counts, the column, and the entry.
    fn entries(&self, builder: &Builder, value: Value) -> Vec<[Value; 3]> {
        let mut entries = Vec::new();
        for source in self.terms.sources_of(value) {
            let Source::Unit(variables) = &self.sources[source] else { continue };
            let coefficient = self.coefficient(value, source).expect("it has the term");
            for [counts, column, weight] in
                variables.iter().map(|slots| slots.map(|slot| builder.load(slot.allocated_type(), slot)))
            {
                let counts = match self.is_conditional[source] {
                    true => builder.binary(Opcode::LLVMAnd, counts, is_nonzero(builder, coefficient)),
                    false => counts,
                };
                let entry =
                    builder.binary(Opcode::LLVMFMul, coefficient, builder.float_cast(weight, value.ty()));
                entries.push([counts, column, entry]);
            }
        }
        entries
    }

    /// The ends of a value's lists, each with its coefficient as a double.
    fn lists_of(&self, builder: &Builder, value: Value) -> Vec<[Value; 2]> {
        let list = |source: usize| {
            let Source::List(end) = self.sources[source] else { return None };
            let scale =
                builder.float_cast(self.coefficient(value, source)?, self.module.float(FloatKind::Double));
            Some([builder.load(self.module.int(64), end), scale])
        };
        self.terms.sources_of(value).filter_map(list).collect()
    }

    fn list_phis(&self) {
        let (runtime, word, double) =
            (self.columns.resolver.runtime, self.module.int(64), self.module.float(FloatKind::Double));
        for (&phi, source) in self.terms.sources.iter().zip(&self.sources) {
            let &Source::List(variable) = source else { continue };
            let end = Builder::before(self.module, phi).phi(word);
            for (block, value) in phi.incoming() {
                let builder = &Builder::before(self.module, block.terminator());
                let earlier = self.lists_of(builder, value).pop().map_or(word.zero(), |[end, scale]| {
                    builder.call(runtime.routine("scale_terms"), &[self.lists, end, scale])
                });
                let add = |end, [counts, column, entry]: [Value; 3]| {
                    let term =
                        [counts, builder.int_cast(column, word, true), builder.float_cast(entry, double)];
                    builder.call(runtime.routine("add_term"), &[&[self.lists, end][..], &term].concat())
                };
                end.add_incoming(block, self.entries(builder, value).into_iter().fold(earlier, add));
            }
            let first =
                phi.block().instructions().find(|step| !step.is(Opcode::LLVMPHI)).expect("a block ends");
            Builder::before(self.module, first).store(end, variable);
        }
    }

    fn emit(&self, builder: &Builder, store: Value, column: Value, entry: Value) {
        self.columns.call_at(builder, store, column).set_operand(0, entry);
    }

    /// Most rows have all their entries. Those are emitted without a branch between them, so that a sink
    /// which appends to a list keeps its length in a register.
    fn emit_row(&self, builder: &Builder, store: Value, entries: &[[Value; 3]]) {
        let (mut next, effect) = (store, self.module.intrinsic("llvm.sideeffect", &[]));
        if FULL_ROWS.contains(&entries.len()) {
            let is_present = |&[counts, _, entry]: &[Value; 3]| {
                builder.select(counts, is_nonzero(builder, entry), counts.ty().zero())
            };
            let both = |one, other| builder.binary(Opcode::LLVMAnd, one, other);
            let is_full = entries.iter().map(is_present).reduce(both).expect("there are some");
            builder.only_if(store, is_full, || {
                entries.iter().for_each(|&[_, column, entry]| self.emit(builder, store, column, entry));
            });
            let is_partial = builder.binary(Opcode::LLVMXor, is_full, is_full.ty().int(1));
            builder.only_if(store, is_partial, || next = builder.call(effect, &[]));
        }
        let builder = &Builder::before(self.module, next);
        for &[counts, column, entry] in entries {
            builder.only_if(next, counts, || {
                // LLVM would merge this branch, which is nearly always taken, with the sink's test for zero.
                builder.call(effect, &[]);
                self.emit(builder, store, column, entry);
            });
        }
    }

    /// A store that overwrites first stores into the column -1, for the sink to forget what it has.
    fn store(&self, store: Value, overwrites: bool) {
        let (builder, value) = (&Builder::before(self.module, store), store.operand(0));
        let (counter, runtime) = (self.columns.counter.ty(), self.columns.resolver.runtime);
        if overwrites {
            self.emit(builder, store, counter.int(u64::MAX.into()), value.ty().zero());
        }
        self.emit_row(builder, store, &self.entries(builder, value));
        // The store may lie in another block by now.
        let builder = &Builder::before(self.module, store);
        for [end, scale] in self.lists_of(builder, value) {
            let [factor, column, entry] =
                [scale.ty(), end.ty(), scale.ty()].map(|ty| variable(self.columns, ty));
            builder.store(scale, factor);
            let more = |at: Value| builder.compare_ints(LLVMIntNE, at, at.ty().zero());
            let start = builder.call(runtime.routine("next_term"), &[self.lists, end, factor]);
            builder.repeat_before(store, start, more, |at| {
                let earlier =
                    builder.call(runtime.routine("read_term"), &[self.lists, at, factor, column, entry]);
                let [column, entry] = [column, entry].map(|slot| builder.load(slot.allocated_type(), slot));
                let (column, entry) =
                    (builder.int_cast(column, counter, true), builder.float_cast(entry, value.ty()));
                self.emit(builder, store, column, entry);
                earlier
            });
        }
    }
}

/// A linear operation on the coefficients that its operands have. The sign of the first is taken out, so
/// that the two ends of a difference share all their work.
fn apply(builder: &Builder, value: Value, form: &Form, mut operands: Vec<Option<Value>>) -> Value {
    let negate =
        |number: Value| if number.is(Opcode::LLVMFNeg) { number.operand(0) } else { builder.negate(number) };
    let first = *operands.iter().flatten().next().expect("some operand has the term");
    let is_alone = operands.iter().flatten().count() == 1;
    let is_sum =
        value.is(Opcode::LLVMFAdd) || form.scaled.is_some_and(|scaled| operands[scaled as usize].is_none());
    if value.is(Opcode::LLVMFNeg) || (value.is(Opcode::LLVMFSub) && operands[0].is_none()) {
        return negate(first);
    } else if is_alone && (is_sum || value.is(Opcode::LLVMFSub)) {
        return first;
    }
    let are_floats = value.ty().is_float() && first.ty().is_float();
    let is_negative =
        are_floats && (first.is(Opcode::LLVMFNeg) || first.as_float().is_some_and(|number| number < 0.0));
    if is_negative {
        operands.iter_mut().flatten().for_each(|operand| *operand = negate(*operand));
    }
    let copy = value.copy();
    for index in form.summands.iter().copied().chain(form.scaled) {
        copy.set_operand(index, operands[index as usize].unwrap_or(value.operand(index).ty().zero()));
    }
    builder.insert(copy);
    if is_negative { negate(copy) } else { copy }
}
