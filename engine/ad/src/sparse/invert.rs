//! Rewrites a loop over columns to run once, with a coefficient for each term of each tangent.
//!
//! This is vector forward mode, with a direction for each source and no instruction for a structural zero. Variables
//! hold what each source gave when it last ran, because a source need not dominate the stores that its term reaches.

use super::Obstacle;
use super::columns::ColumnLoop;
use super::emit::{add_variable, is_nonzero, read, resize_signed, write};
use super::rows::{self, List, Row};
use super::tangents::Tangents;
use super::terms::{SourceId, Terms};
use super::units::{self, Entry};
use crate::ir::{
    Block, Builder, Cast, Constant, FloatKind, Function, Inst, IntegerOp, Linear, Op, Program, Routine,
    Terminator, Type, Value,
};
use crate::linearise::tangent;
use crate::rules::Math;
use rustc_hash::{FxHashMap, FxHashSet};

/// A number with its sign kept apart, so that the two ends of a difference get the same instructions and share them.
#[derive(Clone, Copy)]
struct Coefficient {
    is_negated: bool,
    /// Absent if it is one.
    factor: Option<Value>,
}

impl Coefficient {
    const ONE: Coefficient = Coefficient { is_negated: false, factor: None };

    fn of(factor: Value) -> Coefficient {
        Coefficient { is_negated: false, factor: Some(factor) }
    }

    fn negated_if(self, negates: bool) -> Coefficient {
        Coefficient { is_negated: self.is_negated != negates, ..self }
    }
}

struct Inverter<'i> {
    columns: &'i ColumnLoop<'i>,
    tangents: &'i Tangents,
    terms: &'i Terms,
    builder: Builder<'i>,
    program: &'i mut Program,
    /// The stores into sinks that first make the sink forget what it holds.
    overwrites: FxHashSet<Value>,
    coefficients: FxHashMap<(Value, SourceId), Coefficient>,
    /// For each load from a unit, its entries, with a variable in place of each value.
    unit_variables: FxHashMap<SourceId, Vec<Entry>>,
    list_variables: FxHashMap<SourceId, Value>,
    /// The variable for the memory of all lists.
    pool: Value,
    /// The phis whose operands wait until all blocks are done: each with its tangent and its source.
    open_phis: Vec<(Value, Value, SourceId)>,
}

/// `function` is the root with its tangents.
pub fn invert(
    columns: &ColumnLoop,
    mut function: Function,
    tangents: &Tangents,
    terms: &Terms,
) -> Result<Program, Obstacle> {
    let overwrites = rows::overwriting_stores(columns)?;
    let mut program = columns.program.clone();
    let pool = add_variable(&mut function, Type::POINTER);
    let mut inverter = Inverter {
        columns,
        tangents,
        terms,
        builder: Builder::new(&mut function, columns.function.entry),
        program: &mut program,
        overwrites,
        coefficients: FxHashMap::default(),
        unit_variables: FxHashMap::default(),
        list_variables: FxHashMap::default(),
        pool,
        open_phis: Vec::new(),
    };
    for &block in columns.blocks() {
        inverter.rewrite_block(block)?;
    }
    inverter.complete_phis();
    inverter.run_once();
    program.functions[Program::root()] = function;
    Ok(program)
}

impl Inverter<'_> {
    fn rewrite_block(&mut self, block: Block) -> Result<(), Obstacle> {
        let phi_count = self.builder.function.phis(block).count();
        let values = self.builder.reopen(block);
        let first_open = self.open_phis.len();
        for &phi in &values[..phi_count] {
            self.rewrite(phi)?;
        }
        for &(list, phi, source) in &self.open_phis[first_open..] {
            if self.terms.sources[source] == phi {
                let variable = add_variable(self.builder.function, Type::WORD);
                write(&mut self.builder, variable, list);
                self.list_variables.insert(source, variable);
            }
        }
        values[phi_count..].iter().try_for_each(|&value| self.rewrite(value))
    }

    fn rewrite(&mut self, value: Value) -> Result<(), Obstacle> {
        let inst = self.builder.function[value].clone();
        self.builder.location = inst.source.location;
        if let Op::Linear(linear) = &inst.op {
            self.expand(value, linear, &inst);
            return Ok(());
        }
        if let Some(&tangent) = self.tangents.stored.get(&value) {
            self.store_row(value, tangent);
        } else if let Some(source) = self.tangents.units.iter().position(|&unit| unit == value) {
            self.load_unit(source, inst.args[0])?;
        } else if !self.is_replaced_load(value) {
            self.builder.place(value);
            return Ok(());
        }
        // The derivatives that still use this value are dead.
        self.builder.function[value] = Inst::new(Op::Constant(Constant::Zero), inst.ty, &[]);
        Ok(())
    }

    /// Whether it is the call or the result of a load from a sink, or from a unit whose column varies.
    fn is_replaced_load(&self, value: Value) -> bool {
        if !self.columns.function.values.is_valid(value) {
            return false;
        }
        let call = self.columns.load_behind(value).map_or(value, |(call, _)| call);
        self.columns.access(call).is_some_and(|access| {
            access.stored.is_none() && (access.view.is_sink() || self.columns.has_varying_operand(call))
        })
    }

    fn load_unit(&mut self, source: SourceId, call: Value) -> Result<(), Obstacle> {
        let builder = &mut self.builder;
        let mut variables = Vec::new();
        for entry in units::solve(self.columns, builder, call)? {
            variables.push(entry.map(|value| {
                let ty = builder.ty(value);
                let variable = add_variable(builder.function, ty);
                write(builder, variable, value);
                variable
            }));
        }
        self.unit_variables.insert(source, variables);
        self.coefficients.insert((self.terms.sources[source], source), Coefficient::ONE);
        Ok(())
    }

    /// Repeats a linear operation for each of its terms.
    fn expand(&mut self, tangent: Value, linear: &Linear, inst: &Inst) {
        let terms = self.terms;
        for source in terms.of(tangent) {
            let coefficient = match linear {
                Linear::Phi(predecessors) => {
                    let is_list = terms.sources[source] == tangent;
                    let ty = if is_list { Type::WORD } else { inst.ty.clone() };
                    let phi = self.builder.emit(Op::Phi(predecessors.clone()), ty, &[]);
                    self.open_phis.push((phi, tangent, source));
                    if is_list { Coefficient::ONE } else { Coefficient::of(phi) }
                }
                _ => self.apply(linear, inst, source),
            };
            self.coefficients.insert((tangent, source), coefficient);
        }
    }

    /// A linear operation on the coefficients that its operands have for one source. The result has the sign of the first.
    fn apply(&mut self, linear: &Linear, inst: &Inst, source: SourceId) -> Coefficient {
        let args = &inst.args[..];
        let operands: Vec<_> =
            args.iter().map(|&arg| self.coefficients.get(&(arg, source)).copied()).collect();
        let first = *operands.iter().flatten().next().expect("some operand has the term");
        let without_sign = |inverter: &mut Self, index: usize| {
            let coefficient = operands[index].map(|it| it.negated_if(first.is_negated));
            inverter.evaluate(coefficient, inverter.builder.ty(args[index]))
        };
        let factor = match linear {
            Linear::Add if operands.iter().any(Option::is_none) => return first,
            Linear::Add => {
                let [left, right] = [0, 1].map(|index| without_sign(self, index));
                tangent::add(&mut self.builder, left, right)
            }
            Linear::Scale { guard } => match (first.factor, &self.builder.function[args[1]].op) {
                (_, Op::Constant(Constant::Float(-1.0))) => return first.negated_if(true),
                (None, _) => args[1],
                (Some(factor), _) => tangent::scale(&mut self.builder, factor, args[1], *guard),
            },
            Linear::Select => {
                let [yes, no] = [1, 2].map(|index| without_sign(self, index));
                self.builder.select(args[0], yes, no)
            }
            Linear::Convert => {
                let operand = without_sign(self, 0);
                self.builder.cast(Cast::Float, operand, inst.ty.clone())
            }
            // The result may be an integer, which cannot be negated as a float is.
            Linear::Rearrange(moves) => {
                let operand = self.coefficient(args[0], source);
                return Coefficient::of(tangent::rearrange(&mut self.builder, &[operand], moves, &inst.ty));
            }
            _ => unreachable!("{linear:?} restates no derivative"),
        };
        Coefficient { is_negated: first.is_negated, factor: Some(factor) }
    }

    fn evaluate(&mut self, coefficient: Option<Coefficient>, ty: Type) -> Value {
        let Some(Coefficient { is_negated, factor }) = coefficient else { return self.builder.zero(ty) };
        match factor {
            None => self.builder.float(if is_negated { -1.0 } else { 1.0 }, ty),
            Some(factor) if is_negated => self.builder.math(Math::fneg, ty, &[factor]),
            Some(factor) => factor,
        }
    }

    /// It is zero if the tangent has no term for the source.
    fn coefficient(&mut self, tangent: Value, source: SourceId) -> Value {
        self.evaluate(self.coefficients.get(&(tangent, source)).copied(), self.builder.ty(tangent))
    }

    /// All the terms that a tangent has where the builder stands.
    fn row(&mut self, tangent: Value) -> Row {
        let (terms, ty) = (self.terms, self.builder.ty(tangent));
        let mut row = Row::default();
        for source in terms.of(tangent) {
            let coefficient = self.coefficient(tangent, source);
            let builder = &mut self.builder;
            if terms.is_list(source) {
                let scale = builder.cast(Cast::Float, coefficient, Type::Float(FloatKind::Double));
                row.lists.push(List {
                    pool: self.pool,
                    start: read(builder, self.list_variables[&source]),
                    scale,
                });
                continue;
            }
            for variables in &self.unit_variables[&source] {
                let Entry { mut is_present, column, value } =
                    variables.map(|variable| read(builder, variable));
                if terms.is_conditional(source) {
                    let was_taken = is_nonzero(builder, coefficient);
                    is_present = builder.integer(IntegerOp::And, is_present, was_taken);
                }
                let weight = builder.cast(Cast::Float, value, ty.clone());
                let value = builder.math(Math::fmul, ty.clone(), &[coefficient, weight]);
                row.entries.push(Entry { is_present, column, value });
            }
        }
        row
    }

    fn store_row(&mut self, store: Value, tangent: Value) {
        let row = self.row(tangent);
        let (function, args) =
            rows::outline(self.columns, &self.builder, store, &row, self.overwrites.contains(&store));
        let id = self.program.functions.push(function);
        self.builder.emit(Op::Call(id), Type::Void, &args);
    }

    /// Makes a list of the tangent's terms. The tangent has at most one list of its own, which the new one continues.
    fn list(&mut self, tangent: Value) -> Value {
        let Row { entries, lists } = self.row(tangent);
        let builder = &mut self.builder;
        let mut list = match lists.first() {
            Some(earlier) => {
                builder.call_routine(Routine::ScaleTerms, &[self.pool, earlier.start, earlier.scale])
            }
            None => builder.word(0),
        };
        for entry in entries {
            let column = resize_signed(builder, entry.column, Type::WORD);
            let value = builder.cast(Cast::Float, entry.value, Type::Float(FloatKind::Double));
            list =
                builder.call_routine(Routine::AddTerm, &[self.pool, list, entry.is_present, column, value]);
        }
        list
    }

    fn move_to_end_of(&mut self, block: Block) {
        self.builder.block = block;
        self.builder.location = self.builder.function.blocks[block].location;
    }

    fn complete_phis(&mut self) {
        for (phi, tangent, source) in std::mem::take(&mut self.open_phis) {
            let is_list = self.terms.sources[source] == tangent;
            for (from, incoming) in self.builder.function[tangent].clone().incoming() {
                self.move_to_end_of(from);
                let operand = if is_list { self.list(incoming) } else { self.coefficient(incoming, source) };
                self.builder.function[phi].args.push(operand);
            }
        }
    }

    /// Makes the header leave the loop when it is reached for the second time.
    fn run_once(&mut self) {
        let shape = &self.columns.flow.scopes[self.columns.scope];
        if !self.list_variables.is_empty() {
            self.move_to_end_of(shape.latch);
            self.builder.call_routine(Routine::DropTerms, &[self.pool]);
        }
        self.move_to_end_of(shape.header);
        let builder = &mut self.builder;
        let incoming = [1, 0].map(|truth| builder.int(truth, Type::BOOL));
        let is_first =
            builder.function.add(Op::Phi(vec![shape.preheader, shape.latch]), Type::BOOL, &incoming);
        builder.function.blocks[shape.header].insts.insert(0, is_first);
        let goes_on = builder.integer(IntegerOp::And, is_first, self.columns.test);
        let Terminator::Branch(condition, ..) = &mut builder.function.blocks[shape.header].terminator else {
            unreachable!("the header tests the counter")
        };
        *condition = goes_on;
    }
}
