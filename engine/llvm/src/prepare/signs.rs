//! Keeps a change of sign in memory as the load and the store that the engine recognises.
//!
//! LLVM would merge two such changes, or carry the byte around a loop, apart from the rest of its float.

use crate::binding::{Builder, Module, Opcode, Value};
use crate::inspect::trace::object_of;

pub fn pin_changes_in_place(function: Value) {
    for store in function.instructions().filter(|instruction| instruction.is(Opcode::LLVMStore)) {
        if let Some(load) = changed_load(store) {
            [load, store].into_iter().for_each(|access| access.set_volatile(true));
        }
    }
}

/// SROA would give the byte a variable of its own, if the rest of the float is only copied. It leaves one
/// whole that is passed to a call. Returns those calls, which must be erased after it.
pub fn hold_variables(module: Module, function: Value) -> Vec<Value> {
    let is_pinned = |it: &Value| it.is(Opcode::LLVMStore) && it.is_volatile() && changed_load(*it).is_some();
    let hold = |store: Value| {
        let (variable, _) = object_of(module, store.operand(1));
        variable.is(Opcode::LLVMAlloca).then(|| {
            let holder = module.declare("enzyme.hold", module.void().function(&[variable.ty()]));
            Builder::before(module, store).call(holder, &[variable])
        })
    };
    function.instructions().filter(is_pinned).collect::<Vec<_>>().into_iter().filter_map(hold).collect()
}

fn changed_load(store: Value) -> Option<Value> {
    let uncast = |mut value: Value| {
        while let Some(Opcode::LLVMTrunc | Opcode::LLVMZExt | Opcode::LLVMSExt) = value.opcode() {
            value = value.operand(0);
        }
        value
    };
    let (ty, change) = (store.operand(0).ty(), uncast(store.operand(0)));
    let sign: u128 = 1 << (ty.is_integer().then(|| ty.bits()).filter(|bits| (8..=32).contains(bits))? - 1);
    let expected = match change.opcode()? {
        Opcode::LLVMAnd => sign - 1,
        Opcode::LLVMOr | Opcode::LLVMXor => sign,
        _ => return None,
    };
    let load = uncast(change.operand(0));
    let is_in_place = load.is(Opcode::LLVMLoad) && load.operand(0) == store.operand(1);
    (is_in_place && change.operand(1).as_int()? & (2 * sign - 1) == expected).then_some(load)
}
