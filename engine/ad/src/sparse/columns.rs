//! Finds the loop over columns: the outermost loop whose counter a unit depends on.
//!
//! The counter must go up by a constant, and the header must compare it with a bound before a view uses it.
//! Then one test says whether the loop visits a given column. A loop of any other shape is an obstacle.

use super::expressions::{Copier, Users, is_speculatable};
use super::{CallKind, Obstacle, Reason, View, Views};
use crate::flow::{Flow, Scope};
use crate::ir::{
    Block, Builder, Cast, Function, FunctionId, Handle, IntegerOp, Op, Predicate, Program, Site, Terminator,
    Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct ColumnLoop<'c> {
    pub(super) program: &'c Program,
    pub(super) views: &'c Views,
    /// The program's root.
    pub(super) function: &'c Function,
    pub(super) users: Users,
    pub(super) flow: Flow,
    pub(super) scope: Scope,
    /// A phi that starts at `first`, and goes up by `step` while `test` holds.
    pub(super) counter: Value,
    pub(super) first: Value,
    step: Value,
    pub(super) test: Value,
    /// The counter, and all that is computed from it by speculatable instructions.
    pub(super) varying: FxHashSet<Value>,
}

/// A call of one of a view's callbacks.
pub(super) struct ViewAccess<'a> {
    pub view: &'a View,
    pub callback: FunctionId,
    /// Absent for a load.
    pub stored: Option<Value>,
    pub offset: Value,
}

impl<'c> ColumnLoop<'c> {
    /// `anchor` is the root's instruction that marks the unit.
    pub fn find(program: &'c Program, views: &'c Views, anchor: Value) -> Result<Self, Obstacle> {
        let function = &program.functions[Program::root()];
        let flow = Flow::new(function);
        let counter =
            outermost_counter(function, &flow, anchor).ok_or(Reason::NoCounter.at(&function[anchor]))?;
        let scope = flow.scope(counter);
        let users = Users::new(function);
        let varying = users.closure([counter], |user| is_speculatable(function, user));

        let shape = &flow.scopes[scope];
        let header = &function.blocks[shape.header];
        let no_bound = Reason::NoBound.at_end_of(header);
        let Terminator::Branch(test, _, exit) = header.terminator else { return Err(no_bound) };
        let step =
            step_of(function, counter, function[counter].incoming_from(shape.latch)).ok_or(no_bound)?;
        let accesses_column = |&value: &Value| {
            matches!(function[value].op, Op::Call(_))
                && function[value].args.iter().any(|arg| varying.contains(arg))
        };
        if !has_one_entry_and_one_latch(&flow, scope)
            || flow.encloses(scope, flow.scope_of[exit])
            || header.insts.iter().any(accesses_column)
            || !is_bound(function, test, counter, &varying)
        {
            return Err(no_bound);
        }
        let first = function[counter].incoming_from(shape.preheader);
        Ok(ColumnLoop { program, views, function, users, flow, scope, counter, first, step, test, varying })
    }

    /// Whether an instruction of the root is within the loop.
    pub fn holds(&self, value: Value) -> bool {
        self.holds_block(self.flow.block_of(value))
    }

    /// The host's instruction that compares the counter with its bound.
    pub fn location(&self) -> Option<Handle> {
        self.function[self.test].source.location
    }

    pub(super) fn holds_block(&self, block: Block) -> bool {
        self.flow.encloses(self.scope, self.flow.scope_of[block])
    }

    /// The header comes first, and only the back edges of loops lead to an earlier block.
    pub(super) fn blocks(&self) -> &[Block] {
        self.flow.blocks_in(self.scope)
    }

    pub(super) fn instructions(&self) -> impl Iterator<Item = Value> {
        self.flow.instructions_in(self.function, self.scope)
    }

    pub(super) fn call_kind(&self, function: FunctionId, value: Value) -> Option<CallKind> {
        self.views.calls.get(&Site { function, value }).copied()
    }

    pub(super) fn access(&self, call: Value) -> Option<ViewAccess<'c>> {
        let inst = &self.function[call];
        let Op::Call(callback) = inst.op else { return None };
        let view = self.views.all.iter().find(|view| [view.load, view.store].contains(&Some(callback)))?;
        let (stored, offset) = if view.store == Some(callback) {
            (Some(inst.args[0]), inst.args[1])
        } else {
            (None, inst.args[0])
        };
        Some(ViewAccess { view, callback, stored, offset })
    }

    pub(super) fn callback_of(&self, call: Value) -> &'c Function {
        &self.program.functions[self.access(call).expect("it accesses a view").callback]
    }

    /// The access that yields this value, if it is the result of a load from a view.
    pub(super) fn load_behind(&self, result: Value) -> Option<(Value, ViewAccess<'c>)> {
        let Op::Result(_) = self.function[result].op else { return None };
        let call = self.function[result].args[0];
        Some((call, self.access(call)?))
    }

    pub(super) fn has_varying_operand(&self, value: Value) -> bool {
        self.function[value].args.iter().any(|operand| self.varying.contains(operand))
    }

    /// Computes values of the root again, with `column` in place of the counter.
    pub(super) fn at_column(&self, column: Value) -> Copier<'_> {
        let known = FxHashMap::from_iter([(self.counter, column)]);
        Copier { source: self.function, known, only: Some(&self.varying) }
    }

    /// Emits a test of whether the counter ever has this value within the loop's body.
    pub(super) fn visits(&self, builder: &mut Builder, column: Value) -> Value {
        let test = &self.function[self.test];
        let is_before_end = if test.op == Op::Compare(Predicate::NotEqual) {
            let left = self.at_column(column).copy(builder, test.args[0]);
            is_less_signed(builder, left, test.args[1])
        } else {
            self.at_column(column).copy(builder, self.test)
        };
        let is_before_first = is_less_signed(builder, column, self.first);
        let is_from_first = builder.not(is_before_first);
        let distance = builder.integer(IntegerOp::Sub, column, self.first);
        let [distance, step] = [distance, self.step].map(|number| builder.bits(number, Type::WORD));
        let rest = builder.integer(IntegerOp::Remainder, distance, step);
        let is_whole_steps = builder.is_zero(rest);
        let is_on_the_way = builder.integer(IntegerOp::And, is_from_first, is_whole_steps);
        builder.zero_unless(Some(is_on_the_way), is_before_end)
    }
}

/// Of the integer phis in the headers of the loops around the anchor, the outermost that its operands come from.
fn outermost_counter(function: &Function, flow: &Flow, anchor: Value) -> Option<Value> {
    let mut pending = function[anchor].args.to_vec();
    let mut seen = FxHashSet::default();
    let mut counters = Vec::new();
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        let inst = &function[value];
        if is_speculatable(function, value) {
            pending.extend(&inst.args);
        } else if let (Op::Phi(_), Type::Int(_)) = (&inst.op, &inst.ty)
            && let Some(scope) = flow.loop_headed_by(flow.block_of(value))
            && flow.encloses(scope, flow.scope(anchor))
        {
            counters.push(value);
        }
    }
    counters.into_iter().min_by_key(|&counter| flow.scope(counter))
}

/// The function is not made canonical, because the host must find its own blocks again.
fn has_one_entry_and_one_latch(flow: &Flow, scope: Scope) -> bool {
    let (&header, others) = flow.blocks_in(scope).split_first().expect("a loop has a header");
    let is_inside = |&block: &Block| flow.encloses(scope, flow.scope_of[block]);
    header == flow.scopes[scope].header
        && flow.predecessors[header].len() == 2
        && others.iter().all(|&block| flow.predecessors[block].iter().all(is_inside))
}

/// The positive constant that `next` adds to the counter.
fn step_of(function: &Function, counter: Value, next: Value) -> Option<Value> {
    match (&function[next].op, &function[next].args[..]) {
        (Op::Integer(IntegerOp::Add), &[left, step])
            if left == counter && function.signed_constant(step) > Some(0) =>
        {
            Some(step)
        }
        _ => None,
    }
}

/// Whether the test holds for all columns up to some end, and for none beyond.
fn is_bound(function: &Function, test: Value, counter: Value, varying: &FxHashSet<Value>) -> bool {
    use Predicate::*;
    let Op::Compare(Less | NotGreater | Below | AtMost | NotEqual) = function[test].op else {
        return false;
    };
    let (mut left, bound) = (function[test].args[0], function[test].args[1]);
    while left != counter {
        let inst = &function[left];
        let rises_with_operand = match inst.op {
            Op::Cast(Cast::Bits | Cast::SignExtend) => {
                matches!((&function[inst.args[0]].ty, &inst.ty), (Type::Int(from), Type::Int(to)) if from < to)
            }
            Op::Integer(IntegerOp::Add) => function.is_constant(inst.args[1]),
            _ => false,
        };
        if !rises_with_operand {
            return false;
        }
        left = inst.args[0];
    }
    !varying.contains(&bound)
}

/// With their sign bits flipped, signed integers compare as unsigned ones.
fn is_less_signed(builder: &mut Builder, left: Value, right: Value) -> Value {
    let Type::Int(bits) = builder.ty(left) else { unreachable!("a column is an integer") };
    let sign = builder.int(1 << (bits - 1), Type::Int(bits));
    let [left, right] = [left, right].map(|number| builder.integer(IntegerOp::Xor, number, sign));
    builder.compare(Predicate::Less, left, right)
}
