//! What it takes for LLVM to see through iterators.
//!
//! A loop asks for an `Option` and then tests it, and can only be counted once the two are joined. That needs
//! InstCombine, which does no harm here, since rustc's code has no record types to erase.

use crate::binding::{Builder, Module, Opcode, PassManager, Value};

const PASSES: &str = "instcombine<no-verify-fixpoint>,simplifycfg,jump-threading,correlated-propagation,\
    instcombine<no-verify-fixpoint>";

/// Comparisons of floats must be hidden.
pub fn combine(module: Module, passes: &PassManager, function: Value) {
    let pins = pin_words(module, function);
    passes.run(function, PASSES);
    // Some have gone with their blocks, and others have been copied.
    function.calls().into_iter().filter(|call| call.callee() == pins).for_each(Value::erase);
}

/// An enum's payload may be a float in one variant and a pointer in another. Where it is loaded, merged and stored
/// again, InstCombine would retype all three for the one use that it sees. A further use prevents that.
fn pin_words(module: Module, function: Value) -> Value {
    let pin = module.declare("enzyme.rust.pin", module.void().function(&[module.int(64)]));
    pin.attributes().add(&["nounwind", "willreturn"]);
    pin.attributes().touch_only_hidden_memory();
    let is_merged = |load: &Value| load.users().iter().any(|user| user.is(Opcode::LLVMPHI));
    let words = function.instructions().filter(|it| it.is(Opcode::LLVMLoad) && it.ty() == module.int(64));
    for load in words.filter(is_merged).collect::<Vec<_>>() {
        Builder::before(module, load.next().expect("a load ends no block")).call(pin, &[load]);
    }
    pin
}

/// All rustc's variables are arrays of bytes. Only one that is copied both into and out of may pass on
/// bytes of another type than the function uses them as.
pub fn passes_bytes_on(variable: Value) -> bool {
    fn is_copied(address: Value, side: u32) -> bool {
        address.users().into_iter().any(|user| match user.called_function().map(Value::name) {
            Some(name) => {
                (name.starts_with("llvm.memcpy") || name.starts_with("llvm.memmove"))
                    && user.operand(side) == address
            }
            None => user.is(Opcode::LLVMGetElementPtr) && is_copied(user, side),
        })
    }
    is_copied(variable, 0) && is_copied(variable, 1)
}
