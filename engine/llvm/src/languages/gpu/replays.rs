//! Makes a kernel's atomic counters hand out the same numbers when its gradient runs it again.
//!
//! The launch itself runs a copy that writes those numbers to a *log*, and the gradient reads them there.

use crate::binding::AtomicOp::LLVMAtomicRMWBinOpXchg;
use crate::binding::{Builder, Module, Opcode, PassManager, Value};
use crate::inspect::trace::{callers, closure};
use crate::runtime::Runtime;
use rustc_hash::FxHashSet;

/// Rounds of inlining, which bound a recursion.
const DEEPEST: usize = 32;

/// What an exchange leaves in memory depends on the order of the threads too, so the engine refuses that.
fn is_counter(it: &Value) -> bool {
    it.is(Opcode::LLVMAtomicRMW) && it.ty().is_integer() && it.atomic_operation() != LLVMAtomicRMWBinOpXchg
}

/// Inlines all that counts. Returns the counters whose numbers are used.
pub fn expose_counters(module: Module, function: Value) -> Vec<Value> {
    let counting: FxHashSet<Value> =
        closure(module.functions().filter(|it| it.instructions().any(|it| is_counter(&it))), callers);
    for _ in 0..DEEPEST {
        function
            .calls()
            .into_iter()
            .filter(|call| counting.contains(&call.callee()))
            .for_each(|call| _ = call.inline());
    }
    PassManager::new(false).run(function, "sroa,adce");
    function.instructions().filter(|it| is_counter(it) && it.is_used()).collect()
}

/// `log_of` gives the log's address, at the function's start.
pub fn log(module: Module, counters: &[Value], log_of: impl Fn(&Builder) -> Value, replays: bool) {
    let Some(runtime) = counters.first().and_then(|_| Runtime::link(module, Vec::new())) else { return };
    let (start, word) = (Builder::at_entry(module, counters[0].block().function()), module.int(64));
    let (row, log) = (start.alloca(word), log_of(&start));
    start.store(word.zero(), row);
    for &counter in counters {
        let builder = Builder::after(module, counter);
        let entry = builder.call(runtime.routine("log_entry"), &[log, row]);
        if replays {
            counter.replace_with(builder.load(counter.ty(), entry));
        } else {
            builder.store(counter, entry);
        }
        assert!(entry.inline(), "a runtime routine can be inlined");
    }
    runtime.finish();
}
