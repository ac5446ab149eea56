//! Copies loads and stores for a trial. Each address is tested first, and the runtime logs each store to undo it.
//!
//! In the trial's second round a float is *shifted*: it is loaded with a small addend that depends on its address, and
//! is stored without that.

use super::Copier;
use crate::binding::IntPredicate::{LLVMIntEQ, LLVMIntUGE};
use crate::binding::RealPredicate::LLVMRealOEQ;
use crate::binding::{Builder, Opcode, TypeKind, Value};
use crate::inspect::trace::object_of;
use enzyme_cc_ad::ir::FloatKind;
use enzyme_cc_runtime::abi::NOT_A_FLOAT;

/// No memory lies below this address.
const FIRST_ADDRESS: u64 = 1 << 16;

impl Copier<'_, '_> {
    /// Whether the address lies within a variable of the copy's.
    pub(super) fn is_own(&self, address: Value) -> bool {
        let base = object_of(self.module, address).0;
        base.is(Opcode::LLVMAlloca) && self.values.get(&base).is_some_and(|it| it.is(Opcode::LLVMAlloca))
    }

    pub(super) fn shifted(&self, value: Value, address: Value, direction: Opcode) -> Value {
        let (builder, ty) = (&self.builder, value.ty());
        let shift = |lane: u32| {
            let place = builder.offset(address, u64::from(lane) * self.module.size_of(ty.scalar()));
            builder.float_cast(self.run("shift", &[place]), ty.scalar())
        };
        let add_lane = |all, lane: u32| builder.insert_lane(all, shift(lane), self.module.word(lane.into()));
        let shifts = if ty.is_vector() { (0..ty.lanes()).fold(ty.zero(), add_lane) } else { shift(0) };
        builder.binary(direction, value, shifts)
    }

    fn address(&mut self, original: Value) -> Value {
        let address = self.value(original);
        let base = object_of(self.module, original).0;
        let is_constant = base.is_variable() && base.is_read_only();
        if !self.is_own(original) && !is_constant {
            self.has_accesses = true;
            let number = self.builder.cast(Opcode::LLVMPtrToInt, address, self.module.int(64));
            self.require(self.builder.compare_ints(LLVMIntUGE, number, self.module.word(FIRST_ADDRESS)));
        }
        address
    }

    pub(super) fn load(&mut self, load: Value) -> Value {
        let address = self.address(load.operand(0));
        let loaded = self.builder.load(load.ty(), address);
        loaded.set_align(load.align());
        let base = object_of(self.module, load.operand(0)).0;
        let shifts = load.ty().scalar().is_float() && !(base.is_variable() && base.is_read_only());
        if shifts { self.shifted(loaded, address, Opcode::LLVMFAdd) } else { loaded }
    }

    /// A store that changes nothing is left out, as most are in a skipped update.
    pub(super) fn store(&mut self, store: Value) -> Option<()> {
        let (module, ty) = (self.module, store.operand(0).ty());
        let (size, count) = (module.size_of(ty.scalar()), if ty.is_vector() { ty.lanes() } else { 1 });
        let kind = match ty.scalar().kind() {
            TypeKind::LLVMFloatTypeKind => FloatKind::Single as u128,
            TypeKind::LLVMDoubleTypeKind => FloatKind::Double as u128,
            TypeKind::LLVMX86_FP80TypeKind => FloatKind::X87 as u128,
            _ if size <= 16 && module.size_of(ty) == size * u64::from(count) && !ty.scalar().is_float() => {
                NOT_A_FLOAT as u128
            }
            _ => return None,
        };
        let (mut value, address) = (self.value(store.operand(0)), self.address(store.operand(1)));
        let function = self.failure.function();
        let done = function.add_block();
        if ty.scalar().is_float() {
            let old = self.builder.load(ty, address);
            old.set_align(store.align());
            let same =
                self.builder.compare_floats(LLVMRealOEQ, self.shifted(old, address, Opcode::LLVMFAdd), value);
            let same = self.builder.cast(Opcode::LLVMBitCast, self.builder.freeze(same), module.int(count));
            let changes = function.add_block();

            self.builder.branch(
                self.builder.compare_ints(LLVMIntEQ, same, same.ty().int(u128::MAX)),
                done,
                changes,
            );
            self.builder.move_to(changes);
            value = self.shifted(value, address, Opcode::LLVMFSub);
        }
        let place = Builder::variable(module, self.failure.terminator(), ty);
        self.builder.store(value, place);
        for offset in (0..u64::from(count)).map(|lane| lane * size) {
            let [to, from] = [address, place].map(|it| self.builder.offset(it, offset));
            self.run("store", &[to, from, module.int(32).int(kind), module.int(32).int(size.into())]);
        }
        self.builder.jump(done);
        self.builder.move_to(done);
        Some(())
    }
}
