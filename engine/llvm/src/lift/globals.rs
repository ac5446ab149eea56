//! Describes a global variable to the engine.

use super::Surroundings;
use crate::binding::{Module, Opcode, Value};
use crate::calls::targets::is_virtual_table;
use crate::inspect::handles::Handles;
use crate::inspect::names::demangle;
use crate::languages::gpu;
use enzyme_cc_ad::ir::{Global, Users};
use rustc_hash::FxHashSet;

pub fn lift(variable: Value, handles: &mut Handles, around: Surroundings) -> Global {
    let module = handles.module;
    let users = if !module.is_device() || variable.is_read_only() {
        Users::Request
    } else if gpu::is_shared(variable) {
        Users::Block
    } else {
        Users::Grid
    };
    let nulls = match variable.initializer() {
        Some(content) if variable.is_read_only() && !variable.is_interposable() => nulls(module, content),
        _ => Vec::new(),
    };
    Global {
        name: demangle(&variable.name()),
        ty: handles.lift_type(variable.value_type()),
        handle: handles.add(variable),
        constant: variable.is_read_only(),
        address_stored: is_stored(variable),
        inactive: around.annotations.is_inactive_variable(variable),
        nulls,
        is_virtual_table: is_virtual_table(variable),
        users,
        is_thread_local: variable.is_thread_local(),
        is_used_outside: users == Users::Grid || around.used_outside.contains(&variable),
    }
}

/// The offsets of the null pointers within a record. Variables are initialised from such constants.
fn nulls(module: Module, constant: Value) -> Vec<u64> {
    let ty = constant.ty();
    if ty.is_pointer() && constant.is_zero() {
        return vec![0];
    }
    let mut offsets = Vec::new();
    if ty.is_struct() {
        for index in 0..ty.field_count() {
            let Some(field) = constant.aggregate_element(index) else { continue };
            offsets
                .extend(nulls(module, field).into_iter().map(|offset| offset + module.offset_of(ty, index)));
        }
    }
    offsets
}

/// Whether the address is seen to go into memory, or out of a function, by way of any variables and calls. This
/// only chooses between tags and a check at run time.
fn is_stored(variable: Value) -> bool {
    let (mut pending, mut seen) = (vec![variable], FxHashSet::default());
    while let Some(address) = pending.pop() {
        for user in address.users().into_iter().filter(|&user| seen.insert((address, user))) {
            match user.opcode() {
                Some(Opcode::LLVMStore) if user.operand(0) != address => {}
                Some(Opcode::LLVMStore) if user.operand(1).is(Opcode::LLVMAlloca) => {
                    pending.extend(user.operand(1).users().into_iter().filter(|it| it.is(Opcode::LLVMLoad)));
                }
                Some(Opcode::LLVMStore | Opcode::LLVMRet) => return true,
                Some(
                    Opcode::LLVMGetElementPtr
                    | Opcode::LLVMAddrSpaceCast
                    | Opcode::LLVMPHI
                    | Opcode::LLVMSelect,
                ) => pending.push(user),
                Some(Opcode::LLVMCall | Opcode::LLVMInvoke) => {
                    let callee = user.called_function().filter(|callee| !callee.is_declaration());
                    let passed =
                        callee.into_iter().flat_map(|callee| user.arguments().zip(callee.parameters()));
                    pending.extend(passed.filter(|pair| pair.0 == address).map(|pair| pair.1));
                }
                Some(_) => {}
                None if !user.is_variable() => pending.push(user),
                None if !user.name().contains("__enzyme_") && !user.name().starts_with("llvm.") => {
                    return true;
                }
                None => {}
            }
        }
    }
    false
}
