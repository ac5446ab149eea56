//! Finds the values that may be computed and then not used.
//!
//! The adjoint of such a value is exactly zero, while its partials may be infinite: a program is free
//! to take the logarithm of zero, and then select something else.

use crate::flow::Flow;
use crate::ir::*;
use cranelift_entity::EntitySet;

pub fn sometimes_unused(function: &Function, flow: &Flow) -> Vec<Value> {
    let mut always_used = EntitySet::new();
    for user in function.instructions() {
        let (inst, block) = (&function[user], flow.block_of(user));
        let is_reached_from = |arg: Value| follows(function, flow, flow.block_of(arg), block);
        match inst.op {
            Op::Select | Op::Compare(_) => {}
            Op::Math(math) if math.chooses() => {}
            Op::Phi(_) => {
                let direct = inst.incoming().filter(|&(from, arg)| from == flow.block_of(arg));
                always_used.extend(direct.map(|(_, arg)| arg).filter(|&arg| is_reached_from(arg)));
            }
            _ => always_used.extend(inst.args.iter().copied().filter(|&arg| is_reached_from(arg))),
        }
    }
    let last = function.return_block();
    always_used
        .extend(function.returned().iter().copied().filter(|&value| Some(flow.block_of(value)) == last));
    function
        .instructions()
        .filter(|&value| function[value].ty != Type::Void && !always_used.contains(value))
        .collect()
}

/// Whether `later` runs whenever `earlier` has: the same block, or one that plain jumps and loops lead to.
fn follows(function: &Function, flow: &Flow, mut earlier: Block, later: Block) -> bool {
    const FARTHEST: usize = 8;
    for _ in 0..FARTHEST {
        let scope = &flow.scopes[flow.scope_of[earlier]];
        let mut next = match &function.blocks[earlier].exit {
            Exit::Switch { .. } => return earlier == later,
            exit => exit.successors(),
        };
        if earlier == later || (earlier == scope.latch && next.contains(&later) && later == scope.header) {
            return true;
        }
        next.retain(|&mut block| {
            flow.returns_from(block) && !(earlier == scope.latch && block == scope.header)
        });
        let [only] = next[..] else { return false };
        earlier = only;
    }
    false
}
