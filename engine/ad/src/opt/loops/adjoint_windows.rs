//! Loop-invariant code motion for a thread's private adjoints.
//!
//! Where all threads of a team read an array, each thread sums its adjoints in a private buffer, a *window*,
//! which the runtime looks up by address. A lookup for each access would keep the loop from using vectors.
//! So a load whose address has a constant stride is given the bounds of all that it reads in the loop, and its
//! transpose looks up one window before the reversed loop starts.
//!
//! The window must stay open while the loop runs. A barrier closes all windows, and a callee may hold one,
//! so a loop with either keeps its lookups. So does a loop whose trip count is unknown.

use super::simple_loop::{Blocks, Budget, SimpleLoop};
use crate::flow::affine::{Forms, at_start, extent};
use crate::flow::repeats;
use crate::ir::{Builder, Function, Linear, Op, Sharing, Value};

pub fn rewrite(function: &mut Function, at: &SimpleLoop, _: &mut Budget) -> Blocks {
    let may_close_windows =
        |&value: &Value| matches!(function[value].op, Op::Call(_) | Op::Linear(Linear::Barrier));
    if at.insts.iter().any(may_close_windows) {
        return Blocks::Kept;
    }
    let Some(last) = repeats(function, at.flow, at.scope) else { return Blocks::Kept };
    for &load in &at.insts {
        let inst = &function[load];
        let is_common_load =
            matches!(inst.op, Op::Linear(Linear::Load { .. })) && inst.effects.sharing == Sharing::Common;
        if !is_common_load || at.flow.scope(load) != at.scope {
            continue;
        }
        let (address, size) = (inst.args[0], inst.ty.size());
        let Some(form) = (Forms { function, flow: at.flow }).stepping(address, at.scope) else { continue };
        let builder = &mut Builder::new(function, at.ends.preheader);
        let first = at_start(builder, at.flow, at.scope, address);
        let bounds = extent(builder, first, form.stride(at.scope), size, last);
        function[load].op = Op::Linear(Linear::LoadWithin);
        function[load].args.insert_many(0, bounds);
    }
    Blocks::Kept
}
