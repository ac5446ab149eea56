//! Has the host's stub of a kernel ask for dynamic shared memory for the shadows too.

use super::is_kernel;
use crate::binding::{Builder, Module, Value};
use crate::inspect::trace::{callers, closure, text_of};
use crate::runtime::Runtime;
use enzyme_cc_protocol::cuda::Notes;
use enzyme_cc_protocol::symbols::DEVICE_PENDING;

/// The attribute of a derivative with shadows in dynamic shared memory: for how many directions.
pub const DYNAMIC_SHADOWS: &str = "enzyme.dynamic_twins";

/// The argument of `cudaLaunchKernel` that gives the size. Each `dim3` before it takes two registers.
const SIZE_FROM_END: u32 = 2;

/// A request that waits for the link may turn out to need one shadow.
pub fn note_shared_memory(module: Module, notes: &mut Notes) {
    for function in module.functions() {
        let shadows =
            function.attributes().string(DYNAMIC_SHADOWS).and_then(|count| count.parse::<u32>().ok());
        let Some(shadows) = shadows.or(function.name().starts_with(DEVICE_PENDING).then_some(1)) else {
            continue;
        };
        for kernel in closure([function], callers).into_iter().filter(|&caller| is_kernel(caller)) {
            let parts = notes.facts.shared_parts.entry(kernel.name().into_owned()).or_default();
            *parts = (1 + shadows).max(*parts);
        }
    }
}

/// The calls that tell the CUDA runtime of each kernel, with its stub and its name on the device.
pub fn registrations(module: Module) -> Vec<(Value, Value, String)> {
    let calls = module.function("__cudaRegisterFunction").into_iter().flat_map(Value::users);
    let read = |call: Value| Some((call, call.operand(1), text_of(call.operand(2))?));
    calls.filter(|call| call.is_call()).filter_map(read).collect()
}

pub fn launch_in(stub: Value) -> Option<Value> {
    stub.calls().into_iter().find(|call| call.callee().name().starts_with("cudaLaunchKernel"))
}

pub fn make_room_for_shadows(module: Module, notes: &Notes) {
    let wanted = |(_, stub, name): (Value, Value, String)| {
        Some((launch_in(stub)?, *notes.facts.shared_parts.get(&name)?))
    };
    let launches: Vec<(Value, u32)> = registrations(module).into_iter().filter_map(wanted).collect();
    let Some(runtime) = (!launches.is_empty()).then(|| Runtime::link(module, Vec::new())).flatten() else {
        return;
    };
    for (launch, parts) in launches {
        let index = launch.argument_count() - SIZE_FROM_END;
        let arguments = [launch.operand(0), launch.operand(index), module.word(parts.into())];
        let size = Builder::before(module, launch).call(runtime.routine("room_for_shadows"), &arguments);
        launch.set_operand(index, size);
        assert!(size.inline(), "a runtime routine can be inlined");
    }
    runtime.finish();
}
