//! Finds the primal values that the reverse sweep reads: the *to-be-recorded* analysis of the literature.
//!
//! A transpose reads the operands of its linear operation that are not tangents: factors, conditions and
//! addresses of shadows. Undoing a reservation on the tape reads its size. Only blocks from which the function
//! can return are reversed, so only those have needs. The analysis is exact for operations; `path` adds what
//! the control flow needs.

use crate::flow::{Flow, Scope};
use crate::ir::{Function, Op, Routine, Value};

/// The reverse sweep needs `value` when it reaches this position of this scope.
#[derive(Clone, Copy)]
pub struct Need {
    pub value: Value,
    pub scope: Scope,
    pub position: u32,
}

pub fn needs_of_operations(function: &Function, flow: &Flow) -> Vec<Need> {
    let mut needs = Vec::new();
    for user in flow.returning_instructions(function) {
        if !matches!(function[user].op, Op::Linear(_) | Op::Runtime(Routine::Push)) {
            continue;
        }
        for &value in function[user].args.iter().filter(|&&arg| !function[arg].op.is_linear()) {
            needs.push(Need { value, scope: flow.scope(user), position: flow.position(user) });
        }
    }
    needs
}
