//! Finds the columns for which a load from a unit is not zero, by solving the equalities that its callback tests.
//!
//! Constant folding must show that the callback returns zero where none of them holds. Each is then solved for the
//! counter by undoing one operation at a time, on the assumption that indices do not wrap around. A solution is only a
//! candidate: the equality is tested again for that column. An operation that cannot be undone is an obstacle.

use super::columns::ColumnLoop;
use super::emit::{is_nonzero, resize_signed};
use super::expressions::{Copier, Users, is_speculatable, is_zero};
use super::{Obstacle, Reason};
use crate::ir::{Builder, Cast, Constant, Function, Inst, IntegerOp, Op, Predicate, Type, Value};
use crate::rules::Math;
use rustc_hash::{FxHashMap, FxHashSet};

/// A number in one column.
#[derive(Clone, Copy)]
pub struct Entry {
    /// Where this is false, the other two do not count.
    pub is_present: Value,
    pub column: Value,
    pub value: Value,
}

impl Entry {
    pub fn map(self, mut change: impl FnMut(Value) -> Value) -> Entry {
        Entry { is_present: change(self.is_present), column: change(self.column), value: change(self.value) }
    }
}

/// Emits an entry for each equality in the callback. The columns of those that are present differ, and the loop visits them.
pub fn solve(columns: &ColumnLoop, builder: &mut Builder, call: Value) -> Result<Vec<Entry>, Obstacle> {
    let (callback, load) = (columns.callback_of(call), &columns.function[call]);
    let arguments: FxHashMap<Value, Value> = callback.parameters().zip(load.args.iter().copied()).collect();
    let varying_parameters = callback.parameters().filter(|it| columns.varying.contains(&arguments[it]));
    let varying = Users::new(callback).closure(varying_parameters, |_| true);
    let equalities: Vec<Value> =
        callback.instructions().filter(|&value| is_equality(callback, value, &varying)).collect();
    if !is_zero_unless(callback, &equalities)
        || callback.instructions().any(|value| varying.contains(&value) && !is_speculatable(callback, value))
    {
        return Err(Reason::NotAUnit.at(load));
    }

    let mut in_callback = Copier { source: callback, known: arguments.clone(), only: None };
    let mut in_root =
        Copier { source: columns.function, known: FxHashMap::default(), only: Some(&columns.varying) };
    let mut entries = Vec::new();
    for equality in equalities {
        let (left, right) = (callback[equality].args[0], callback[equality].args[1]);
        let (mut unknown, index) = if varying.contains(&left) { (left, right) } else { (right, left) };
        let mut candidate = in_callback.copy(builder, index);
        while !arguments.contains_key(&unknown) {
            (unknown, candidate) = undo(builder, &mut in_callback, &varying, unknown, candidate)?;
        }
        unknown = arguments[&unknown];
        while unknown != columns.counter {
            (unknown, candidate) = undo(builder, &mut in_root, &columns.varying, unknown, candidate)?;
        }

        entries.push(entry_at(columns, builder, call, equality, candidate, &entries));
    }
    Ok(entries)
}

/// What the unit loads in the candidate column, if the equality holds there and no earlier entry has that column.
fn entry_at(
    columns: &ColumnLoop,
    builder: &mut Builder,
    call: Value,
    equality: Value,
    candidate: Value,
    earlier: &[Entry],
) -> Entry {
    let callback = columns.callback_of(call);
    // The callback is only ever evaluated for a column of the loop.
    let mut is_present = columns.visits(builder, candidate);
    let column = builder.select(is_present, candidate, columns.first);
    let mut at_column = columns.at_column(column);
    let arguments = columns.function[call].args.iter().map(|&arg| at_column.copy(builder, arg));
    let mut copier =
        Copier { source: callback, known: callback.parameters().zip(arguments).collect(), only: None };

    let outcome = builder.int((callback[equality].op == Op::Compare(Predicate::Equal)).into(), Type::BOOL);
    let compared = copier.copy(builder, equality);
    let holds = builder.compare(Predicate::Equal, compared, outcome);
    // With the outcome as a constant, most units load a constant too.
    copier.known.insert(equality, outcome);
    let value = copier.copy(builder, callback.returned()[0]);

    let mut conditions = vec![holds, is_nonzero(builder, value)];
    for other in earlier {
        let is_same = builder.compare(Predicate::Equal, column, other.column);
        let is_taken = builder.integer(IntegerOp::And, other.is_present, is_same);
        conditions.push(builder.not(is_taken));
    }
    for condition in conditions {
        is_present = builder.zero_unless(Some(is_present), condition);
    }
    Entry { is_present, column, value }
}

/// Whether it compares two integers, of which just one depends on the column.
fn is_equality(callback: &Function, value: Value, varying: &FxHashSet<Value>) -> bool {
    let inst = &callback[value];
    matches!(inst.op, Op::Compare(Predicate::Equal | Predicate::NotEqual))
        && !callback[inst.args[0]].ty.has_floats()
        && varying.contains(&inst.args[0]) != varying.contains(&inst.args[1])
}

/// Returns the operand of `step` that depends on the column, and the only value of it for which `step` can give `result`.
fn undo(
    builder: &mut Builder,
    copier: &mut Copier,
    varying: &FxHashSet<Value>,
    step: Value,
    result: Value,
) -> Result<(Value, Value), Obstacle> {
    use IntegerOp::*;
    let function = copier.source;
    let inst = &function[step];
    let unsolvable = Reason::Unsolvable.at(inst);
    match (&inst.op, &inst.args[..]) {
        (Op::Cast(Cast::Bits | Cast::SignExtend), &[unknown]) => match (&function[unknown].ty, &inst.ty) {
            (Type::Int(bits), Type::Int(32..)) => {
                Ok((unknown, resize_signed(builder, result, Type::Int(*bits))))
            }
            _ => Err(unsolvable),
        },
        (Op::Integer(op), &[left, right]) if varying.contains(&left) != varying.contains(&right) => {
            let is_left = varying.contains(&left);
            let (unknown, other) = if is_left { (left, right) } else { (right, left) };
            let known = copier.copy(builder, other);
            let solution = match op {
                Add => builder.integer(Sub, result, known),
                Sub if is_left => builder.integer(Add, result, known),
                Sub => builder.integer(Sub, known, result),
                Mul if builder.function.signed_constant(known) > Some(0) => {
                    builder.integer(Divide, result, known)
                }
                ShiftLeft if is_left => builder.integer(ShiftRightSigned, result, known),
                _ => return Err(unsolvable),
            };
            Ok((unknown, solution))
        }
        _ => Err(unsolvable),
    }
}

/// A value that constant folding knows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Zero,
    One,
}

/// Whether the callback returns zero if the two sides of each of these comparisons differ.
fn is_zero_unless(callback: &Function, equalities: &[Value]) -> bool {
    let mut known = FxHashMap::default();
    for (value, inst) in &callback.values {
        if is_zero(callback, value) {
            known.insert(value, Known::Zero);
        } else if let Op::Constant(Constant::Int(1) | Constant::Float(1.0)) = inst.op {
            known.insert(value, Known::One);
        }
    }
    for value in callback.instructions() {
        let inst = &callback[value];
        let folded = if !equalities.contains(&value) {
            fold(callback, inst, &known)
        } else if inst.op == Op::Compare(Predicate::Equal) {
            Some(Known::Zero)
        } else {
            Some(Known::One)
        };
        known.extend(folded.map(|folded| (value, folded)));
    }
    matches!(callback.returned(), [result] if known.get(result) == Some(&Known::Zero))
}

/// As for any absent term, zero times anything is zero.
fn fold(callback: &Function, inst: &Inst, known: &FxHashMap<Value, Known>) -> Option<Known> {
    use IntegerOp::*;
    use Known::{One, Zero};
    use Math::{fadd, fdiv, fma, fmul, fmuladd, fneg, fsub};
    let operands: Vec<Option<Known>> = inst.args.iter().map(|arg| known.get(arg).copied()).collect();
    let is_from_bool = || callback[inst.args[0]].ty == Type::BOOL;
    let is_between_integers =
        || matches!((&callback[inst.args[0]].ty, &inst.ty), (Type::Int(_), Type::Int(_)));
    match (&inst.op, &operands[..]) {
        (Op::Identity | Op::Cast(Cast::Float), &[only]) => only,
        (Op::Cast(_) | Op::Math(fneg), [Some(Zero)]) => Some(Zero),
        (Op::Cast(Cast::Bits), [Some(One)]) if is_between_integers() => Some(One),
        // The only bit of a `BOOL` is its sign.
        (Op::Cast(Cast::SignExtend | Cast::IntToFloat), [Some(One)]) if !is_from_bool() => Some(One),
        (Op::Select, &[Some(One), yes, _]) => yes,
        (Op::Select, &[Some(Zero), _, no]) => no,
        (Op::Select, &[None, yes, no]) if yes == no => yes,
        (Op::Integer(Mul | And) | Op::Math(fmul), [Some(Zero), _] | [_, Some(Zero)]) => Some(Zero),
        (Op::Integer(Mul | And | Or) | Op::Math(fmul), [Some(One), Some(One)]) => Some(One),
        (Op::Integer(Or), [Some(One), _] | [_, Some(One)]) if is_from_bool() => Some(One),
        (
            Op::Integer(Divide | ShiftLeft | ShiftRight | ShiftRightSigned) | Op::Math(fdiv),
            [Some(Zero), _],
        ) => Some(Zero),
        (Op::Integer(Add | Or | Xor) | Op::Math(fadd), &[Some(Zero), other] | &[other, Some(Zero)]) => other,
        (Op::Integer(Sub) | Op::Math(fsub), &[left, Some(Zero)]) => left,
        (Op::Integer(Sub | Xor) | Op::Math(fsub), [Some(One), Some(One)]) => Some(Zero),
        (Op::Math(fma | fmuladd), &[Some(Zero), _, addend] | &[_, Some(Zero), addend]) => addend,
        (Op::Compare(Predicate::Equal), [Some(left), Some(right)]) => {
            Some(if left == right { One } else { Zero })
        }
        (Op::Compare(Predicate::NotEqual), [Some(left), Some(right)]) => {
            Some(if left == right { Zero } else { One })
        }
        _ => None,
    }
}
