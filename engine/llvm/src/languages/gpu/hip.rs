//! What a module for AMD's GPUs needs besides all that it shares with CUDA.

use super::architecture;
use crate::binding::{Module, PassManager, Value};
use crate::inspect::trace::is_direct;
use crate::languages::gpu::registers;
use enzyme_cc_protocol::cuda::Cuda;

/// They ask the host, and are too large to inline.
const OF_HOST: [&str; 4] =
    ["__ockl_dm_alloc", "__ockl_dm_dealloc", "__ockl_fprintf_stderr_begin", "__ockl_fprintf_append_string_n"];

/// HIP's headers hand the dimension of `threadIdx.x` and its kin down through a function. It is inlined, so that each call
/// of the library names one register.
pub fn expose_registers(module: Module) {
    let calls =
        module.functions().filter(|it| it.name().starts_with(registers::OF_AMD)).flat_map(Value::users);
    let vague = calls.filter(|call| call.is_call() && call.arguments().any(|it| !it.is_constant()));
    let passes = PassManager::new(false);
    for function in vague.map(|call| call.block().function()).collect::<Vec<_>>() {
        passes.run(function, "sroa");
        function
            .users()
            .into_iter()
            .filter(|&call| is_direct(call, function))
            .for_each(|call| _ = call.inline());
    }
}

/// Clang has linked only what the primal calls.
pub fn link_libraries(module: Module, settings: &Cuda) -> Result<(), String> {
    let is_missing = |name: &&str| module.function(name).is_some_and(Value::is_declaration);
    let of_host: Vec<&str> = OF_HOST.into_iter().filter(is_missing).collect();
    for path in architecture(module).and_then(|name| settings.amd_libraries.get(&name)).into_iter().flatten()
    {
        super::finish::link_library(module, path)?;
    }
    for function in
        of_host.into_iter().filter_map(|name| module.function(name)).filter(|it| !it.is_declaration())
    {
        function.attributes().remove(&["alwaysinline"]);
        function.attributes().add(&["noinline"]);
        module.keep(&[function]);
    }
    Ok(())
}
