//! Has the host's stub of a kernel provide what the derivatives within the kernel need.

use super::limits::BOUNDED;
use crate::binding::{Builder, Module, Value};
use crate::inspect::trace::text_of;
use crate::runtime::Runtime;
use enzyme_cc_protocol::cuda::{Needs, Notes};
use enzyme_cc_runtime::abi::BOUNDED_KERNEL;

/// The arguments of `cudaLaunchKernel`, in which each `dim3` takes two registers.
const BLOCK: [u32; 2] = [3, 4];
const SHARED_SIZE: u32 = 6;

/// The calls that tell the runtime of CUDA or HIP of each kernel, with its stub and its name on the device.
pub fn registrations(module: Module) -> Vec<(Value, Value, String)> {
    let calls = ["__cudaRegisterFunction", "__hipRegisterFunction"]
        .into_iter()
        .filter_map(|name| module.function(name))
        .flat_map(Value::users);
    // HIP knows a kernel by a variable that holds its stub.
    let stub = |handle: Value| if handle.is_variable() { handle.initializer() } else { Some(handle) };
    let read = |call: Value| {
        Some((call, stub(call.operand(1)).filter(|it| it.is_function())?, text_of(call.operand(2))?))
    };
    calls.filter(|call| call.is_call()).filter_map(read).collect()
}

/// The runtime knows a kernel by any address of the host's, so ours take those within the stub of the one at `call`.
pub fn register_beside(module: Module, call: Value, offset: u64, name: &str) {
    let builder = Builder::before(module, call);
    let registration = builder.insert(call.copy());
    registration.set_operand(1, builder.offset(call.operand(1), offset));
    [2, 3].into_iter().for_each(|index| registration.set_operand(index, module.string(name)));
}

pub fn register_bounded(module: Module, call: Value, offset: u64, name: &str, needs: Needs) {
    if needs.has_bounded {
        register_beside(module, call, offset + BOUNDED_KERNEL, &format!("{name}{BOUNDED}"));
    }
}

/// As the runtime's `Needs`.
pub fn in_memory(module: Module, words: &[u64]) -> Value {
    let words: Vec<Value> = words.iter().map(|&word| module.word(word)).collect();
    module.add_constant("__enzyme_needs", Value::array_of(module.int(64), &words))
}

pub fn launch_in(stub: Value) -> Option<Value> {
    stub.calls().into_iter().find(|&call| call.calls_name_starting("cudaLaunchKernel") || is_of_hip(call))
}

pub fn is_of_hip(call: Value) -> bool {
    call.calls_name_starting("hipLaunchKernel") || call.calls_name_starting("__hipRegisterFunction")
}

pub fn fit_launches(module: Module, notes: &Notes) {
    let wanted = |(call, stub, name): (Value, Value, String)| {
        let needs = *notes.facts.needs.get(&name)?;
        register_bounded(module, call, 0, &name, needs);
        Some((launch_in(stub)?, needs))
    };
    let launches: Vec<(Value, Needs)> = registrations(module).into_iter().filter_map(wanted).collect();
    let Some(runtime) = (!launches.is_empty()).then(|| Runtime::link(module, Vec::new())).flatten() else {
        return;
    };
    for (launch, needs) in launches {
        let (builder, [plane, depth]) =
            (Builder::before(module, launch), BLOCK.map(|index| launch.operand(index)));
        let arguments =
            [launch.operand(0), plane, depth, launch.operand(SHARED_SIZE), in_memory(module, &needs.words())];
        let fitted = builder.call(
            runtime.routine(if is_of_hip(launch) { "fit_hip_launch" } else { "fit_launch" }),
            &arguments,
        );
        launch.set_operand(0, builder.extract(fitted, 0));
        launch.set_operand(SHARED_SIZE, builder.extract(fitted, 1));
        assert!(fitted.inline(), "a runtime routine can be inlined");
    }
    runtime.finish();
}
