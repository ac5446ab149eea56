//! Rematerialisation: brings a value of the forward sweep into the reverse sweep.
//!
//! A value with a slot is read from the tape. A loop's counter is the index of the iteration that is being
//! reversed. Any other value is computed again, from operands that are rematerialised in turn. The plan
//! guarantees that this is possible, so a value for which it is not is an internal error.
//!
//! Each value is rematerialised at most once in a block, and outside every loop that does not define it.

use super::ReverseSweep;
use crate::flow::Scope;
use crate::ir::{Inst, Op, Operands, Value};
use crate::reverse::tape::{self, Row, Slot};

impl ReverseSweep<'_> {
    pub(super) fn rematerialise(&mut self, value: Value) -> Value {
        let slot = self.layout.slots[value];
        let op = &self.builder.function[value].op;
        if slot.is_none() && (op.is_floating() || matches!(op, Op::Alloca { .. })) {
            return value;
        }
        let scope = match slot {
            Some((scope, _)) => scope,
            None => self.flow.scope(value),
        };
        if let Some(outermost) = self.flow.loops_apart_from(self.scope, scope).last() {
            // LLVM could not hoist it, because it cannot prove that the loop leaves the tape and the primal alone.
            let preheader = self.reversed_loop(outermost).preheader;
            return self.emit_in(preheader, scope, |sweep| sweep.rematerialise(value));
        }
        if let Some(&known) = self.rematerialised.get(&(self.builder.block, value)) {
            return known;
        }
        let result = if let Some((_, slot)) = slot {
            self.read_slot(value, scope, slot)
        } else if self.path.loops[scope].is_some_and(|counting| counting.counter == value) {
            self.reversed_loop(scope).index
        } else {
            self.recompute(value)
        };
        self.rematerialised.insert((self.builder.block, value), result);
        result
    }

    pub(super) fn rematerialise_all(&mut self, values: &[Value]) -> Operands {
        values.iter().map(|&value| self.rematerialise(value)).collect()
    }

    /// The condition of an access that does not always happen.
    pub(super) fn rematerialise_condition(&mut self, access: &Inst) -> Option<Value> {
        access.condition().map(|condition| self.rematerialise(condition))
    }

    fn recompute(&mut self, value: Value) -> Value {
        let inst = self.builder.function[value].clone();
        assert!(
            inst.op.is_pure() || matches!(inst.op, Op::Load(_)),
            "{value} is neither taped nor repeatable"
        );
        let args = self.rematerialise_all(&inst.args);
        self.builder.repeat(value, &args)
    }

    fn read_slot(&mut self, value: Value, scope: Scope, slot: Slot) -> Value {
        let ty = self.builder.ty(value);
        match slot {
            Slot::Record { variable, offset } => {
                let record = match &self.loops[scope] {
                    Some(reversed) => reversed.record,
                    None => self.record,
                };
                let Some(record) = record else { return self.builder.get(variable) };
                let address = self.builder.offset(record, offset as i64);
                tape::load(&mut self.builder, address, ty, None)
            }
            Slot::Slice { offset, class } => {
                let slice = self.layout.frames[scope].slice.expect("the slot is in a slice");
                let outer = self.flow.scopes[scope].parent;
                let within =
                    slice.rows.map(|rows| [self.reversed_loop(outer).index, self.rematerialise(rows)]);
                let row = match &self.loops[scope] {
                    Some(reversed) if self.path.last_count(scope).is_some() => {
                        Some(Row { index: reversed.index, last: reversed.last, within })
                    }
                    _ => None,
                };
                let base = self.rematerialise(slice.base);
                let address = slice.address(&mut self.builder, base, offset, &ty, row);
                tape::load(&mut self.builder, address, ty, Some(class))
            }
        }
    }
}
