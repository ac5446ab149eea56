//! `std::max` chooses between two references, from which it has just loaded, and its caller loads again.
//!
//! Choosing between the loaded values keeps the two pointers apart, of which only one may be active, or a view.

use crate::binding::{Builder, Module, Opcode, Value};

pub fn choose_values(module: Module, function: Value) {
    let is_choice = |step: &Value| step.is(Opcode::LLVMSelect) && step.ty().is_pointer();
    for choice in function.instructions().filter(is_choice).collect::<Vec<_>>() {
        for load in choice.users().into_iter().filter(|&user| is_plain_load(user)) {
            let [Some(yes), Some(no)] = [1, 2].map(|index| earlier_load(load, choice.operand(index))) else {
                continue;
            };
            load.replace_with(Builder::before(module, load).select(choice.operand(0), yes, no));
            load.erase();
        }
    }
}

fn is_plain_load(step: Value) -> bool {
    step.is(Opcode::LLVMLoad) && step.ty().is_float() && !step.is_volatile() && !step.is_atomic()
}

/// One from that address, which nothing has overwritten since.
fn earlier_load(load: Value, address: Value) -> Option<Value> {
    let is_hint =
        |step: Value| step.called_function().is_some_and(|it| it.name().starts_with("llvm.lifetime"));
    std::iter::successors(load.previous(), |step| step.previous())
        .take_while(|&step| !step.may_write() || is_hint(step))
        .find(|&step| is_plain_load(step) && step.ty() == load.ty() && step.operand(0) == address)
}
