//! Computes self-relative pointers as sums of integers.
//!
//! A record may find other memory by adding one of its own members to its own address. Once that is inlined, LLVM would
//! take the sum to lie within the record. It assumes nothing of a sum of integers. Other addresses are left alone.

use crate::binding::{Builder, Module, Opcode, Value};
use crate::inspect::trace::object_of;

pub fn add_as_integers(module: Module, function: Value) {
    let sums: Vec<Value> = function.instructions().filter(|&it| is_self_relative(module, it)).collect();
    for sum in sums {
        let (builder, distance) = (Builder::before(module, sum), sum.operand(1));
        let start = builder.cast(Opcode::LLVMPtrToInt, sum.operand(0), distance.ty());
        let address = builder.binary(Opcode::LLVMAdd, start, distance);
        sum.replace_with(builder.cast(Opcode::LLVMIntToPtr, address, sum.ty()));
        sum.erase();
    }
}

fn is_self_relative(module: Module, address: Value) -> bool {
    let adds_bytes = address.is(Opcode::LLVMGetElementPtr)
        && address.ty().is_pointer()
        && address.indexed_type() == module.int(8)
        && address.operands().count() == 2;
    if !adds_bytes || !address.operand(1).is(Opcode::LLVMLoad) || address.operand(1).ty() != module.int(64) {
        return false;
    }
    match [address.operand(0), address.operand(1).operand(0)].map(|pointer| object_of(module, pointer)) {
        [(record, Some(start)), (holder, Some(member))] => record == holder && start <= member,
        _ => false,
    }
}
