//! Finds the columns for which a load from a unit is not zero, by solving its callback's comparisons.

use super::accesses::closure;
use super::callbacks::{is_equality, is_zero, only_result};
use super::columns::{Columns, is_pure};
use super::*;
use crate::binding::IntPredicate::*;
use crate::binding::RealPredicate::LLVMRealUNE;
use crate::binding::Type;
use rustc_hash::FxHashMap;

const COMPARE: &str = "return zero unless an index equals the column";

pub fn is_nonzero(builder: &Builder, number: Value) -> Value {
    builder.compare_floats(LLVMRealUNE, number, number.ty().zero())
}

/// It starts as zero.
pub fn variable(columns: &Columns, ty: Type) -> Value {
    let entry =
        columns.latch.function().first_block().and_then(|entry| entry.first()).expect("it has a body");
    let builder = Builder::before(columns.resolver.module, entry);
    let variable = builder.alloca(ty);
    builder.store(ty.zero(), variable);
    variable
}

/// Computes a value again, with others in place of some of its sources.
fn rebuild(
    builder: &Builder,
    value: Value,
    known: &mut FxHashMap<Value, Value>,
    enters: &impl Fn(Value) -> bool,
) -> Value {
    if let Some(&known) = known.get(&value) {
        return known;
    } else if !enters(value) {
        return value;
    }
    let copy = value.copy();
    (0..)
        .zip(value.operands())
        .for_each(|(index, operand)| copy.set_operand(index, rebuild(builder, operand, known, enters)));
    known.insert(value, builder.insert(copy));
    copy
}

impl Columns<'_> {
    fn at_column(&self, builder: &Builder, value: Value, column: Value) -> Value {
        let known = &mut FxHashMap::from_iter([(self.counter, column)]);
        rebuild(builder, value, known, &|value| self.varying.contains(&value))
    }

    /// A call of the same callback for another column.
    pub fn call_at(&self, builder: &Builder, call: Value, column: Value) -> Value {
        let arguments: Vec<Value> =
            call.arguments().map(|argument| self.at_column(builder, argument, column)).collect();
        builder.call(call.callee(), &arguments)
    }

    /// The comparisons in a unit's callback on which it depends whether it loads anything but zero.
    fn comparisons(&self, load: Value) -> Result<(Vec<Value>, Vec<Value>), Obstacle> {
        let callback = load.callee();
        let varying =
            callback.parameters().zip(load.arguments()).filter(|pair| self.varying.contains(&pair.1));
        let varying = closure(varying.map(|pair| pair.0).collect(), |_, user| Some(user));
        let compares = |&step: &Value| {
            is_equality(step) && step.operands().filter(|operand| varying.contains(operand)).count() == 1
        };
        let comparisons: Vec<Value> = callback.instructions().filter(compares).collect();
        let trial = callback.clone_function();
        for (step, copy) in callback.instructions().zip(trial.instructions()).filter(|pair| compares(&pair.0))
        {
            copy.replace_with(copy.ty().int((step.int_predicate() == LLVMIntNE).into()));
        }
        self.resolver.passes.run(trial, "instsimplify");
        let is_sparse = only_result(trial).is_some_and(is_zero);
        trial.delete();
        match is_sparse
            && varying.iter().all(|&step| !step.is_instruction() || step.is(Opcode::LLVMRet) || is_pure(step))
        {
            true => Ok((comparisons, varying)),
            false => obstacle(load, "this view may load more than zero for any column", COMPARE),
        }
    }

    /// Variables that are set at the load, for each of its comparisons: whether the loop has a column that
    /// makes it true, that column, and what the unit then loads.
    pub fn solve_unit(&self, load: Value) -> Result<Vec<[Value; 3]>, Obstacle> {
        let (builder, (comparisons, varying)) =
            (&Builder::before(self.resolver.module, load), self.comparisons(load)?);
        let mut known: FxHashMap<Value, Value> = load.callee().parameters().zip(load.arguments()).collect();
        let varies = |value: &Value| varying.contains(value) || self.varying.contains(value);
        let (mut found, mut earlier) = (Vec::new(), Vec::new());
        for comparison in comparisons {
            let is_inner = |value: Value| value.is_instruction() && value.block() == comparison.block();
            let mut evaluate = |value: Value| rebuild(builder, value, &mut known, &is_inner);
            let side = u32::from(!varies(&comparison.operand(0)));
            let (mut unknown, mut column) =
                (comparison.operand(side), evaluate(comparison.operand(1 - side)));
            while unknown != self.counter {
                if !unknown.is_instruction() {
                    unknown = evaluate(unknown);
                    continue;
                }
                let side = u32::from(!varies(&unknown.operand(0)));
                let other = unknown.operands().nth(1 - side as usize);
                let solved = match other.is_some_and(|other| varies(&other)) {
                    true => None,
                    false => solve(builder, unknown, side, other.map(&mut evaluate), column),
                };
                let Some(solved) = solved else {
                    return obstacle(
                        unknown,
                        "the column cannot be found from this",
                        "compare the index with the column itself",
                    );
                };
                (unknown, column) = (unknown.operand(side), solved);
            }
            let is_new = earlier.iter().map(|&other| builder.compare_ints(LLVMIntNE, column, other));
            let counts = is_new
                .fold(self.is_column(builder, column), |all, one| builder.binary(Opcode::LLVMAnd, all, one));
            let chosen = builder.select(counts, column, self.first);
            let weight = builder.freeze(self.call_at(builder, load, column));
            let counts = builder.binary(Opcode::LLVMAnd, counts, is_nonzero(builder, weight));
            let variables = [counts, chosen, weight].map(|value| {
                let variable = variable(self, value.ty());
                builder.store(value, variable);
                variable
            });
            earlier.push(column);
            found.push(variables);
        }
        Ok(found)
    }

    fn is_column(&self, builder: &Builder, column: Value) -> Value {
        let &Columns { first, step, test, .. } = self;
        let predicate = if test.int_predicate() == LLVMIntNE { LLVMIntSLT } else { test.int_predicate() };
        let is_before_end = builder.compare_ints(
            predicate,
            self.at_column(builder, test.operand(0), column),
            test.operand(1),
        );
        let rest = builder.binary(Opcode::LLVMURem, builder.binary(Opcode::LLVMSub, column, first), step);
        let is_visited = builder.binary(
            Opcode::LLVMAnd,
            builder.compare_ints(LLVMIntSGE, column, first),
            builder.compare_ints(LLVMIntEQ, rest, rest.ty().zero()),
        );
        builder.select(is_visited, is_before_end, is_visited.ty().zero())
    }
}

/// The only operand for which a step can give this result. Indices are taken not to wrap around.
fn solve(builder: &Builder, step: Value, side: u32, other: Option<Value>, result: Value) -> Option<Value> {
    use Opcode::*;
    let (opcode, other) = match (step.opcode()?, other) {
        (LLVMZExt | LLVMSExt | LLVMTrunc, _) if step.ty().bits() >= 32 => {
            return Some(builder.int_cast(result, step.operand(0).ty(), true));
        }
        (LLVMSub, Some(other)) if side == 1 => return Some(builder.binary(LLVMSub, other, result)),
        (LLVMAdd, Some(other)) => (LLVMSub, other),
        (LLVMSub, Some(other)) => (LLVMAdd, other),
        (LLVMMul, Some(other)) if other.as_signed() > Some(0) => (LLVMSDiv, other),
        (LLVMShl, Some(other)) if side == 0 => (LLVMAShr, other),
        _ => return None,
    };
    Some(builder.binary(opcode, result, other))
}
