//! Finds out a time loop's state as it runs: all the bytes that it writes.
//!
//! Each write is reported before it happens. A store that steps through a counted loop is reported once,
//! before that loop, which can then still use vectors.

use super::*;
use crate::flow::affine::{Forms, at_start, extent};
use crate::flow::repeats;

/// What lies between a store's addresses is taken in too, if they are no further apart than this.
const WIDEST_GAP: i64 = 256;

pub fn cover(function: &mut Function, blocks: &[Block], is_wanted: impl Fn(&Inst) -> bool) {
    let flow = Flow::new(function);
    let mut hoisted = Vec::new();
    for &block in blocks {
        let scope = flow.scope_of[block];
        let data = &flow.scopes[scope];
        let is_regular = blocks.contains(&data.preheader)
            && scope != Scope::BODY
            && flow.always_leads(function, data.header, block);
        let last = is_regular.then(|| repeats(function, &flow, scope)).flatten();
        let builder = &mut Builder::new(function, block);
        for value in builder.reopen(block) {
            let inst = builder.function[value].clone();
            match (&inst.op, &inst.args[..]) {
                _ if !is_wanted(&inst) => {}
                (Op::Store(_), &[stored, address, ref condition @ ..]) => {
                    let size = builder.ty(stored).size();
                    match last.filter(|_| condition.is_empty() && inst.effects.space == Space::Primal) {
                        Some(last) => hoisted.push((value, scope, last)),
                        None => report(builder, address, size, condition.first().copied()),
                    }
                }
                (Op::Copy(_) | Op::Fill, &[address, _, length]) => {
                    let length = builder.bits(length, Type::WORD);
                    builder.call_routine(Routine::Cover, &[address, length]);
                }
                (Op::Runtime(Routine::CopyRuns), &[address, _, length, ref run @ ..])
                | (Op::Runtime(Routine::ClearRuns), &[address, length, ref run @ ..]) => {
                    builder.call_routine(Routine::CoverRuns, &[&[address, length], &run[..3]].concat());
                }
                _ => {}
            }
            builder.place(value);
        }
    }
    hoisted.into_iter().for_each(|(store, scope, last)| hoist(function, &flow, store, scope, last));
}

fn report(builder: &mut Builder, address: Value, size: u64, condition: Option<Value>) {
    let size = builder.word(size);
    let size = builder.zero_unless(condition, size);
    builder.call_routine(Routine::Cover, &[address, size]);
}

fn hoist(function: &mut Function, flow: &Flow, store: Value, scope: Scope, last: Value) {
    let (size, address) = (function[function[store].args[0]].ty.size(), function[store].args[1]);
    let stride = Forms { function, flow }.stepping(address, scope).map(|form| form.stride(scope));
    let builder = &mut Builder::new(function, flow.scopes[scope].preheader);
    if let Some(stride) = stride.filter(|stride| stride.abs() <= WIDEST_GAP) {
        let first = at_start(builder, flow, scope, address);
        let [low, high] = extent(builder, first, stride, size, last);
        let [from, to] = [low, high].map(|bound| builder.bits(bound, Type::WORD));
        let length = builder.integer(IntegerOp::Sub, to, from);
        builder.call_routine(Routine::Cover, &[low, length]);
        return;
    }
    for value in builder.reopen(flow.block_of(store)) {
        if value == store {
            report(builder, address, size, None);
        }
        builder.place(value);
    }
}
