//! Rewrites atomic operations on floats.
//!
//! Additions commute, and stay atomic. Anything else becomes plain code within a lock, whose order the reverse sweep
//! retraces. If there is any such operation, the additions take the lock too, because they may be on the same variable.
//! An update of a float's bits, other than an exchange, stays as it is.

use crate::binding::AtomicOp::*;
use crate::binding::{Builder, Module, Opcode, Value};
use crate::runtime::Runtime;

enum Atomic {
    /// A load, a store, or an update in one instruction.
    Single(Value),
    /// A load, and a loop that tries to exchange what has been `seen`.
    Retry { load: Value, seen: Value, exchange: Value },
}

/// The front ends move floats as integers.
fn is_float(value: Value) -> bool {
    let converts = |cast: Value| {
        cast.is(Opcode::LLVMBitCast) && (cast.ty().is_float() || cast.operand(0).ty().is_float())
    };
    value.ty().is_float()
        || converts(value)
        || (value.is_instruction() && value.users().into_iter().any(converts))
}

fn find(function: Value) -> Vec<Atomic> {
    let retry = |exchange: Value| {
        let seen = Some(exchange.operand(1))
            .filter(|seen| seen.is(Opcode::LLVMPHI) && is_float(exchange.operand(2)))?;
        let load = seen.operands().find(|load| load.is(Opcode::LLVMLoad) && load.is_atomic())?;
        let are_parts = exchange.users().iter().all(|user| user.is(Opcode::LLVMExtractValue));
        (load.operand(0) == exchange.operand(0) && are_parts).then_some(Atomic::Retry {
            load,
            seen,
            exchange,
        })
    };
    let atomic = |instruction: Value| match instruction.opcode()? {
        Opcode::LLVMAtomicCmpXchg => retry(instruction),
        Opcode::LLVMLoad if instruction.is_atomic() && is_float(instruction) => {
            Some(Atomic::Single(instruction))
        }
        Opcode::LLVMStore if instruction.is_atomic() && is_float(instruction.operand(0)) => {
            Some(Atomic::Single(instruction))
        }
        Opcode::LLVMAtomicRMW if is_float(instruction.operand(1)) => Some(Atomic::Single(instruction)),
        _ => None,
    };
    function.instructions().filter_map(atomic).collect()
}

impl Atomic {
    /// What it adds, if that is all it does, and whether it subtracts that instead.
    fn term(&self) -> Option<(Value, bool)> {
        match *self {
            Atomic::Single(update) if update.is(Opcode::LLVMAtomicRMW) && !update.is_used() => {
                let subtracts = update.atomic_operation() == LLVMAtomicRMWBinOpFSub;
                (subtracts || update.atomic_operation() == LLVMAtomicRMWBinOpFAdd)
                    .then(|| (update.operand(1), subtracts))
            }
            Atomic::Single(_) => None,
            Atomic::Retry { seen, exchange, .. } => {
                let bits = Some(exchange.operand(2)).filter(|bits| bits.is(Opcode::LLVMBitCast))?;
                let sum = bits.operand(0);
                let subtracts = sum.is(Opcode::LLVMFSub);
                if !subtracts && !sum.is(Opcode::LLVMFAdd) {
                    return None;
                }
                let is_old =
                    |it: Value| it.is(Opcode::LLVMBitCast) && it.operand(0) == seen && it.users().len() == 1;
                let old = sum.operands().position(is_old).filter(|&old| old == 0 || !subtracts)?;
                let is_alone = seen.users().len() == 2 && [sum, bits].iter().all(|it| it.users().len() == 1);
                is_alone.then(|| (sum.operand(1 - old as u32), subtracts))
            }
        }
    }

    fn add(&self, module: Module, (term, subtracts): (Value, bool)) {
        let (Atomic::Single(at) | Atomic::Retry { exchange: at, .. }) = *self;
        let builder = Builder::before(module, at);
        builder.add_atomically(at.operand(0), if subtracts { builder.negate(term) } else { term });
        self.remove(module, None);
    }

    fn lock(&self, module: Module, runtime: &Runtime) {
        let (first, last) = match *self {
            Atomic::Single(only) => (only, only),
            Atomic::Retry { load, exchange, .. } => (load, exchange),
        };
        let (before, builder) = (Builder::before(module, first), Builder::before(module, last));
        before.call(runtime.routine("lock_atomics"), &[]);
        let old = (!first.is(Opcode::LLVMStore)).then(|| before.load(first.ty(), first.operand(0)));
        match (last.opcode(), old) {
            (Some(Opcode::LLVMStore), _) => {
                builder.store(last.operand(0), last.operand(1));
            }
            (Some(Opcode::LLVMAtomicCmpXchg), _) => {
                builder.store(last.operand(2), last.operand(0));
            }
            (Some(Opcode::LLVMAtomicRMW), Some(old)) => {
                let given = last.operand(1);
                let choose = |name| builder.call(module.intrinsic(name, &[old.ty()]), &[old, given]);
                let new = match last.atomic_operation() {
                    LLVMAtomicRMWBinOpFAdd => builder.binary(Opcode::LLVMFAdd, old, given),
                    LLVMAtomicRMWBinOpFSub => builder.binary(Opcode::LLVMFSub, old, given),
                    LLVMAtomicRMWBinOpFMax | LLVMAtomicRMWBinOpFMaximum => choose("llvm.maxnum"),
                    LLVMAtomicRMWBinOpFMin | LLVMAtomicRMWBinOpFMinimum => choose("llvm.minnum"),
                    _ => given,
                };
                builder.store(new, last.operand(0));
            }
            _ => {}
        }
        builder.call(runtime.routine("unlock_atomics"), &[]);
        self.remove(module, old);
    }

    /// `old` is what it has found, if anything looks at that.
    fn remove(&self, module: Module, old: Option<Value>) {
        let replace = |instruction: Value, by: Value| {
            instruction.replace_with(by);
            instruction.erase();
        };
        match *self {
            Atomic::Single(only) => match old {
                Some(old) => replace(only, old),
                None => only.erase(),
            },
            Atomic::Retry { load, seen, exchange } => {
                let old = old.unwrap_or(load.ty().zero());
                for part in exchange.users() {
                    replace(part, if part.ty() == old.ty() { old } else { module.int(1).int(1) });
                }
                exchange.erase();
                replace(seen, old);
                replace(load, old);
            }
        }
    }

    fn is_known(&self) -> bool {
        let is_on_bits =
            |update: Value| !update.ty().is_float() && update.atomic_operation() != LLVMAtomicRMWBinOpXchg;
        !matches!(*self, Atomic::Single(update) if update.is(Opcode::LLVMAtomicRMW) && is_on_bits(update))
    }
}

/// Returns those of the functions that have changed.
pub fn rewrite(module: Module, runtime: &Runtime, functions: &[Value]) -> Vec<Value> {
    let lock = runtime.routine("lock_atomics");
    let found: Vec<(Value, Atomic)> = functions
        .iter()
        .flat_map(|&function| {
            find(function).into_iter().filter(Atomic::is_known).map(move |it| (function, it))
        })
        .collect();
    let needs_lock = found.iter().any(|found| found.1.term().is_none())
        || lock.users().iter().any(|call| functions.contains(&call.block().function()));
    for (_, atomic) in &found {
        match atomic.term().filter(|_| !needs_lock) {
            Some(term) => atomic.add(module, term),
            None => atomic.lock(module, runtime),
        }
    }
    let mut changed: Vec<Value> = found.into_iter().map(|found| found.0).collect();
    changed.dedup();
    changed
}
