//! Write instrumentation, by which the runtime learns the state of a loop with checkpoints: all the bytes that the
//! loop writes.
//!
//! The invariant is that each byte is reported before the loop first changes it. Reporting more bytes only makes
//! snapshots larger. So a store with a constant stride in a counted inner loop is reported once, before that loop,
//! as the whole range that it spans, and the inner loop can still use vectors. Any other write is reported just
//! before it happens.

use crate::flow::affine::{Forms, at_start, extent};
use crate::flow::{Flow, Scope, repeats};
use crate::ir::{Block, Builder, Function, Inst, IntegerOp, Op, Routine, Space, Type, Value};
use crate::opt::writes::Write;

/// The bytes between a store's addresses are reported too, if those are no further apart than this.
const WIDEST_STRIDE: i64 = 256;

/// A store that runs in every iteration of a counted loop, whose counter ends at `last`.
struct RegularStore {
    value: Value,
    scope: Scope,
    last: Value,
}

/// Instruments the writes of the blocks for which `is_state` holds.
pub fn report_writes(function: &mut Function, blocks: &[Block], is_state: impl Fn(&Inst) -> bool) {
    let flow = Flow::new(function);
    let mut regular_stores = Vec::new();
    for &block in blocks {
        let scope = flow.scope_of[block];
        let data = &flow.scopes[scope];
        let runs_in_every_iteration = scope != Scope::BODY
            && blocks.contains(&data.preheader)
            && flow.always_leads(function, data.header, block);
        let last = if runs_in_every_iteration { repeats(function, &flow, scope) } else { None };
        let builder = &mut Builder::new(function, block);
        for value in builder.reopen(block) {
            let inst = &builder.function[value];
            if is_state(inst) {
                let is_plain_store = matches!(inst.op, Op::Store(_))
                    && inst.condition().is_none()
                    && inst.effects.space == Space::Primal;
                match last {
                    Some(last) if is_plain_store => regular_stores.push(RegularStore { value, scope, last }),
                    _ => report(builder, value),
                }
            }
            builder.place(value);
        }
    }
    for store in regular_stores {
        report_regular_store(function, &flow, store);
    }
}

/// Reports what one execution of the instruction writes.
fn report(builder: &mut Builder, value: Value) {
    let inst = builder.function[value].clone();
    if let Some(Write { address, length }) = Write::of(builder.function, value) {
        let length = length.emit(builder);
        let length = builder.zero_unless(inst.condition(), length);
        builder.call_routine(Routine::Cover, &[address, length]);
    } else if let (Op::Runtime(Routine::CopyRuns), &[address, _, length, period, offset, size])
    | (Op::Runtime(Routine::ClearRuns), &[address, length, period, offset, size]) =
        (&inst.op, &inst.args[..])
    {
        builder.call_routine(Routine::CoverRuns, &[address, length, period, offset, size]);
    }
}

fn report_regular_store(
    function: &mut Function,
    flow: &Flow,
    RegularStore { value, scope, last }: RegularStore,
) {
    let (stored, address) = (function[value].args[0], function[value].args[1]);
    let size = function[stored].ty.size();
    let stride = Forms { function, flow }.stepping(address, scope).map(|form| form.stride(scope));
    let builder = &mut Builder::new(function, flow.scopes[scope].preheader);
    if let Some(stride) = stride
        && stride.abs() <= WIDEST_STRIDE
    {
        let first = at_start(builder, flow, scope, address);
        let [low, high] = extent(builder, first, stride, size, last);
        let [from, to] = [low, high].map(|bound| builder.bits(bound, Type::WORD));
        let length = builder.integer(IntegerOp::Sub, to, from);
        builder.call_routine(Routine::Cover, &[low, length]);
        return;
    }
    for other in builder.reopen(flow.block_of(value)) {
        if other == value {
            report(builder, value);
        }
        builder.place(other);
    }
}
