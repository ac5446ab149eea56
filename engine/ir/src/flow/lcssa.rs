//! Loop-closed SSA form (LCSSA): every value that is used after its loop passes through an `Identity` outside that loop.
//!
//! The reverse sweep can then find each value that it needs in a scope that is still open. Tangents
//! need no such care, and neither do phis, which are never recomputed from their operands.

use super::Flow;
use crate::{Block, Builder, Function, Op, Value};
use rustc_hash::FxHashMap;

pub fn close_loops(function: &mut Function) {
    let flow = Flow::new(function);
    let mut closed: FxHashMap<(Value, Block), Value> = FxHashMap::default();
    let mut builder = Builder::new(function, flow.order[0]);
    let mut close = |builder: &mut Builder, value: Value| {
        let (home, here) = (flow.scope(value), flow.scope_of[builder.block]);
        if flow.encloses(home, here) || builder.function[value].op.is_linear() {
            return value;
        }
        let outermost = flow.loops_apart_from(here, home).last();
        let block = outermost.map_or(builder.block, |scope| flow.scopes[scope].preheader);
        *closed.entry((value, block)).or_insert_with(|| {
            let ty = builder.ty(value);
            Builder::new(builder.function, block).emit(Op::Identity, ty, &[value])
        })
    };
    for &block in &flow.order {
        for value in builder.reopen(block) {
            if !matches!(builder.function[value].op, Op::Phi(_) | Op::Caught) {
                let args = builder.function[value].args.clone();
                builder.function[value].args = args.into_iter().map(|arg| close(&mut builder, arg)).collect();
            }
            builder.place(value);
        }
        let mut exit = builder.function.blocks[block].terminator.clone();
        exit.operands_mut().for_each(|operand| *operand = close(&mut builder, *operand));
        builder.function.blocks[block].terminator = exit;
    }
}
