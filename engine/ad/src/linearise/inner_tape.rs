//! The pushes and pops of an inner derivative's tape, when that derivative is differentiated again.
//!
//! A push is an allocation, and the pop with the same mark gives the same memory back. If that memory is
//! direct, its shadow is pushed after it and popped before it. The outer reverse sweep needs both after the
//! inner tape has been reused. So in reverse mode both move to the outer tape, and the inner one only keeps
//! their addresses.

use super::Lineariser;
use crate::analysis::memory::Object;
use crate::ir::{MemoryEffects, POINTER_BYTES, Type, Value};
use crate::request::Mode;

/// The operand of a push or a pop that is its size in bytes.
const SIZE: usize = 1;

impl Lineariser<'_> {
    pub(super) fn inner_tape(&mut self, call: Value, is_push: bool) {
        let Some(object) = self.direct_allocation(call) else {
            self.builder.place(call);
            if is_push && self.allocates_tagged(call) {
                self.clear_tags(call, self.primal()[call].args[SIZE]);
            }
            return;
        };
        let shadow = match (self.analysis.request.mode, is_push) {
            (Mode::Forward, true) => {
                self.builder.place(call);
                self.repeat_for_shadow(call)
            }
            (Mode::Forward, false) => {
                let shadow = self.repeat_for_shadow(call);
                self.builder.place(call);
                shadow
            }
            (Mode::Reverse, true) => self.push_addresses(call, object),
            (Mode::Reverse, false) => self.pop_addresses(call),
        };
        self.shadows[call] = Some(shadow);
    }

    fn repeat_for_shadow(&mut self, call: Value) -> Value {
        let shadow = self.builder.repeat(call, &self.primal()[call].args);
        self.builder.touching(shadow, MemoryEffects::SHADOW)
    }

    /// Repeats the push or the pop with another size.
    fn repeat_with_size(&mut self, call: Value, size: Value, effects: MemoryEffects) -> Value {
        let mut args = self.primal()[call].args.clone();
        args[SIZE] = size;
        let slot = self.builder.repeat(call, &args);
        self.builder.touching(slot, effects)
    }

    /// Returns the shadow.
    fn push_addresses(&mut self, push: Value, object: Object) -> Value {
        let size = self.primal()[push].args[SIZE];
        let word = self.builder.word(POINTER_BYTES);
        let primal_slot = self.repeat_with_size(push, word, MemoryEffects::default());
        let shadow_slot = self.repeat_with_size(push, word, MemoryEffects::SHADOW);
        let primal = self.builder.push_aligned(size, word, 0);
        let shadow = self.push_shadow(size);
        self.builder.store(primal, primal_slot, 8, None);
        self.builder.store(shadow, shadow_slot, 8, None);
        self.builder.redefine(push, primal);
        self.clear_after_reverse_sweep(object, shadow, size);
        shadow
    }

    /// Returns the shadow.
    fn pop_addresses(&mut self, pop: Value) -> Value {
        let word = self.builder.word(POINTER_BYTES);
        let shadow_slot = self.repeat_with_size(pop, word, MemoryEffects::SHADOW);
        let primal_slot = self.repeat_with_size(pop, word, MemoryEffects::default());
        let primal = self.builder.load(primal_slot, Type::POINTER, 8);
        let shadow = self.builder.load(shadow_slot, Type::POINTER, 8);
        self.builder.redefine(pop, primal);
        shadow
    }
}
