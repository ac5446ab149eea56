//! Lets a loop over several rows of one shadow use vectors.
//!
//! LLVM tests at run time whether the rows overlap, but tests their extents over the loop around as well,
//! and those always do. So each row's address is hidden from it, and it tests only this loop's.

use super::*;
use crate::flow::affine::{Affine, Atom, Forms, at_start};

const MOST_STREAMS: usize = 64;

/// An access's operand that is its address, and the form of that.
struct Stream {
    access: Value,
    operand: usize,
    form: Affine,
}

pub(super) fn separate(function: &mut Function, at: &Loop, _: &mut usize) -> bool {
    if at.flow.has_inner_loops(at.scope) || at.flow.scopes[at.scope].parent == Scope::BODY {
        return false;
    }
    let stream = |&access: &Value| {
        let operand = match function[access].op {
            Op::Linear(Linear::Load { .. }) => 0,
            Op::Linear(Linear::Store { .. }) => 1,
            _ => return None,
        };
        let form = Forms { function, flow: at.flow }.stepping(function[access].args[operand], at.scope)?;
        (form.stride(at.scope) != 0).then_some(Stream { access, operand, form })
    };
    let streams: Vec<Stream> = at.insts.iter().filter_map(stream).take(MOST_STREAMS).collect();
    let is_pointer = |atom: &Atom| matches!(*atom, Atom::Value(value) if function[value].ty.is_pointer());
    let are_rows = |one: &Stream, other: &Stream| {
        one.form.terms != other.form.terms
            && one.form.terms.keys().any(|atom| is_pointer(atom) && other.form.terms.contains_key(atom))
    };
    if !streams.iter().any(|one| streams.iter().any(|other| are_rows(one, other))) {
        return false;
    }

    let [preheader, header, latch] = at.ends();
    let mut rows: Vec<(&Affine, Value)> = Vec::new();
    for Stream { access, operand, form } in &streams {
        let builder = &mut Builder::new(function, preheader);
        let known = rows.iter().copied().find(|row| row.0.terms == form.terms);
        let (first, row) = known.unwrap_or_else(|| {
            let start = at_start(builder, at.flow, at.scope, builder.function[*access].args[*operand]);
            let hidden = builder.emit(Op::Runtime(Routine::Hide), builder.ty(start), &[start]);
            (
                form,
                stepping_pointer(builder.function, [preheader, header, latch], hidden, form.stride(at.scope)),
            )
        });
        rows.extend(known.is_none().then_some((first, row)));
        let address = at_top(function, header, |builder| builder.offset(row, form.constant - first.constant));
        function[*access].args[*operand] = address;
    }
    true
}
