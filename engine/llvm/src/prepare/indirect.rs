//! Turns a call through a pointer into a choice among the functions that it may lead to.
//!
//! The call itself remains for any other target. If a derivative would flow through that, the engine
//! makes the program stop there.

use crate::binding::{Module, Type, Value};
use crate::request::{Entry, requests_in};
use rustc_hash::FxHashMap;

/// Beyond this, the type says too little about which function is meant.
const MOST_CANDIDATES: usize = 32;
const MARK: &str = "enzyme.other_target";

/// The functions whose addresses the program takes, by type.
pub struct Targets(FxHashMap<Type, Vec<Value>>);

impl Targets {
    pub fn find(module: Module) -> Targets {
        let makes_request = |function: Value| requests_in(function).next().is_some();
        let mut targets: FxHashMap<Type, Vec<Value>> = FxHashMap::default();
        for function in module.functions().filter(|&function| is_taken(function) && !makes_request(function))
        {
            targets.entry(function.value_type()).or_default().push(function);
        }
        Targets(targets)
    }

    /// Returns whether there are new direct calls.
    pub fn promote_calls(&self, module: Module, function: Value) -> bool {
        let mut promoted = false;
        for call in function.calls() {
            let is_open =
                !call.callee().is_global() && !call.callee().is_assembly() && !is_other_target(module, call);
            let Some(candidates) =
                self.0.get(&call.called_type()).filter(|all| is_open && all.len() <= MOST_CANDIDATES)
            else {
                continue;
            };
            candidates.iter().for_each(|&candidate| call.call_directly_if_callee_is(candidate));
            call.set_metadata(module.metadata_kind(MARK), Some(module.metadata_node(&[])));
            promoted = true;
        }
        promoted
    }
}

/// Whether the call only runs if none of the known functions is its target.
pub fn is_other_target(module: Module, call: Value) -> bool {
    call.metadata(module.metadata_kind(MARK)).is_some()
}

fn is_request(call: Value) -> bool {
    call.called_function().and_then(Entry::of).is_some()
}

/// Naming a function in a request or in an annotation does not count.
fn is_taken(address: Value) -> bool {
    address.users().into_iter().any(|user| match user {
        _ if user.is_call() => {
            let first_passed =
                if is_request(user) { 1 + usize::from(user.result_in_memory().is_some()) } else { 0 };
            user.arguments().skip(first_passed).any(|argument| argument == address)
        }
        _ if user.is_variable() => !user.name().starts_with("llvm.") && !user.name().contains("__enzyme_"),
        _ if user.is_function() => false,
        _ => user.is_instruction() || is_taken(user),
    })
}
