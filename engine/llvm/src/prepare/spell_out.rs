//! Restates, in simpler terms, what LLVM says in one word and the engine has no word for.

use super::{assembly, variadic};
use crate::binding::{Builder, Module, Opcode, Value};
use crate::runtime::Runtime;

/// The reductions that LLVM only expands when there can be no NaN, with the function of two lanes.
const REDUCTIONS: [(&str, &str); 4] =
    [("fmax", "maxnum"), ("fmin", "minnum"), ("fmaximum", "maximum"), ("fminimum", "minimum")];

pub fn spell_out(module: Module, runtime: &Runtime, function: Value) {
    let prologue = || Builder::before(module, function.instructions().next().expect("it has a body"));
    // The copy that `byval` implies has a derivative.
    for (index, parameter) in (0..).zip(function.parameters()) {
        let Some(ty) = function.parameter_attributes(index).type_of("byval") else { continue };
        function.parameter_attributes(index).remove(&["byval"]);
        let builder = prologue();
        let copy = builder.alloca(ty);
        copy.set_align(copy.align().max(16));
        parameter.replace_with(copy);
        builder.copy(copy, 1, parameter, 1, module.word(module.size_of(ty)));
    }
    // `__ldg` names the address space of the primal, which need not be that of its shadow.
    for load in function.instructions().filter(|load| module.is_device() && load.is(Opcode::LLVMLoad)) {
        if load.operand(0).is(Opcode::LLVMAddrSpaceCast) && load.operand(0).ty() != module.pointer(0) {
            load.set_operand(0, load.operand(0).operand(0));
        }
    }
    for call in function.calls() {
        let name = call.called_function().map(Value::name).unwrap_or_default();
        let replacement = match name.split('.').collect::<Vec<_>>()[..] {
            ["llvm", "ptrmask", ..] if call.ty().is_pointer() => {
                let builder = Builder::before(module, call);
                let address = builder.cast(Opcode::LLVMPtrToInt, call.operand(0), module.int(64));
                let dropped = builder.binary(
                    Opcode::LLVMAnd,
                    address,
                    builder.binary(Opcode::LLVMXor, call.operand(1), module.word(u64::MAX)),
                );
                Some(builder.index(
                    module.int(8),
                    call.operand(0),
                    builder.binary(Opcode::LLVMSub, module.word(0), dropped),
                ))
            }
            _ if call.is(Opcode::LLVMCall) && call.callee().is_assembly() => {
                assembly::restate(module, runtime, call)
            }
            ["llvm", "va_copy", ..] => Some(Builder::before(module, call).copy(
                call.operand(0),
                8,
                call.operand(1),
                8,
                module.word(variadic::LIST_SIZE),
            )),
            ["llvm", name @ ("sincos" | "modf" | "frexp"), ..] => {
                two_results(module, runtime, &prologue(), call, name)
            }
            ["llvm", "vector", "reduce", name, ..] => {
                REDUCTIONS.iter().find(|row| row.0 == name).map(|row| reduction(module, call, row.1))
            }
            _ => None,
        };
        if let Some(replacement) = replacement {
            if call.is_used() {
                call.replace_with(replacement);
            }
            call.erase();
        }
    }
}

/// Calls the model of the library function, which returns one result or both through pointers.
fn two_results(
    module: Module,
    runtime: &Runtime,
    prologue: &Builder,
    call: Value,
    name: &str,
) -> Option<Value> {
    let (builder, x, results) = (Builder::before(module, call), call.operand(0), call.ty());
    let model = runtime.routine(&format!("model_{name}{}", x.ty().libm_suffix()?));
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
