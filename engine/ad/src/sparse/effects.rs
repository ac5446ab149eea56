//! Proves that the iterations of a loop over columns differ only in what they load from units, and that nothing
//! outside an iteration sees more of it than what it stores into sinks.
//!
//! Every instruction is checked on its own. One that is not known to be harmless is an obstacle. Ways out of the loop
//! that stop the program or unwind are allowed, since the first column takes them too.

use super::columns::{ColumnLoop, ViewAccess};
use super::expressions::{Users, is_zero};
use super::{CallKind, Obstacle, Reason, ViewKind};
use crate::ir::external::Behaviour;
use crate::ir::{Block, Cast, Function, FunctionId, Handle, Inst, Op, Predicate, Program, Terminator, Value};
use crate::rules::Math;
use rustc_hash::{FxHashMap, FxHashSet};

struct Checker<'c> {
    columns: &'c ColumnLoop<'c>,
    function: &'c Function,
    /// The blocks after or before the loop from which the function can return without catching an exception.
    outside: FxHashSet<Block>,
    /// The values that those blocks use, each with the location of one user.
    used_outside: FxHashMap<Value, Option<Handle>>,
}

pub fn check(columns: &ColumnLoop) -> Result<(), Obstacle> {
    let function = columns.function;
    let mut outside = returning_normally(columns);
    outside.retain(|&block| !columns.holds_block(block));
    let mut used_outside = FxHashMap::default();
    for block in columns.flow.order.iter().filter(|block| outside.contains(block)) {
        let block = &function.blocks[*block];
        for user in block.insts.iter().map(|&user| &function[user]) {
            used_outside.extend(user.args.iter().map(|&used| (used, user.source.location)));
        }
        used_outside.extend(block.terminator.operands().into_iter().map(|used| (used, block.location)));
    }
    let checker = Checker { columns, function, outside, used_outside };
    columns.blocks().iter().try_for_each(|&block| checker.check_block(block))
}

fn returning_normally(columns: &ColumnLoop) -> FxHashSet<Block> {
    let function = columns.function;
    let catches = |block: Block| {
        function.phis(block).any(|phi| function[phi].args.iter().any(|&arg| function[arg].op == Op::Caught))
    };
    let mut pending = Vec::from_iter(function.return_block());
    let mut found = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if found.insert(block) {
            pending.extend(columns.flow.predecessors[block].iter().filter(|&&earlier| !catches(earlier)));
        }
    }
    found
}

impl Checker<'_> {
    fn check_block(&self, block: Block) -> Result<(), Obstacle> {
        let (columns, data) = (self.columns, &self.function.blocks[block]);
        let is_header = block == columns.flow.scopes[columns.scope].header;
        if is_header && self.function.phis(block).any(|phi| phi != columns.counter) {
            return Err(Reason::CarriedValue.at_end_of(data));
        }
        for &value in &data.insts {
            if let Some(&location) = self.used_outside.get(&value) {
                return Err(Obstacle { reason: Reason::UsedAfterLoop, location });
            }
            self.check_instruction(value)?;
        }
        if is_header {
            return Ok(());
        }
        if data.terminator.successors().iter().any(|next| self.outside.contains(next)) {
            return Err(Reason::EarlyExit.at_end_of(data));
        }
        if data.terminator.operands().iter().any(|operand| columns.varying.contains(operand)) {
            return Err(Reason::DependsOnColumn.at_end_of(data));
        }
        Ok(())
    }

    fn check_instruction(&self, value: Value) -> Result<(), Obstacle> {
        let (columns, inst) = (self.columns, &self.function[value]);
        if let Some(access) = columns.access(value) {
            return self.check_access(value, &access);
        }
        let kind = columns.call_kind(Program::root(), value);
        if kind == Some(CallKind::Anchor) || columns.varying.contains(&value) {
            return Ok(());
        }
        if columns.has_varying_operand(value) {
            return Err(Reason::DependsOnColumn.at(inst));
        }
        if !has_effect(inst) || self.is_private(value) {
            return Ok(());
        }
        let is_users_call =
            matches!(inst.op, Op::External(_) | Op::Call(_)) && kind != Some(CallKind::Writes);
        Err(if is_users_call { Reason::RepeatedCall } else { Reason::RepeatedWrite }.at(inst))
    }

    fn check_access(&self, call: Value, access: &ViewAccess) -> Result<(), Obstacle> {
        let (columns, callback) = (self.columns, &self.columns.program.functions[access.callback]);
        let feeds_sink = access.stored.is_some() && access.view.is_sink();
        for effect in self.effects_of(access.callback) {
            if !feeds_sink || columns.call_kind(access.callback, effect) != Some(CallKind::Accumulates) {
                return Err(Reason::CallbackHasEffect.at(&callback[effect]));
            }
        }
        let mut value_and_offset = access.stored.iter().chain([&access.offset]);
        if value_and_offset.any(|operand| columns.varying.contains(operand))
            || (access.view.kind == ViewKind::Other && columns.has_varying_operand(call))
        {
            return Err(Reason::AccessDependsOnColumn.at(&self.function[call]));
        }
        if feeds_sink { self.check_linear(access.callback) } else { Ok(()) }
    }

    /// A sink will get an entry in several terms, and may not get a zero at all. So it may only scale its value by
    /// constants and test it for zero, and each of its effects must take the value.
    fn check_linear(&self, id: FunctionId) -> Result<(), Obstacle> {
        let callback = &self.columns.program.functions[id];
        let scales = |user: Value| match (&callback[user].op, &callback[user].args[..]) {
            (Op::Math(Math::fneg) | Op::Cast(Cast::Float), _) => true,
            (Op::Math(Math::fmul), &[left, right]) => {
                callback.is_constant(left) || callback.is_constant(right)
            }
            (Op::Math(Math::fdiv), &[_, divisor]) => callback.is_constant(divisor),
            _ => false,
        };
        let multiples = Users::new(callback).closure(callback.parameters().take(1), scales);
        let takes_value = |user: Value| callback[user].args.iter().any(|arg| multiples.contains(arg));
        let tests_for_zero = |inst: &Inst| {
            matches!(inst.op, Op::Compare(Predicate::Equal | Predicate::NotEqual | Predicate::LessOrGreater))
                && inst.args.iter().any(|&arg| is_zero(callback, arg))
        };
        let is_allowed = |user: Value| {
            multiples.contains(&user)
                || tests_for_zero(&callback[user])
                || self.columns.call_kind(id, user) == Some(CallKind::Accumulates)
        };
        let misuse = callback.instructions().find(|&user| takes_value(user) && !is_allowed(user));
        match misuse.or_else(|| self.effects_of(id).find(|&effect| !takes_value(effect))) {
            Some(value) => Err(Reason::CallbackNotLinear.at(&callback[value])),
            None => Ok(()),
        }
    }

    /// The effects of a callback, less those of the blocks in which it stops the program.
    fn effects_of(&self, id: FunctionId) -> impl Iterator<Item = Value> {
        let callback = &self.columns.program.functions[id];
        let blocks = callback.blocks.values().filter(|block| block.terminator != Terminator::Unreachable);
        blocks.flat_map(|block| block.insts.iter().copied()).filter(move |&value| {
            has_effect(&callback[value]) && self.columns.call_kind(id, value) != Some(CallKind::Bookkeeping)
        })
    }

    /// Whether nothing outside one iteration can see the effect.
    fn is_private(&self, effect: Value) -> bool {
        let inst = &self.function[effect];
        match &inst.op {
            Op::Store(access) => !access.ordered && self.is_private_memory(inst.args[1]),
            Op::Copy(_) | Op::Fill => self.is_private_memory(inst.args[0]),
            op => {
                op.frees()
                    || self.is_new_memory(effect)
                    || self.columns.call_kind(Program::root(), effect) == Some(CallKind::Bookkeeping)
            }
        }
    }

    fn is_new_memory(&self, pointer: Value) -> bool {
        matches!(self.function[pointer].op.behaviour(), Some(Behaviour::Allocate { .. }))
            || self.columns.call_kind(Program::root(), pointer) == Some(CallKind::Reserves)
    }

    /// Whether the memory is allocated within the loop, or is a variable that only the loop uses.
    fn is_private_memory(&self, pointer: Value) -> bool {
        let (columns, base) = (self.columns, self.function.base(pointer));
        if !matches!(self.function[base].op, Op::Alloca { .. }) {
            return self.is_new_memory(base) && columns.holds(base);
        }
        let is_address = |user: Value| {
            matches!(self.function[user].op, Op::Address(_) | Op::Phi(_) | Op::Select | Op::Identity)
        };
        let addresses = columns.users.closure([base], is_address);
        let mut users = addresses.iter().flat_map(|&address| columns.users.of(address));
        users.all(|&user| is_address(user) || !self.outside.contains(&columns.flow.block_of(user)))
    }
}

fn has_effect(inst: &Inst) -> bool {
    match &inst.op {
        Op::Load(access) => access.ordered,
        Op::External(external) => external.side_effects,
        Op::Phi(_) | Op::Alloca { .. } | Op::Result(_) | Op::Threw | Op::Caught | Op::Repeats(_) => false,
        op => !op.is_pure(),
    }
}
