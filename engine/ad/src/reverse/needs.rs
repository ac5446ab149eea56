//! The primal values that the reverse sweep reads.

use crate::flow::{Flow, Scope};
use crate::ir::*;

/// The reverse sweep needs `value` when it reaches this position of this scope.
#[derive(Clone, Copy)]
pub struct Need {
    pub value: Value,
    pub scope: Scope,
    pub position: u32,
}

/// The needs of the linear operations themselves.
pub fn needs_of_operations(function: &Function, flow: &Flow) -> Vec<Need> {
    let mut needs = Vec::new();
    for block in flow.returning_blocks() {
        for &user in &function.blocks[block].insts {
            if matches!(function[user].op, Op::Linear(_) | Op::Runtime(Routine::Push)) {
                let primal = function[user].args.iter().filter(|&&arg| !function[arg].op.is_linear());
                needs.extend(primal.map(|&value| Need {
                    value,
                    scope: flow.scope_of[block],
                    position: flow.position(user),
                }));
            }
        }
    }
    needs
}
