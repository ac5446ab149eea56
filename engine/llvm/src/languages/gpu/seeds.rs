//! A reverse sweep loads an adjoint and clears it at once. On NVIDIA's GPUs, a store to an address whose load is still
//! under way is several times slower than one that follows its arrival. So the zero is computed from what was loaded.

use crate::binding::{Builder, Module, Opcode, Value};

/// How many instructions may lie between the load and the store.
const NEAR: usize = 16;

pub fn delay_clearing(module: Module, function: Value) {
    let instructions: Vec<Value> = function.instructions().collect();
    for (index, &store) in instructions.iter().enumerate().filter(|it| it.1.is(Opcode::LLVMStore)) {
        let (zero, address) = (store.operand(0), store.operand(1));
        let is_its_load = |it: &&Value| {
            it.is(Opcode::LLVMLoad)
                && it.operand(0) == address
                && it.ty() == zero.ty()
                && it.block() == store.block()
        };
        if zero.is_zero()
            && zero.ty().is_float()
            && let Some(&load) = instructions[index.saturating_sub(NEAR)..index].iter().find(is_its_load)
        {
            let builder = Builder::before(module, store);
            let size = builder.call(module.intrinsic("llvm.fabs", &[zero.ty()]), &[load]);
            store.set_operand(
                0,
                builder.call(module.intrinsic("llvm.minimumnum", &[zero.ty()]), &[size, zero]),
            );
        }
    }
}
