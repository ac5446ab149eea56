//! Restates as `Linear` operations all that a loop over columns computes from its loads of units and sinks.
//!
//! Those values are the loop's *derivatives*. Most come from a request, but the user's own arithmetic on a view counts
//! too. Each gets a *tangent*: a linear operation with the same value, whose operands are tangents, loads from units, or
//! zero. A derivative that has no such form, or that is used other than by a store into a sink, is an obstacle.

use super::columns::ColumnLoop;
use super::expressions::is_zero;
use super::{Obstacle, Reason};
use crate::ir::{Block, Builder, Cast, Function, Guard, Inst, Linear, Move, Op, Operands, Value};
use crate::rules::Math;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Tangents {
    /// The results of the loads from units whose column varies. Each is its own tangent.
    pub units: Vec<Value>,
    /// The linear operations, each after its operands unless it is a phi.
    pub operations: Vec<Value>,
    /// The block of each of the above.
    pub blocks: FxHashMap<Value, Block>,
    /// The tangent that each call of a sink's callback stores.
    pub stored: FxHashMap<Value, Value>,
}

struct Restater<'r> {
    columns: &'r ColumnLoop<'r>,
    builder: Builder<'r>,
    derivatives: FxHashSet<Value>,
    tangent_of: FxHashMap<Value, Value>,
    tangents: Tangents,
}

/// Returns a copy of the root in which each tangent stands before its derivative.
pub fn restate(columns: &ColumnLoop) -> Result<(Function, Tangents), Obstacle> {
    let is_source = |&value: &Value| {
        columns
            .load_behind(value)
            .is_some_and(|(call, load)| load.view.is_sink() || columns.has_varying_operand(call))
    };
    let is_store =
        |call: Value| columns.access(call).is_some_and(|it| it.stored.is_some() && it.view.is_sink());
    let derivatives = columns.users.closure(columns.instructions().filter(is_source), |user| !is_store(user));

    let mut function = columns.function.clone();
    let builder = Builder::new(&mut function, columns.function.entry);
    let mut restater = Restater {
        columns,
        builder,
        derivatives,
        tangent_of: FxHashMap::default(),
        tangents: Tangents::default(),
    };
    for &block in columns.blocks() {
        restater.restate_block(block)?;
    }
    restater.complete_phis();
    for store in columns.instructions().filter(|&value| is_store(value)) {
        restater.note_store(store)?;
    }
    let tangents = restater.tangents;
    Ok((function, tangents))
}

impl Restater<'_> {
    fn restate_block(&mut self, block: Block) -> Result<(), Obstacle> {
        let function = self.columns.function;
        for value in self.builder.reopen(block) {
            if self.derivatives.contains(&value) {
                let inst = &function[value];
                self.builder.location = inst.source.location;
                let reason =
                    if let Op::Store(_) = inst.op { Reason::ThroughMemory } else { Reason::NotLinear };
                let tangent = self.tangent(value).ok_or(reason.at(inst))?;
                self.tangent_of.insert(value, tangent);
            }
            self.builder.place(value);
        }
        let data = &function.blocks[block];
        if data.terminator.operands().iter().any(|operand| self.derivatives.contains(operand)) {
            return Err(Reason::NotLinear.at_end_of(data));
        }
        Ok(())
    }

    fn tangent(&mut self, value: Value) -> Option<Value> {
        use Math::*;
        let inst = &self.columns.function[value];
        if let Some((_, load)) = self.columns.load_behind(value) {
            if load.view.is_sink() {
                return Some(self.builder.zero(inst.ty.clone()));
            }
            self.tangents.units.push(value);
            self.tangents.blocks.insert(value, self.builder.block);
            return Some(value);
        }
        Some(match (&inst.op, &inst.args[..]) {
            (Op::Identity, &[operand]) => self.summand(operand)?,
            (Op::Math(fadd) | Op::Relaxed(fadd), &[left, right]) => {
                self.emit(Linear::Add, inst, &[self.summand(left)?, self.summand(right)?])
            }
            (Op::Math(fsub), &[left, right]) => {
                let negated = self.negate(inst, right)?;
                self.emit(Linear::Add, inst, &[self.summand(left)?, negated])
            }
            (Op::Math(fneg), &[operand]) => self.negate(inst, operand)?,
            (Op::Math(fmul) | Op::Relaxed(fmul), &[left, right]) => {
                self.product(inst, left, right, Guard::None)?
            }
            (Op::Math(guarded_product), &[left, right]) if self.derivatives.contains(&left) => {
                self.product(inst, left, right, Guard::Derivative)?
            }
            (Op::Math(guarded_product | strong_product), &[left, right]) => {
                self.product(inst, left, right, Guard::Both)?
            }
            (Op::Math(fma | fmuladd), &[left, right, addend]) => {
                let product = self.product(inst, left, right, Guard::None)?;
                self.emit(Linear::Add, inst, &[product, self.summand(addend)?])
            }
            (Op::Math(fdiv), &[dividend, divisor]) if !self.derivatives.contains(&divisor) => {
                let one = self.builder.float(1.0, inst.ty.clone());
                let factor = self.builder.math(fdiv, inst.ty.clone(), &[one, divisor]);
                self.product(inst, dividend, factor, Guard::None)?
            }
            (Op::Cast(Cast::Float), &[operand]) => {
                self.emit(Linear::Convert, inst, &[self.summand(operand)?])
            }
            (Op::Cast(Cast::Bits), &[operand]) if self.keeps_all_bits(inst, operand) => {
                let whole = Move { operand: 0, from: 0, to: 0, size: inst.ty.size() };
                self.emit(Linear::Rearrange(vec![whole]), inst, &[self.summand(operand)?])
            }
            (Op::Select, &[condition, yes, no]) if !self.derivatives.contains(&condition) => {
                self.emit(Linear::Select, inst, &[condition, self.summand(yes)?, self.summand(no)?])
            }
            // `complete_phis` puts the tangents in place of these operands.
            (Op::Phi(predecessors), operands) if operands.iter().all(|&operand| self.is_summand(operand)) => {
                self.emit(Linear::Phi(predecessors.clone()), inst, operands)
            }
            _ => return None,
        })
    }

    fn keeps_all_bits(&self, cast: &Inst, operand: Value) -> bool {
        cast.ty.size() == self.columns.function[operand].ty.size() && !cast.ty.is_pointer()
    }

    fn is_summand(&self, value: Value) -> bool {
        self.derivatives.contains(&value) || is_zero(self.builder.function, value)
    }

    /// The tangent of a derivative that has been restated, or of the constant zero.
    fn summand(&self, value: Value) -> Option<Value> {
        if is_zero(self.builder.function, value) { Some(value) } else { self.tangent_of.get(&value).copied() }
    }

    fn negate(&mut self, inst: &Inst, operand: Value) -> Option<Value> {
        let minus_one = self.builder.float(-1.0, inst.ty.clone());
        self.product(inst, operand, minus_one, Guard::None)
    }

    /// One side must be a summand, and the other no derivative.
    fn product(&mut self, inst: &Inst, left: Value, right: Value, guard: Guard) -> Option<Value> {
        let is_left_scaled = self.is_summand(left) && !self.derivatives.contains(&right);
        let (scaled, factor) = if is_left_scaled { (left, right) } else { (right, left) };
        if self.derivatives.contains(&factor) {
            return None;
        }
        Some(self.emit(Linear::Scale { guard }, inst, &[self.summand(scaled)?, factor]))
    }

    fn emit(&mut self, linear: Linear, derivative: &Inst, args: &[Value]) -> Value {
        let tangent = self.builder.emit(Op::Linear(linear), derivative.ty.clone(), args);
        self.tangents.operations.push(tangent);
        self.tangents.blocks.insert(tangent, self.builder.block);
        tangent
    }

    /// An operand without a tangent is zero, or comes from a block that cannot run.
    fn complete_phis(&mut self) {
        for &phi in &self.tangents.operations {
            let Inst { op: Op::Linear(Linear::Phi(_)), ty, args, .. } = self.builder.function[phi].clone()
            else {
                continue;
            };
            let zero = self.builder.zero(ty);
            let tangents: Operands = args.iter().map(|&arg| self.summand(arg).unwrap_or(zero)).collect();
            self.builder.function[phi].args = tangents;
        }
    }

    fn note_store(&mut self, call: Value) -> Result<(), Obstacle> {
        let inst = &self.columns.function[call];
        let (&value, others) = inst.args.split_first().expect("a store has a value");
        match self.summand(value) {
            Some(tangent) if !others.iter().any(|other| self.derivatives.contains(other)) => {
                self.tangents.stored.insert(call, tangent);
                Ok(())
            }
            _ => Err(Reason::SameForEveryColumn.at(inst)),
        }
    }
}
