//! Keeps the address of a member apart from equal addresses that come from a cast.
//!
//! LLVM drops the address of a first member, and merges others with any that add the same number of bytes.
//! So while it simplifies, each such address makes a detour: many records away, and back.

use super::member_arrays::member_type;
use crate::binding::{Builder, Module, Opcode, Type, Value};

/// The least number of records. So an address that adds this many bytes may leave its object.
pub const DETOUR: i64 = 1 << 20;
/// The detour of a larger record would be too long for the memory graph.
const LARGEST: u64 = 1 << 24;

pub fn pin(module: Module, function: Value) {
    for address in function.instructions().collect::<Vec<_>>() {
        let Some(member) = member_type(address).filter(|&member| needs_pin(module, address, member)) else {
            continue;
        };
        // Members of different sizes must not be merged either.
        let detour = DETOUR + module.size_of(member) as i64 % DETOUR;
        let [away, back] = [detour, -detour].map(|records| module.word(records as u64));
        let builder = Builder::before(module, address);
        address.set_operand(0, builder.index_anywhere(address.indexed_type(), address.operand(0), away));
        address.set_operand(1, back);
        address.set_wrap_flags(0);
    }
}

/// Only arrays count, and floats that have something else beside them.
fn needs_pin(module: Module, address: Value, member: Type) -> bool {
    let record = address.indexed_type();
    address.operand(1).as_int() == Some(0)
        && module.size_of(record) <= LARGEST
        && (member.is_array() || (is_all_floats(member) && !is_all_floats(record)))
}

fn is_all_floats(ty: Type) -> bool {
    match ty {
        _ if ty.is_array() => is_all_floats(ty.element()),
        _ if ty.is_struct() => {
            ty.field_count() > 0 && (0..ty.field_count()).all(|at| is_all_floats(ty.field(at)))
        }
        _ => ty.is_float(),
    }
}

/// Takes the detours out, once nothing more will be simplified. One that LLVM has split stays, as mere arithmetic.
pub fn unpin(module: Module, function: Value) {
    let members = function.instructions().filter(|&address| member_type(address).is_some());
    for address in members.collect::<Vec<_>>() {
        let away = address.operand(0);
        let is_step =
            away.is_instruction() && away.is(Opcode::LLVMGetElementPtr) && away.operands().count() == 2;
        let length = is_step.then(|| first_step(module, away)).flatten().filter(|&bytes| bytes >= DETOUR);
        if length.is_some_and(|bytes| first_step(module, address) == Some(-bytes)) {
            address.set_operand(0, away.operand(0));
            address.set_operand(1, module.word(0));
            if !away.is_used() {
                away.erase();
            }
        }
    }
}

/// The bytes that the first index adds.
fn first_step(module: Module, address: Value) -> Option<i64> {
    address.operand(1).as_signed()?.checked_mul(module.size_of(address.indexed_type()) as i64)
}
