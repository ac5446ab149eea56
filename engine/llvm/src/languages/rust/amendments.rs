//! Answers what the amended crates of `integration/amendments/` ask the compiler.

use crate::binding::{Module, Value};
use crate::inspect::names::rust::demangle;

pub const IS_DERIVED: &str = "__enzyme_is_derived";
pub const MAY_START_THREADS: &str = "__enzyme_may_start_threads";

/// Replaces the calls that `asks` accepts, and empties the arms that are then dead, so that no walk follows them.
pub fn answer(module: Module, question: &str, answer: bool, asks: impl Fn(Value) -> bool) {
    let calls = module.function(question).into_iter().flat_map(Value::users);
    let mut functions = Vec::new();
    for call in calls.filter(|&call| call.is_call() && asks(call.block().function())).collect::<Vec<_>>() {
        functions.push(call.block().function());
        call.without_unwinding().erase_in_favour_of(module.int(1).int(answer.into()));
    }
    functions.into_iter().for_each(Value::remove_unreachable_blocks);
}

/// The letter of the precision and the name of the strided routine, if the function runs a crate's own kernel for that.
pub fn routine_of(symbol: &str) -> Option<(char, &'static str)> {
    let name = ["update", "transform"].into_iter().find(|name| symbol.contains(name))?;
    Some((demangle(symbol)?.strip_suffix(name)?.split_once("::enzyme::__enzyme_")?.1.parse().ok()?, name))
}

/// Such a routine runs as machine code, in which it reaches the crate's kernel. Here it would reach itself.
pub fn prepare_for_derivatives(module: Module) {
    answer(module, IS_DERIVED, true, |_| true);
    module.functions().filter(|it| routine_of(&it.name()).is_some()).for_each(Value::delete_body);
}
