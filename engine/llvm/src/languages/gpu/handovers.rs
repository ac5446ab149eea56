//! Tells the runtime where a host's derivative hands the GPU to other code. `engine/runtime/c/gpu/backups.c` says why.

use crate::binding::{Builder, Module, Opcode, Value};
use crate::effects::math::libm_function;
use crate::effects::{behaviour_of, is_listed};
use crate::inspect::trace::closure;
use crate::runtime::{PREFIX, Runtime};
use enzyme_cc_ad::ir::external::Behaviour;

const WAITS: &str = "cuda*Synchronize cuda*Synchronize_ptsz cuda*Query cuda*Query_ptsz";

/// `functions` are those of the derivative, the root first.
pub fn mark(module: Module, runtime: &Runtime, functions: &[Value]) {
    let is_ours = |callee: Value| {
        let name = callee.name();
        functions.contains(&callee)
            || name.strip_prefix(PREFIX).is_some_and(|name| !name.contains("cublas") && name != "retrace")
    };
    let within =
        |call: Value| call.called_function().filter(|&it| !is_ours(it)).map_or(Vec::new(), Value::calls);
    let may_use_gpu = |call: &Value| match call.called_function() {
        Some(callee) if callee.is_declaration() => {
            let name = callee.name();
            let is_known = behaviour_of(&name).is_some_and(|it| !matches!(it, Behaviour::Unknown { .. }));
            !is_known
                && !name.starts_with("llvm.")
                && !is_ours(callee)
                && libm_function(*call, &name, false).is_none()
        }
        Some(callee) => callee.is_interposable(),
        None => true,
    };
    let before =
        |place: Value, routine| _ = Builder::before(module, place).call(runtime.routine(routine), &[]);
    for call in functions.iter().flat_map(|function| function.calls()) {
        let reached = closure([call], within);
        if reached.iter().any(may_use_gpu) {
            before(call, "gpu_yield");
        } else if reached.iter().any(|it| is_listed(&it.callee().name(), WAITS)) {
            before(call, "gpu_wait");
        }
    }
    before(functions[0].instructions().find(|it| !it.is(Opcode::LLVMAlloca)).expect("it ends"), "gpu_enter");
    let exits = functions[0].instructions().filter(|it| it.is(Opcode::LLVMRet) || it.is(Opcode::LLVMResume));
    exits.collect::<Vec<_>>().into_iter().for_each(|exit| before(exit, "gpu_wait"));
}
