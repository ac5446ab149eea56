//! The tables behind trait objects.
//!
//! All destructors have one type and one place in their tables. So only those count as targets whose
//! tables the differentiated code itself names.

use crate::binding::{Module, Opcode, Value};
use crate::inspect::trace::object_of;

const PREFIX: &str = "enzyme.vtable.";
/// The metadata of a table whose destructor counts, the attribute of a call of one, and the key by which they meet.
pub const DROP: &str = "enzyme.rust.drop";
/// The attribute of a call of any other entry. It holds the entry's offset.
const METHOD: &str = "enzyme.rust.method";

/// Gives the tables names that no other language's globals have, and marks the calls of their entries.
pub fn mark(module: Module) {
    for call in module.functions().flat_map(Value::calls) {
        match offset_in_table(module, call.callee()) {
            Some(0) => call.attributes().set_string(DROP, ""),
            Some(offset) => call.attributes().set_string(METHOD, &offset.to_string()),
            None => {}
        }
    }
    for table in
        module.variables().filter(|&it| it.is_private() && it.is_read_only() && has_header(it) == Some(true))
    {
        table.set_name(&format!("{PREFIX}{}", table.name()));
    }
}

/// rustc leaves the tables unnamed. Each starts with a destructor or null, a size and an alignment.
fn has_header(variable: Value) -> Option<bool> {
    let content = variable.initializer().filter(|content| content.ty().is_struct())?;
    let (numbers, start) = match content.aggregate_element(0)? {
        destructor if destructor.is_function() => (content.aggregate_element(1)?, 0),
        numbers => (numbers, 8),
    };
    let byte = |index| numbers.ty().is_array().then(|| numbers.aggregate_element(index)?.as_int()).flatten();
    let word = |at: u32| (at..at + 8).rev().try_fold(0, |high, index| Some(high << 8 | byte(index)?));
    let (size, align) = (word(start)?, word(start + 8)?);
    Some((start == 0 || word(0)? == 0) && align.is_power_of_two() && size % align == 0)
}

pub fn is_vtable(variable: Value) -> bool {
    variable.name().starts_with(PREFIX)
}

fn entries(module: Module, table: Value) -> impl Iterator<Item = (usize, Value)> {
    let content = table.initializer().filter(|content| is_vtable(table) && content.ty().is_struct());
    let fields = content.into_iter().flat_map(move |content| {
        (0..)
            .zip(content.operands())
            .map(move |(index, entry)| (module.offset_of(content.ty(), index) as usize, entry))
    });
    fields.filter(|(_, entry)| entry.is_function())
}

/// Each with its offset.
pub fn methods(module: Module, table: Value) -> impl Iterator<Item = (usize, Value)> {
    entries(module, table).filter(|(offset, _)| *offset > 0)
}

/// Makes its destructor count.
pub fn reach(module: Module, table: Value) {
    table.set_global_metadata(module.metadata_kind(DROP), module.metadata_node(&[]));
}

pub fn destructors(module: Module) -> impl Iterator<Item = Value> {
    let reached =
        module.variables().filter(move |table| table.global_metadata(module.metadata_kind(DROP)).is_some());
    reached
        .flat_map(move |table| entries(module, table))
        .filter(|(offset, _)| *offset == 0)
        .map(|entry| entry.1)
}

pub fn is_drop(call: Value) -> bool {
    call.attributes().string(DROP).is_some()
}

pub fn offset_of_method(call: Value) -> Option<String> {
    call.attributes().string(METHOD).map(Into::into)
}

/// rustc says of its loads from tables, and of no other functions' addresses, that they never change.
fn offset_in_table(module: Module, callee: Value) -> Option<i64> {
    let is_entry =
        callee.is(Opcode::LLVMLoad) && callee.metadata(module.metadata_kind("invariant.load")).is_some();
    is_entry.then(|| object_of(module, callee.operand(0)).1).flatten()
}
