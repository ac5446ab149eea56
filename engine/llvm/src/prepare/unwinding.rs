//! Makes visible the ways by which an exception leaves a function.

use crate::binding::{Module, Opcode, PassManager, Value};
use rustc_hash::FxHashSet;

/// `reached` starts with the root. Returns whether an exception can be caught within those functions.
pub fn expose(module: Module, passes: &PassManager, reached: &[Value]) -> bool {
    // The root must release the tape as it unwinds. Callees must record how far they got.
    let catches = reached.iter().any(|&function| recovers(function));
    for &function in &reached[..if catches { reached.len() } else { 1 }] {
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
    let mut pending: Vec<_> = function.instructions().filter(is_handler).map(Value::block).collect();
    let mut seen = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if block.terminator().is(Opcode::LLVMRet) {
            return true;
        }
        pending.extend(block.terminator().successors().filter(|&next| seen.insert(next)));
    }
    false
}
