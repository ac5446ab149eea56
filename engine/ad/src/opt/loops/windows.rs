//! Where a loop reads an array that all threads of a team read, its transpose adds to a window of the thread's own.
//!
//! The window is looked up once for the whole loop, which can then use vectors.

use super::*;
use crate::flow::affine::{Forms, at_start, extent};
use crate::flow::repeats;

pub(super) fn open(function: &mut Function, at: &Loop, _: &mut usize) -> bool {
    // A barrier closes all windows.
    let may_wait = |&value: &Value| matches!(function[value].op, Op::Call(_) | Op::Linear(Linear::Barrier));
    let Some(last) = repeats(function, at.flow, at.scope).filter(|_| !at.insts.iter().any(may_wait)) else {
        return false;
    };
    for &load in at.insts.iter().filter(|&&value| at.flow.scope(value) == at.scope) {
        let Inst { op: Op::Linear(Linear::Load { .. }), effects, args, ty, .. } = function[load].clone()
        else {
            continue;
        };
        let forms = Forms { function, flow: at.flow };
        if let Some(form) = forms.stepping(args[0], at.scope).filter(|_| effects.sharing == Sharing::Common) {
            let builder = &mut Builder::new(function, at.ends()[0]);
            let first = at_start(builder, at.flow, at.scope, args[0]);
            let bounds = extent(builder, first, form.stride(at.scope), ty.size(), last);
            function[load].op = Op::Linear(Linear::LoadWithin);
            function[load].args.insert_many(0, bounds);
        }
    }
    false
}
