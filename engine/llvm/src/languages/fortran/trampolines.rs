//! An internal procedure that is passed on gets a trampoline: code on the stack that adds its host's variables as a last
//! argument. Within a derivative it gets a *bound* procedure instead, which finds those in a global variable.
//!
//! So one host's procedure can only be in use once at a time. Otherwise the program stops.

use super::statements::behind_trampoline;
use crate::binding::{Builder, Linkage, Module, Opcode, Value};
use crate::runtime::Runtime;

/// Makes the bound procedures, so that they are among the targets of calls through pointers.
pub fn bind_all(module: Module) {
    let starts = module.function("llvm.init.trampoline").into_iter().flat_map(Value::users);
    for procedure in starts.map(|start| start.operand(1)).filter(|it| it.is_function()).collect::<Vec<_>>() {
        let name = format!("{}.bound", procedure.name());
        if module.function(&name).is_some() {
            continue;
        }
        let (ty, pointer) = (procedure.value_type(), module.pointer(0));
        let own = ty.result().function(&ty.parameters()[..procedure.parameter_count() as usize - 1]);
        let (bound, builder) = Builder::function(module, &name, own, procedure);
        let host = builder.load(pointer, module.add_variable(&format!("{name}.host"), pointer));
        let call = builder.call(procedure, &bound.parameters().chain([host]).collect::<Vec<_>>());
        call.take_convention_of(procedure);
        builder.ret_result_of(call);
        module.add_constant(&format!("{name}.address"), bound).set_linkage(Linkage::LLVMInternalLinkage);
    }
}

pub fn replace(module: Module, runtime: &Runtime, function: Value) {
    let (mut bound_here, null) = (Vec::new(), module.pointer(0).zero());
    for pointer in function.calls() {
        let Some((procedure, host)) = behind_trampoline(pointer) else { continue };
        let name = format!("{}.bound", procedure.name());
        let (Some(bound), Some(variable)) =
            (module.function(&name), module.variable(&format!("{name}.host")))
        else {
            continue;
        };
        Builder::before(module, pointer).call(runtime.routine("fortran_bind"), &[variable, host]);
        bound_here.push(variable);
        pointer.erase_in_favour_of(bound);
    }
    for instruction in function.instructions().filter(|_| !bound_here.is_empty()).collect::<Vec<_>>() {
        if instruction.calls_name_starting("llvm.init.trampoline") {
            instruction.erase();
        } else if instruction.is(Opcode::LLVMRet) {
            bound_here
                .iter()
                .for_each(|&variable| _ = Builder::before(module, instruction).store(null, variable));
        }
    }
}
