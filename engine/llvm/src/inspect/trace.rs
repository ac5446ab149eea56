//! Follows values back to where they come from, and functions to those that they reach.

use crate::binding::{Block, Module, Opcode, Value};
use rustc_hash::FxHashSet;
use std::hash::Hash;

/// Bounds the walk, which a variable that is assigned from itself would make endless.
const MOST_STEPS: usize = 64;

/// The value that an operand is a mere copy of.
pub fn source_of(value: Value) -> Value {
    std::iter::successors(Some(value), |&value| copied_from(value)).take(MOST_STEPS).last().unwrap_or(value)
}

fn copied_from(value: Value) -> Option<Value> {
    if value.is_alias() {
        return Some(value.aliasee());
    }
    match value.opcode()? {
        Opcode::LLVMBitCast
        | Opcode::LLVMAddrSpaceCast
        | Opcode::LLVMPtrToInt
        | Opcode::LLVMIntToPtr
        | Opcode::LLVMSExt
        | Opcode::LLVMZExt => Some(value.operand(0)),
        Opcode::LLVMLoad => match in_own_space(value.operand(0)) {
            variable if variable.is_variable() && marker_name(variable).is_some() => Some(variable),
            // The host may have changed a `__constant__`.
            variable if variable.is_variable() && variable.is_read_only() && variable == value.operand(0) => {
                variable.initializer()
            }
            slot if slot.is(Opcode::LLVMAlloca) => only_store(slot),
            _ => None,
        }
        .filter(|source| source.ty() == value.ty() || marker_name(*source).is_some()),
        Opcode::LLVMCall if is_unsigned(value) => Some(value.operand(0)),
        // A lambda becomes a function pointer through a function that returns one.
        Opcode::LLVMCall | Opcode::LLVMInvoke => {
            let mut returns =
                value.called_function()?.instructions().filter(|instruction| instruction.is(Opcode::LLVMRet));
            let returned = returns.next()?.operands().next()?;
            (returns.next().is_none() && returned.is_function()).then_some(returned)
        }
        _ => None,
    }
}

/// LLVM's integers have no sign, so the plugin marks each `unsigned` that is handed to an entry point.
pub fn is_unsigned(operand: Value) -> bool {
    operand.calls_name_starting("llvm.annotation")
        && text_of(operand.operand(1)).as_deref() == Some("enzyme_unsigned")
}

/// A GPU's variables are used through casts to its generic address space.
pub fn in_own_space(address: Value) -> Value {
    if address.is(Opcode::LLVMAddrSpaceCast) { address.operand(0) } else { address }
}

/// What a variable holds, if it is assigned once and its address goes nowhere.
fn only_store(slot: Value) -> Option<Value> {
    let is_harmless = |user: &Value| user.is(Opcode::LLVMLoad) || user.calls_name_starting("llvm.lifetime");
    match slot.users().into_iter().filter(|user| !is_harmless(user)).collect::<Vec<_>>()[..] {
        [store] if store.is(Opcode::LLVMStore) && store.operand(0) != slot => Some(store.operand(0)),
        _ => None,
    }
}

const MARKERS: &str = "
    const out dup dupnoneed width dupv dupnoneedv primal_return const_return active_return dup_return noret
    tape allocated nofree runtime_activity interleave byref not_overwritten strong_zero scalar vector buffer";

/// The marker's name without `enzyme_`. In C++, a static one has a mangled name.
fn marker_name(value: Value) -> Option<&'static str> {
    let name = if value.is_variable() { value.name() } else { value.as_metadata_string()? };
    let name = name
        .strip_prefix("_ZL")
        .map_or(&*name, |rest| rest.trim_start_matches(|first: char| first.is_ascii_digit()));
    MARKERS.split_ascii_whitespace().find(|marker| name.strip_prefix("enzyme_") == Some(marker))
}

pub fn is_marker(variable: Value) -> bool {
    marker_name(variable).is_some()
}

pub fn marker(operand: Value) -> Option<&'static str> {
    marker_name(source_of(operand))
}

/// The variable or block that a pointer leads into, and how far if that is known.
pub fn object_of(module: Module, pointer: Value) -> (Value, Option<i64>) {
    let (mut object, mut offset) = (source_of(pointer), Some(0));
    for _ in 0..MOST_STEPS {
        if object.is(Opcode::LLVMGetElementPtr) {
            offset = offset.and_then(|offset| added_by(module, object, offset));
            object = source_of(object.operand(0));
        }
    }
    (object, offset)
}

/// Whether the value is a `restrict` parameter of the function.
pub fn is_restricted(function: Value, value: Value) -> bool {
    (0..)
        .zip(function.parameters())
        .any(|(index, it)| it == value && function.parameter_attributes(index).has("noalias"))
}

fn added_by(module: Module, address: Value, mut offset: i64) -> Option<i64> {
    let mut ty = address.indexed_type();
    for (position, index) in address.operands().skip(1).enumerate() {
        let step = if position > 0 && ty.is_struct() {
            let field = index.as_int().expect("a field's number is constant") as u32;
            let start = module.offset_of(ty, field);
            ty = ty.field(field);
            Some(start as i64)
        } else {
            ty = if position > 0 { ty.element() } else { ty };
            index.as_signed().map(|count| count.wrapping_mul(module.size_of(ty) as i64))
        };
        offset = offset.wrapping_add(step?);
    }
    Some(offset)
}

/// The globals that a constant names, in order.
pub fn named_in(constant: Value) -> Vec<Value> {
    if constant.is_alias() {
        named_in(constant.aliasee())
    } else if constant.is_global() {
        vec![constant]
    } else if constant.is_constant() {
        constant.operands().flat_map(named_in).collect()
    } else {
        Vec::new()
    }
}

pub fn text_of(value: Value) -> Option<String> {
    let bytes = named_in(value).into_iter().find(|global| global.is_variable())?.bytes()?;
    Some(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
}

/// Whether it is a call of that function, by its own type, from another.
pub fn is_direct(call: Value, function: Value) -> bool {
    function.is_function()
        && call.is_call()
        && call.callee() == function
        && call.called_type() == function.value_type()
        && call.block().function() != function
}

/// The transitive closure: the starts, and all that `next` leads to from them.
pub fn closure<T: Copy + Eq + Hash>(
    starts: impl IntoIterator<Item = T>,
    next: impl Fn(T) -> Vec<T>,
) -> FxHashSet<T> {
    let (mut pending, mut found) = (Vec::from_iter(starts), FxHashSet::default());
    while let Some(item) = pending.pop() {
        if found.insert(item) {
            pending.extend(next(item));
        }
    }
    found
}

/// The blocks, and all that can run after one of them.
pub fn reachable_blocks(starts: impl IntoIterator<Item = Block>) -> FxHashSet<Block> {
    closure(starts, |block| block.terminator().successors().collect())
}

pub fn callers(function: Value) -> Vec<Value> {
    let calls = function.users().into_iter().filter(|user| user.is_instruction());
    calls.map(|call| call.block().function()).collect()
}

pub fn globals_in(function: Value) -> impl Iterator<Item = Value> {
    function.instructions().flat_map(Value::operands).flat_map(named_in)
}
