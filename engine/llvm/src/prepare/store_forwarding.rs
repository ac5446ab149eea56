//! Prevents store-to-load forwarding where a pointer may be a view: a view that accumulates loads zero, not what was stored.
//!
//! The address of each store of a number goes through an opaque call, unless it is known to lie in a variable.

use crate::binding::{Builder, Module, Opcode, Value};
use crate::inspect::trace::object_of;

pub fn prevent_during(module: Module, function: Value, run_passes: impl FnOnce()) {
    let pointer = module.pointer(0);
    let hidden = module.declare("enzyme.hidden_address", pointer.function(&[pointer]));
    hidden.attributes().add(&["memory", "nounwind", "willreturn", "speculatable"]);
    let may_meet_view = |store: &Value| {
        let (object, _) = object_of(module, store.operand(1));
        let is_number = store.operand(0).ty().scalar().is_float() || store.operand(0).ty().is_integer();
        is_number && object.ty() == pointer && !object.is(Opcode::LLVMAlloca) && !object.is_global()
    };
    for store in
        function.instructions().filter(|instruction| instruction.is(Opcode::LLVMStore)).filter(may_meet_view)
    {
        store.set_operand(1, Builder::before(module, store).call(hidden, &[store.operand(1)]));
    }
    run_passes();
    for call in hidden.users() {
        call.replace_with(call.operand(0));
        call.erase();
    }
}
