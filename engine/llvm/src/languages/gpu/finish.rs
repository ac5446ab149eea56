//! Completes a derivative for a GPU: finds room for its tape, and the mathematics that it calls.

use super::LIBDEVICE;
use crate::Settings;
use crate::binding::{Builder, Module, PassManager, Value};
use crate::inspect::trace::text_of;
use crate::runtime::Runtime;
use enzyme_cc_ad::ir::{Context, Program};
use enzyme_cc_runtime::abi::CHUNK_HEADER;
use rustc_hash::FxHashMap;

/// A tape that may need more starts in a small chunk, and goes on in the device's heap.
const MOST_IN_FRAME: u64 = 16 << 10;
const FIRST_CHUNK: u64 = 1 << 10;

/// `functions` are those of the program, lowered.
pub fn place_tape(
    module: Module,
    passes: &PassManager,
    runtime: &Runtime,
    program: &Program,
    functions: &[Value],
) {
    let (root, routine) = (functions[0], |name| runtime.routine(name));
    let calls_of = |name| {
        let callee = routine(name);
        functions.iter().flat_map(|function| function.calls()).filter(move |call| call.callee() == callee)
    };
    let Some(open) = calls_of("open_tape").next() else { return };
    let contexts =
        functions.iter().copied().zip(program.functions.values().map(|it| it.signature.context)).collect();
    let needed =
        Bounds { passes, push: routine("push"), contexts, open: open.operand(0) }.of(root, &mut Vec::new());
    let bound = needed.filter(|&bytes| bytes <= MOST_IN_FRAME);
    // An inner derivative has a tape of its own.
    let is_own = |call: &Value| !call.operand(0).is_instruction() || call.operand(0) == open.operand(0);
    if bound.is_some() {
        calls_of("release").filter(is_own).for_each(Value::erase_call);
        for (checked, unchecked) in [("push", "push_within"), ("pop", "pop_within")] {
            calls_of(checked).filter(is_own).for_each(|call| call.set_callee(routine(unchecked)));
        }
    }
    if bound != Some(0) {
        let capacity = bound.unwrap_or(FIRST_CHUNK);
        let chunk = Builder::before(module, open).alloca(module.int(8).array(CHUNK_HEADER + capacity));
        chunk.set_align(16);
        open.set_operand(1, chunk);
        open.set_operand(2, module.word(capacity));
    }
}

struct Bounds<'b> {
    passes: &'b PassManager,
    push: Value,
    contexts: FxHashMap<Value, Context>,
    open: Value,
}

impl Bounds<'_> {
    /// The most bytes that a call of the function holds on the tape. `active` are its callers.
    fn of(&self, function: Value, active: &mut Vec<Value>) -> Option<u64> {
        if active.contains(&function) {
            return None;
        }
        active.push(function);
        let mut total: u64 = 0;
        for call in function.calls() {
            let context = self.contexts.get(&call.callee());
            let bytes = match context {
                Some(_) => self.of(call.callee(), active)?,
                None if call.callee() != self.push => 0,
                None if call.operand(0).is_instruction() && call.operand(0) != self.open => 0,
                None => self.passes.greatest(function, call.operand(1))?,
            };
            // A function with both sweeps frees its part of the tape before it returns.
            let is_repeated = bytes > 0 && context != Some(&Context::Joint);
            let times = if is_repeated { self.passes.most_runs(call)? } else { 1 };
            total = total.checked_add(bytes.checked_mul(times)?)?;
        }
        active.pop();
        Some(total)
    }
}

/// Clang has linked only what the primal calls.
pub fn link_libdevice(module: Module, settings: &Settings) -> Result<(), String> {
    let is_missing = |function: Value| function.is_declaration() && function.name().starts_with(LIBDEVICE);
    let path = settings.cuda.as_ref().and_then(|cuda| cuda.libdevice.as_ref());
    let Some(path) = path.filter(|_| module.functions().any(is_missing)) else { return Ok(()) };
    link_library(module, path)?;
    fold_reflection(module, settings.cuda.as_ref().is_some_and(|cuda| cuda.has_exact_root));
    Ok(())
}

pub fn link_library(module: Module, path: &std::path::Path) -> Result<(), String> {
    let bitcode = std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    module.link_library(&bitcode).then_some(()).ok_or_else(|| format!("{} is damaged", path.display()))
}

/// libdevice asks how the module is compiled. LLVM has answered before our pass, and next does so after optimising.
fn fold_reflection(module: Module, has_exact_root: bool) {
    for call in
        module.function("__nvvm_reflect").into_iter().flat_map(Value::users).filter(|user| user.is_call())
    {
        let answer = match text_of(call.operand(0)).as_deref() {
            Some("__CUDA_FTZ") => module.flag("nvvm-reflect-ftz"),
            Some("__CUDA_PREC_SQRT") => has_exact_root.into(),
            Some("__CUDA_ARCH") => 10 * u64::from(super::generation(module)),
            _ => 0,
        };
        call.replace_with(call.ty().int(answer.into()));
        call.erase();
    }
}
