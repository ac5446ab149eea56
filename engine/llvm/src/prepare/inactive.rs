//! Keeps derivatives out of inactive functions and variables.
//!
//! Invariant: what an inactive function writes has no derivative, whatever stood there before. If its body is in sight and
//! may overwrite floats, the derivative runs a *detached copy*, which detaches each float that it stores or returns. In
//! a program with marked loops it always does, so that the engine sees each write. For the other inactive calls, see `overwrites.rs`.

use super::Preparer;
use crate::binding::{Builder, Module, Opcode, Value};
use crate::calls::{Callee, classify};
use crate::inspect::annotations::INACTIVE_CALL;
use crate::inspect::entries::Entry;
use crate::inspect::names::starts_with_any;
use crate::inspect::trace::{closure, in_own_space, object_of};
use crate::runtime::{PREFIX, Runtime};
use enzyme_cc_ad::ir::Op;
use enzyme_cc_ad::ir::external::{Behaviour, Opacity};
use enzyme_cc_ad::rules::Math;

impl Preparer<'_> {
    /// Detaches what is stored in an inactive variable. LLVM would forward the value to a later load, and its derivative
    /// with it.
    pub(super) fn detach_inactive_stores(&self, function: Value) {
        for store in function.instructions().filter(|instruction| instruction.is(Opcode::LLVMStore)) {
            let (value, mut base) = (store.operand(0), store.operand(1));
            while base.is(Opcode::LLVMGetElementPtr) {
                base = base.operand(0);
            }
            if value.ty().scalar().is_float() && self.annotations.is_inactive_variable(in_own_space(base)) {
                let builder = Builder::before(self.module, store);
                store.set_operand(0, self.runtime.call_mark(&builder, Math::detach, &[value]));
            }
        }
    }

    /// What an inactive call should run in place of its callee.
    pub(super) fn detached_body(&mut self, call: Value) -> Option<Value> {
        let callee = followed_callee(call)?;
        if !self.detached_of.contains_key(&callee) && !self.options.has_marks {
            let reached =
                closure([callee], |it| it.calls().into_iter().filter_map(followed_callee).collect());
            let overwrites = |instruction: Value| {
                written_address(instruction).is_some_and(|it| !is_local(self.module, it))
            };
            if !reached.iter().any(|function| function.instructions().any(overwrites)) {
                return None;
            }
        }
        call.attributes().remove_string(INACTIVE_CALL);
        Some(self.detached_copy(callee))
    }

    fn detached_copy(&mut self, original: Value) -> Value {
        if let Some(&copy) = self.detached_of.get(&original) {
            return copy;
        }
        original.expand_computed_gotos();
        let (module, copy) = (self.module, original.clone_function());
        self.detached_of.insert(original, copy);
        for instruction in copy.instructions().collect::<Vec<_>>() {
            if instruction.is_call() {
                self.detach_call(instruction);
            } else if instruction.is(Opcode::LLVMStore)
                || (instruction.is(Opcode::LLVMRet) && instruction.operands().count() > 0)
            {
                instruction.set_operand(
                    0,
                    detached(self.runtime, &Builder::before(module, instruction), instruction.operand(0)),
                );
            }
        }
        copy
    }

    fn detach_call(&mut self, call: Value) {
        match classify(call, &Default::default(), self.options.mode) {
            Callee::Body if let Some(callee) = followed_callee(call) => {
                let is_allocator = self.annotations.behaviours.contains_key(&callee);
                if !is_allocator {
                    call.set_callee(self.detached_copy(callee));
                }
            }
            Callee::Op(Op::Copy(_), _)
                if !is_local(self.module, call.operand(0)) && !self.module.is_device() =>
            {
                let builder = Builder::before(self.module, call);
                let length = builder.int_cast(call.operand(2), self.module.int(64), false);
                builder
                    .call(self.runtime.routine("copy_values"), &[call.operand(0), call.operand(1), length]);
                call.erase();
            }
            // An allocator keeps its contract, and a model is differentiated like any other code.
            Callee::External(Behaviour::Unknown { why: Opacity::NoBody, .. })
                if self.annotations.behaviours.contains_key(&call.callee())
                    || self.model_of(call, call.callee()).is_some() => {}
            Callee::Body | Callee::Rule | Callee::Hooked(_) | Callee::External(Behaviour::Unknown { .. }) => {
                call.attributes().set_string(INACTIVE_CALL, "");
            }
            _ => {}
        }
    }
}

/// The callee, if a detached copy can be made of it. It must hold no atomics, regions, jumps, requests or derivatives.
pub fn followed_callee(call: Value) -> Option<Value> {
    let prevents_copy = |instruction: Value| match instruction.called_function() {
        Some(callee) => {
            Entry::of(callee).is_some()
                || callee.attributes().has("returns_twice")
                || callee.name().starts_with(PREFIX)
                || starts_with_any(&callee.name(), "__kmpc_ llvm.coro.")
        }
        None => {
            instruction.is(Opcode::LLVMAtomicRMW)
                || instruction.is(Opcode::LLVMAtomicCmpXchg)
                || instruction.is(Opcode::LLVMCallBr)
        }
    };
    call.called_function().filter(|callee| {
        !callee.is_declaration()
            && !callee.is_interposable()
            && !callee.value_type().is_variadic()
            && callee.value_type() == call.called_type()
            && !callee.instructions().any(prevents_copy)
    })
}

/// Where the instruction may put a float.
fn written_address(instruction: Value) -> Option<Value> {
    if instruction.is(Opcode::LLVMStore) {
        return instruction.operand(0).ty().scalar().is_float().then(|| instruction.operand(1));
    }
    instruction.called_function()?.name().starts_with("llvm.mem").then(|| instruction.operand(0))
}

fn is_local(module: Module, address: Value) -> bool {
    object_of(module, address).0.is(Opcode::LLVMAlloca)
}

fn detached(runtime: &Runtime, builder: &Builder, value: Value) -> Value {
    match value.ty() {
        ty if ty.scalar().is_float() => runtime.call_mark(builder, Math::detach, &[value]),
        ty if ty.is_struct() => (0..ty.field_count()).fold(value, |record, index| {
            builder.insert_member(record, detached(runtime, builder, builder.extract(value, index)), index)
        }),
        _ => value,
    }
}
