//! Expands what LLVM says in one attribute or intrinsic, and the engine's IR cannot, into simpler instructions.
//!
//! Each expansion computes the same value. Anything that is not listed here stays as it is.

use super::{assembly, ptx, variadic};
use crate::binding::{Builder, Module, Opcode, Value};
use crate::runtime::Runtime;

/// The reductions that LLVM only expands when there can be no NaN, with the function of two lanes.
const REDUCTIONS: [(&str, &str); 4] =
    [("fmax", "maxnum"), ("fmin", "minnum"), ("fmaximum", "maximum"), ("fminimum", "minimum")];

pub fn expand(module: Module, runtime: &Runtime, function: Value) {
    copy_byval_parameters(module, function);
    if module.is_device() {
        load_from_generic_space(module, function);
    }
    for call in function.calls() {
        if let Some(replacement) = expand_call(module, runtime, call) {
            call.erase_in_favour_of(replacement);
        }
    }
}

/// The copy that `byval` implies has a derivative, so the engine must see it.
fn copy_byval_parameters(module: Module, function: Value) {
    for (index, parameter) in (0..).zip(function.parameters()) {
        let Some(ty) = function.parameter_attributes(index).type_of("byval") else { continue };
        function.parameter_attributes(index).remove(&["byval"]);
        let builder = Builder::at_entry(module, function);
        let copy = builder.alloca(ty);
        copy.set_align(copy.align().max(16));
        parameter.replace_with(copy);
        builder.copy(copy, 1, parameter, 1, module.word(module.size_of(ty)));
    }
}

/// `__ldg` names the address space of the primal, which need not be that of its shadow.
fn load_from_generic_space(module: Module, function: Value) {
    for load in function.instructions().filter(|instruction| instruction.is(Opcode::LLVMLoad)) {
        let address = load.operand(0);
        if address.is(Opcode::LLVMAddrSpaceCast) && address.ty() != module.pointer(0) {
            load.set_operand(0, address.operand(0));
        }
    }
}

/// Returns what stands for the call. For a call without a result, that is any value.
fn expand_call(module: Module, runtime: &Runtime, call: Value) -> Option<Value> {
    if call.is(Opcode::LLVMCall) && call.callee().is_assembly() {
        return translate_assembly(module, runtime, call);
    }
    let name = call.called_function()?.name();
    match name.strip_prefix("llvm.")?.split('.').collect::<Vec<_>>()[..] {
        ["ptrmask", ..] if call.ty().is_pointer() => Some(masked_pointer(module, call)),
        ["va_copy", ..] => {
            let size = module.word(variadic::LIST_SIZE);
            Some(Builder::before(module, call).copy(call.operand(0), 8, call.operand(1), 8, size))
        }
        [name @ ("sincos" | "modf" | "frexp"), ..] => two_results(module, runtime, call, name),
        ["vector", "reduce", name, ..] => {
            let &(_, on_two_lanes) = REDUCTIONS.iter().find(|row| row.0 == name)?;
            Some(reduction(module, call, on_two_lanes))
        }
        _ => None,
    }
}

/// A translation that is given up leaves nothing behind.
fn translate_assembly(module: Module, runtime: &Runtime, call: Value) -> Option<Value> {
    let earlier = call.previous();
    let result = if module.is_device() {
        ptx::translate(module, call)
    } else {
        assembly::translate(module, runtime, call)
    };
    while let Some(emitted) = call.previous().filter(|&it| result.is_none() && Some(it) != earlier) {
        emitted.erase();
    }
    result
}

/// Steps back from the pointer by the bits that the mask clears.
fn masked_pointer(module: Module, call: Value) -> Value {
    let (builder, pointer) = (Builder::before(module, call), call.operand(0));
    let address = builder.cast(Opcode::LLVMPtrToInt, pointer, module.int(64));
    let inverted_mask = builder.binary(Opcode::LLVMXor, call.operand(1), module.word(u64::MAX));
    let cleared = builder.binary(Opcode::LLVMAnd, address, inverted_mask);
    builder.index(module.int(8), pointer, builder.binary(Opcode::LLVMSub, module.word(0), cleared))
}

/// Calls the model of the library function, which returns one result or both through pointers.
fn two_results(module: Module, runtime: &Runtime, call: Value, name: &str) -> Option<Value> {
    let (builder, x, results) = (Builder::before(module, call), call.operand(0), call.ty());
    let model = runtime.routine(&format!("model_{name}{}", x.ty().libm_suffix()?));
    let prologue = Builder::at_entry(module, call.block().function());
    let slots = [0, 1].map(|index| prologue.alloca(results.field(index)));
    if name == "sincos" {
        builder.call(model, &[x, slots[0], slots[1]]);
    } else {
        builder.store(builder.call(model, &[x, slots[1]]), slots[0]);
    }
    let add =
        |pair, (index, slot)| builder.insert_member(pair, builder.load(results.field(index), slot), index);
    Some((0..).zip(slots).fold(results.undefined(), add))
}

fn reduction(module: Module, call: Value, step: &str) -> Value {
    let (builder, vector) = (Builder::before(module, call), call.operand(0));
    let step = module.intrinsic(&format!("llvm.{step}"), &[call.ty()]);
    let lanes = (0..vector.ty().lanes()).map(|lane| builder.extract_lane(vector, module.word(lane.into())));
    lanes.reduce(|left, right| builder.call(step, &[left, right])).expect("a vector has a lane")
}
