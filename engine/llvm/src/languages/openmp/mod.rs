//! OpenMP, as clang and flang compile it.
//!
//! A parallel region becomes a call of a function that is marked as a team's, so the analyses see through it.
//! `engine/runtime/c/models/openmp.c` models the rest of the runtime, and `engine/runtime/c/threads/teams.c` runs the derivatives.

pub mod atomics;
pub mod regions;

use crate::binding::{Module, Value};

const FORKS: [&str; 2] = ["__kmpc_fork_call", "__kmpc_fork_call_if"];

/// The attribute of a function that each thread of a new team runs.
pub const TEAM: &str = "enzyme.team";

fn is_fork(call: Value) -> bool {
    call.called_function().is_some_and(|callee| FORKS.contains(&&*callee.name()))
        && call.operand(2).is_function()
}

/// The functions that the program's parallel regions run. Ask before the runtime routines are linked.
pub fn outlined(module: Module) -> Vec<Value> {
    let calls = FORKS.iter().filter_map(|name| module.function(name)).flat_map(Value::users);
    calls.filter(|&call| call.is_call() && is_fork(call)).map(|call| call.operand(2)).collect()
}
