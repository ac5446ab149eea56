//! Turns a linearised function into its forward sweep: drops the linear operations, and fills the tape.
//!
//! A taped value is written to its slot right after it is computed. The primal's instructions keep their order.

use super::{Nest, Reservation, Row, Slice, Slot, TapeLayout, store};
use crate::flow::{Flow, Scope};
use crate::ir::{Block, Builder, Function, IntegerOp, Op, Routine, Terminator, Type, Value};
use crate::reverse::path::Path;
use rustc_hash::FxHashMap;

/// Only changes the blocks that `flow` knows, and so leaves the reverse sweep's alone.
pub fn emit_forward_sweep(function: &mut Function, flow: &Flow, path: &Path, layout: &TapeLayout) {
    let mut sweep = ForwardSweep { builder: Builder::new(function, flow.order[0]), flow, path, layout };
    for &block in &flow.order {
        sweep.rewrite_block(block);
    }
    sweep.end_iterations_of_uncounted_loops();
    let blocks = &sweep.builder.function.blocks;
    if let Some(&block) =
        flow.order.iter().find(|&&block| matches!(blocks[block].terminator, Terminator::Return { .. }))
    {
        sweep.builder.block = block;
        sweep.push_record(Scope::BODY);
    }
}

struct ForwardSweep<'f> {
    builder: Builder<'f>,
    flow: &'f Flow,
    path: &'f Path,
    layout: &'f TapeLayout,
}

impl ForwardSweep<'_> {
    fn rewrite_block(&mut self, block: Block) {
        let (flow, scope) = (self.flow, self.flow.scope_of[block]);
        // The values that exist as the block starts, and those that it computes.
        let (mut incoming, mut computed) = (Vec::new(), Vec::new());
        for value in self.builder.reopen(block) {
            match self.builder.function[value].op {
                Op::Linear(_) | Op::Repeats(_) => {}
                Op::Phi(_) => incoming.push(self.builder.place(value)),
                _ => computed.push(value),
            }
        }
        if block == flow.order[0] {
            incoming.extend(self.builder.function.all_parameters());
        }

        if flow.scopes[scope].header == block && self.path.last_count(scope).is_none() {
            self.reserve_slice(scope, None);
        }
        for value in incoming {
            self.save_if_taped(value);
        }
        for value in computed {
            self.builder.location = self.builder.function[value].source.location;
            self.builder.place(value);
            self.save_if_taped(value);
        }
        // A counted loop's slice is reserved at the end of its preheader.
        if let Terminator::Jump(header) = self.builder.function.blocks[block].terminator
            && let Some(inner) = flow.loop_headed_by(header)
            && inner != scope
            && let Some(last) = self.path.last_count(inner)
        {
            self.reserve_slice(inner, Some(last));
            for nest in &self.layout.frames[inner].nests {
                self.reserve_nest(nest, last);
            }
        }
    }

    /// Pushes a record on each edge that ends an iteration, and then the count if the edge leaves the loop.
    fn end_iterations_of_uncounted_loops(&mut self) {
        let mut uncounted = Vec::new();
        for scope in self.flow.loops() {
            if let Some(counting) = self.path.loops[scope]
                && counting.last.is_none()
            {
                uncounted.push((scope, counting.counter, self.flow.exits(self.builder.function, scope)));
            }
        }
        // An edge is split once for each loop that it leaves, the innermost first. This holds its last new block.
        let mut split_edges = FxHashMap::default();
        for (scope, counter, exits) in uncounted.into_iter().rev() {
            let data = &self.flow.scopes[scope];
            for (from, to) in exits.into_iter().chain([(data.latch, data.header)]) {
                let source = split_edges.get(&(from, to)).copied().unwrap_or(from);
                self.builder.block = self.builder.function.split_edge(source, to);
                split_edges.insert((from, to), self.builder.block);
                self.push_record(scope);
                if to != data.header {
                    let size = self.builder.word(Type::WORD.size());
                    let address = self.builder.on_tape(Routine::Push, size, Reservation::Count(scope));
                    store(&mut self.builder, counter, address, None);
                }
            }
        }
    }

    fn reserve_slice(&mut self, scope: Scope, last: Option<Value>) {
        if let Some(slice @ Slice { rows: None, .. }) = self.layout.frames[scope].slice {
            let size = slice.size(&mut self.builder, last);
            self.reserve(scope, slice, size);
        }
    }

    /// `last` is the last value of the outer loop's counter.
    fn reserve_nest(&mut self, nest: &Nest, last: Value) {
        let Some(slice @ Slice { rows: Some(rows), .. }) = self.layout.frames[nest.inner].slice else {
            unreachable!("a nest has a slice with rows")
        };
        let builder = &mut self.builder;
        let inner_last = self.path.last_count(nest.inner).expect("the inner loop is counted");
        let [outer, inner] = [last, inner_last].map(|last| builder.integer_by(IntegerOp::Add, last, 1));
        let (iterations, runs) =
            (builder.integer(IntegerOp::Mul, outer, inner), builder.all_are(&nest.conditions));
        let needed = builder.zero_unless(Some(runs), iterations);
        // Columns of an odd number of cache lines do not compete for the same sets of the cache.
        let rounded = builder.tape_size(needed, 0);
        let padded = builder.integer_by(IntegerOp::Or, rounded, 8);
        builder.redefine(rows, padded);
        let size = slice.size_of_rows(builder, rows);
        self.save_if_taped(rows);
        self.reserve(nest.inner, slice, size);
    }

    fn reserve(&mut self, scope: Scope, slice: Slice, size: Value) {
        let mark = self.builder.mark_for(Reservation::Slice(scope));
        self.builder.function[slice.base].args.extend([size, mark]);
        self.builder.place(slice.base);
        self.save_if_taped(slice.base);
    }

    fn save_if_taped(&mut self, value: Value) {
        let builder = &mut self.builder;
        match self.layout.slots[value] {
            Some((_, Slot::Record { variable, .. })) => builder.set(variable, value),
            Some((scope, Slot::Slice { offset, class })) => {
                let slice = self.layout.frames[scope].slice.expect("the slot is in a slice");
                let outer = self.path.loops[self.flow.scopes[scope].parent];
                let within = outer.zip(slice.rows).map(|(outer, rows)| [outer.counter, rows]);
                let row = self.path.loops[scope]
                    .and_then(|counting| Some(Row { index: counting.counter, last: counting.last?, within }));
                let address = slice.address(builder, slice.base, offset, &builder.ty(value), row);
                store(builder, value, address, Some(class));
            }
            None => {}
        }
    }

    fn push_record(&mut self, scope: Scope) {
        let (builder, frame) = (&mut self.builder, &self.layout.frames[scope]);
        if frame.record_size == 0 {
            return;
        }
        let size = builder.word(frame.record_size);
        let record = builder.on_tape(Routine::Push, size, Reservation::Record(scope));
        for &value in &frame.recorded {
            let Some((_, Slot::Record { variable, offset })) = self.layout.slots[value] else {
                unreachable!("a recorded value has a slot in the record")
            };
            let saved = builder.get(variable);
            let address = builder.offset(record, offset as i64);
            store(builder, saved, address, None);
        }
    }
}
