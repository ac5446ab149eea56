//! Brings a value of the forward sweep into the reverse sweep, as the plan says.

use super::sweep::Sweep;
use super::tape::{self, Slot};
use crate::flow::Scope;
use crate::ir::*;

impl Sweep<'_> {
    pub fn recall(&mut self, value: Value) -> Value {
        let slot = self.layout.slots[value];
        let inst = &self.builder.function[value];
        if slot.is_none() && (inst.op.is_floating() || matches!(inst.op, Op::Alloca { .. })) {
            return value;
        }
        let home = slot.map_or_else(|| self.flow.scope(value), |slot| slot.0);
        if let Some(inner) = self.flow.loops_apart_from(self.scope, home).last() {
            // LLVM could not prove that the loop leaves the tape and the primal alone, so hoist it here.
            let entry = self.scopes[inner].as_ref().expect("the loop is open").entry;
            return self.at(entry, home, |sweep| sweep.recall(value));
        }
        if let Some(&known) = self.recalled.get(&(self.builder.block, value)) {
            return known;
        }
        let recalled = match (slot, self.path.loops[home]) {
            (Some((_, slot)), _) => self.read(value, home, slot),
            (None, Some(counting)) if counting.counter == value => {
                self.scopes[home].as_ref().expect("the loop is open").index
            }
            (None, _) => {
                let inst = self.builder.function[value].clone();
                assert!(
                    inst.op.is_pure() || matches!(inst.op, Op::Load(_)),
                    "{value} is neither taped nor repeatable"
                );
                let args: Operands = inst.args.iter().map(|&arg| self.recall(arg)).collect();
                self.builder.repeat(value, &args)
            }
        };
        self.recalled.insert((self.builder.block, value), recalled);
        recalled
    }

    fn read(&mut self, value: Value, scope: Scope, slot: Slot) -> Value {
        let ty = self.builder.ty(value);
        let reversed = self.scopes[scope].as_ref();
        match slot {
            Slot::Record { variable, offset } => {
                match reversed.map_or(self.record, |reversed| reversed.record) {
                    Some(record) => {
                        let address = self.builder.offset(record, offset as i64);
                        tape::load(&mut self.builder, address, ty, None)
                    }
                    None => self.builder.get(variable),
                }
            }
            Slot::Slice { offset, class } => {
                let is_counted = self.path.last_count(scope).is_some();
                let row = reversed.filter(|_| is_counted).map(|reversed| (reversed.index, reversed.last));
                let slice = self.layout.frames[scope].slice.expect("the slot is in a slice");
                let base = self.recall(slice.base);
                let address = slice.address(&mut self.builder, base, offset, &ty, row);
                tape::load(&mut self.builder, address, ty, Some(class))
            }
        }
    }
}
