//! Keeps LLVM from handing a stored value to a later load: a view that accumulates loads zero instead.

use crate::binding::{Builder, Module, Opcode, Value};
use crate::inspect::trace::object_of;

/// Passes the address of each store of a number through a call. Returns the function that is called.
pub fn hide_stores(module: Module, function: Value) -> Value {
    let pointer = module.pointer(0);
    let hidden = module.declare("enzyme.hidden_address", pointer.function(&[pointer]));
    hidden.attributes().add(&["memory", "nounwind", "willreturn", "speculatable"]);
    let may_meet_view = |store: &Value| {
        let (object, _) = object_of(module, store.operand(1));
        let is_number = store.operand(0).ty().scalar().is_float() || store.operand(0).ty().is_integer();
        is_number && object.ty() == pointer && !object.is(Opcode::LLVMAlloca) && !object.is_global()
    };
    for store in function.instructions().filter(|step| step.is(Opcode::LLVMStore)).filter(may_meet_view) {
        store.set_operand(1, Builder::before(module, store).call(hidden, &[store.operand(1)]));
    }
    hidden
}

pub fn reveal(hidden: Value) {
    for call in hidden.users() {
        call.replace_with(call.operand(0));
        call.erase();
    }
}
