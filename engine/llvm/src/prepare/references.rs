//! Turns a load through a select of two pointers into a select of two values that have been loaded already.
//!
//! `std::max` chooses between two references, from which it has just loaded, and its caller loads again. Choosing between
//! the values keeps the two pointers apart, of which only one may be active, or a view. The load stays unless both earlier
//! loads are in its block, with no write since.

use crate::binding::{Builder, Module, Opcode, Value};

pub fn choose_values(module: Module, function: Value) {
    let is_choice = |instruction: &Value| instruction.is(Opcode::LLVMSelect) && instruction.ty().is_pointer();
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

fn is_plain_load(instruction: Value) -> bool {
    instruction.is(Opcode::LLVMLoad)
        && instruction.ty().is_float()
        && !instruction.is_volatile()
        && !instruction.is_atomic()
}

/// A load of the same type from that address, after which nothing has been written.
fn earlier_load(load: Value, address: Value) -> Option<Value> {
    let is_hint = |instruction: Value| instruction.calls_name_starting("llvm.lifetime");
    std::iter::successors(load.previous(), |instruction| instruction.previous())
        .take_while(|&instruction| !instruction.may_write() || is_hint(instruction))
        .find(|&instruction| {
            is_plain_load(instruction) && instruction.ty() == load.ty() && instruction.operand(0) == address
        })
}
