//! Finds out what the values of a loop are computed from, and so whether another thread can compute them.

use crate::binding::{Block, Module, Opcode, Value};
use crate::inspect::trace::{closure, object_of};
use crate::languages::gpu::is_shared;
use crate::languages::gpu::registers::register_of;
use crate::runtime::PREFIX;
use enzyme_cc_ad::ir::Register;
use enzyme_cc_ad::request::uniformity::Axes;

pub struct Slices {
    pub module: Module,
    /// The loop's only block.
    pub body: Block,
    /// The variables that the loop adds to.
    pub written: Vec<Value>,
}

/// The first value of an integer that the loop counts with, and the addition or subtraction of its step.
pub fn induction(phi: Value, body: Block) -> Option<(Value, Value)> {
    let phi = Some(phi).filter(|it| it.is(Opcode::LLVMPHI) && it.block() == body)?;
    let from = |is_latch| phi.incoming().find(|it| (it.0 == body) == is_latch).map(|it| it.1);
    let next = from(true)
        .filter(|next| (next.is(Opcode::LLVMAdd) || next.is(Opcode::LLVMSub)) && next.operand(0) == phi)?;
    Some((from(false)?, Some(next).filter(|next| next.operand(1).is_constant())?))
}

/// It gives each thread of a block the same result for the same operands, unless it reads the thread's index.
fn is_repeatable(value: Value) -> bool {
    let touches_memory = value.may_read() || value.may_write();
    match value.opcode() {
        Some(Opcode::LLVMPHI | Opcode::LLVMAlloca) | None => false,
        Some(Opcode::LLVMCall) => {
            register_of(value).is_some()
                || value.calls_name_starting(&format!("{PREFIX}dynamic_twin"))
                || !touches_memory && value.argument_count() > 0 && value.ty().is_float()
                || !touches_memory
                    && ["llvm.smax", "llvm.smin", "llvm.umax", "llvm.umin"]
                        .iter()
                        .any(|it| value.calls_name_starting(it))
        }
        _ => !touches_memory,
    }
}

impl Slices {
    /// The values that it can be computed again from, if any.
    fn parts(&self, value: Value) -> Option<Vec<Value>> {
        if value.is_constant() {
            return Some(Vec::new());
        }
        induction(value, self.body)
            .map(|it| vec![it.0])
            .or_else(|| is_repeatable(value).then(|| value.operands().collect()))
    }

    /// The thread's indices that a value follows from, if it needs no more than registers and the loop's counter.
    pub fn indices_of(&self, value: Value) -> Option<Axes> {
        let axes = |value| {
            self.parts(value).map(|_| register_of(value).map_or(Axes::empty(), Axes::of) & Axes::THREADS)
        };
        closure([value], |it| self.parts(it).unwrap_or_default()).into_iter().map(axes).collect()
    }

    /// The first axis along which all threads have this address.
    pub fn free_axis(&self, address: Value) -> Option<usize> {
        let axes = self.indices_of(address)?;
        let is_free = |index: &Register| {
            !axes.contains(Axes::of(*index))
                && self.body.function().instructions().any(|it| register_of(it) == Some(*index))
        };
        [Register::Thread(0), Register::Thread(1)].iter().position(is_free)
    }

    /// The values from before the loop that only its own thread knows. Absent if the term needs more, in the loop.
    pub fn inputs_of(&self, term: Value) -> Option<Vec<Value>> {
        let (mut all, mut inputs, mut next) = (vec![term], Vec::new(), 0);
        while let Some(&value) = all.get(next) {
            next += 1;
            if !value.is_instruction() || value.block() != self.body {
                inputs.extend(self.indices_of(value).is_none().then_some(value));
                continue;
            }
            let tile = value.is(Opcode::LLVMLoad).then(|| object_of(self.module, value.operand(0)).0);
            let reads_tile = tile.is_some_and(|tile| is_shared(tile) && !self.written.contains(&tile));
            for part in if reads_tile { vec![value.operand(0)] } else { self.parts(value)? } {
                all.extend((!all.contains(&part)).then_some(part));
            }
        }
        Some(inputs)
    }
}
