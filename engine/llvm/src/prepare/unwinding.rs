//! Makes unwinding explicit, so that the engine sees each way by which an exception leaves a function.
//!
//! Afterwards a call that may throw is an `invoke`, and leaves through a `resume`. That holds for the root, and for all
//! other functions if a handler within the request can lead to a return.

use crate::binding::{Module, Opcode, PassManager, Value};
use crate::inspect::trace::reachable_blocks;

/// `reached` starts with the root. Returns whether an exception can be caught within those functions.
pub fn expose(module: Module, passes: &PassManager, reached: &[Value]) -> bool {
    // The root must release the tape as it unwinds. Callees must record how far they got.
    let catches = reached.iter().any(|&function| recovers(function));
    let exposed = if catches { reached } else { &reached[..1] };
    for &function in exposed {
        if let Some(personality) =
            module.function("__gxx_personality_v0").filter(|_| !function.has_personality())
        {
            function.set_personality(personality);
        }
        function.expose_unwinding();
        function.remove_unreachable_blocks();
        passes.run(function, "loop-simplify");
    }
    catches
}

/// Whether the function can return after an exception has reached it.
fn recovers(function: Value) -> bool {
    let is_handler =
        |instruction: &Value| instruction.is(Opcode::LLVMLandingPad) && instruction.clause_count() > 0;
    let handlers = function.instructions().filter(is_handler).map(Value::block);
    reachable_blocks(handlers).iter().any(|block| block.terminator().is(Opcode::LLVMRet))
}
