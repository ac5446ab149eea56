//! Strength reduction that lets an inner loop over several rows of one shadow use vectors.
//!
//! Before LLVM vectorises such a loop, it adds a test at run time of whether the rows overlap. It hoists that
//! test out of the loop around, and so compares all that each access touches in the whole nest. Those ranges
//! always overlap, and the vector loop never runs. This rewrite gives each row a pointer of its own, whose
//! start LLVM cannot analyse, so that LLVM compares only what the inner loop touches.
//!
//! Every access keeps its address. One whose address has no constant stride is left alone.

use super::simple_loop::{Blocks, Budget, SimpleLoop};
use crate::flow::affine::{Affine, Atom, Forms, at_start};
use crate::flow::{Scope, repeats};
use crate::ir::{Builder, Function, Linear, Op, Routine, Value};
use crate::opt::edit::emit_after_phis;

const MOST_STREAMS: usize = 64;

/// An access to a shadow whose address moves by a constant stride.
struct Stream {
    access: Value,
    /// Which of the access's operands is the address.
    operand: usize,
    form: Affine,
}

pub fn rewrite(function: &mut Function, at: &SimpleLoop, _: &mut Budget) -> Blocks {
    if at.flow.has_inner_loops(at.scope) || at.flow.scopes[at.scope].parent == Scope::BODY {
        return Blocks::Kept;
    }
    let streams: Vec<Stream> =
        at.insts.iter().filter_map(|&access| stream(function, at, access)).take(MOST_STREAMS).collect();
    // Rows of a constant length are a constant distance apart, which LLVM may take for a dependence.
    let iterations =
        repeats(function, at.flow, at.scope).and_then(|last| function.signed_constant(last)?.checked_add(1));
    let is_same_row = |one: &Affine, other: &Affine| {
        let length = iterations.and_then(|count| count.checked_mul(one.stride(at.scope).abs()));
        one.terms == other.terms
            && length.is_none_or(|length| one.constant.abs_diff(other.constant) < length as u64)
    };
    let are_different_rows =
        |one: &Affine, other: &Affine| !is_same_row(one, other) && share_base(function, one, other);
    if !streams.iter().any(|one| streams.iter().any(|other| are_different_rows(&one.form, &other.form))) {
        return Blocks::Kept;
    }

    let mut rows: Vec<(&Affine, Value)> = Vec::new();
    for stream in &streams {
        let (row, pointer) = match rows.iter().find(|(row, _)| is_same_row(row, &stream.form)) {
            Some(&known) => known,
            None => {
                let pointer = add_row_pointer(function, at, stream);
                rows.push((&stream.form, pointer));
                (&stream.form, pointer)
            }
        };
        let distance = stream.form.constant - row.constant;
        let address = emit_after_phis(function, at.ends.header, |builder| builder.offset(pointer, distance));
        function[stream.access].args[stream.operand] = address;
    }
    Blocks::Kept
}

fn stream(function: &Function, at: &SimpleLoop, access: Value) -> Option<Stream> {
    let operand = match function[access].op {
        Op::Linear(Linear::Load { .. }) => 0,
        Op::Linear(Linear::Store { .. }) => 1,
        _ => return None,
    };
    let form = Forms { function, flow: at.flow }.stepping(function[access].args[operand], at.scope)?;
    (form.stride(at.scope) != 0).then_some(Stream { access, operand, form })
}

/// Whether the addresses start from the same pointer.
fn share_base(function: &Function, one: &Affine, other: &Affine) -> bool {
    let is_pointer = |atom: &Atom| matches!(*atom, Atom::Value(value) if function[value].ty.is_pointer());
    one.terms.keys().any(|atom| is_pointer(atom) && other.terms.contains_key(atom))
}

fn add_row_pointer(function: &mut Function, at: &SimpleLoop, stream: &Stream) -> Value {
    let address = function[stream.access].args[stream.operand];
    let builder = &mut Builder::new(function, at.ends.preheader);
    let start = at_start(builder, at.flow, at.scope, address);
    let opaque_start = builder.emit(Op::Runtime(Routine::Hide), builder.ty(start), &[start]);
    at.ends.add_pointer(function, opaque_start, stream.form.stride(at.scope))
}
