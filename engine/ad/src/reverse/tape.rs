//! Where taped values are kept, and the code that keeps them.
//!
//! The tape is a stack. Each scope has a frame, with a slot for each of its taped values:
//!
//! - A counted loop reserves one *slice* for all its iterations before it starts, and indexes it.
//! - Any other loop, and a callee, pushes a *record* as each iteration or call ends. An uncounted
//!   loop then pushes its count. The reverse sweep finds both on top of the stack when it needs them.
//! - The root keeps its values in variables.
//!
//! A slice's address is a taped value of the scope around it. A scope with too many values to hold
//! in registers until it ends puts them in a slice of one row.

use super::path::Path;
use super::plan::Plan;
use crate::flow::{Flow, Scope};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

const MOST_IN_REGISTERS: usize = 48;
/// Each column takes a register for its address, and a stream of the prefetcher.
const MOST_COLUMNS: usize = 12;

#[derive(Clone, Copy)]
pub enum Slot {
    /// In a variable, and then at this offset of the scope's record unless this is the root's body.
    Record {
        variable: Value,
        offset: u64,
    },
    Slice {
        offset: u64,
        class: u32,
    },
}

#[derive(Clone, Copy)]
pub struct Slice {
    pub base: Value,
    pub row_size: u64,
    /// Each slot's values lie side by side, so that the loop can use vectors. Otherwise each row's do.
    pub by_column: bool,
}

#[derive(Clone, Default)]
pub struct Frame {
    pub slice: Option<Slice>,
    pub record_size: u64,
    recorded: Vec<Value>,
}

pub struct Layout {
    pub frames: SecondaryMap<Scope, Frame>,
    /// With the scope whose frame the slot is in.
    pub slots: SecondaryMap<Value, Option<(Scope, Slot)>>,
}

/// What a scope puts on the tape.
#[derive(Clone, Copy, Hash)]
pub enum Kept {
    Slice(Scope),
    Record(Scope),
    Count(Scope),
}

/// The counter and the last count of the loop whose slice is meant, if it has more than one row.
pub type Row = Option<(Value, Value)>;

fn slot_size(ty: &Type) -> u64 {
    if ty.stride() < 8 { ty.stride().next_power_of_two() } else { ty.stride().next_multiple_of(8) }
}

impl Slice {
    pub fn size(&self, builder: &mut Builder, last: Option<Value>) -> Value {
        let rows = self.rows(builder, last);
        let bytes = builder.integer_by(IntegerOp::Mul, rows, self.row_size);
        builder.tape_size(bytes, 0)
    }

    fn rows(&self, builder: &mut Builder, last: Option<Value>) -> Value {
        match last {
            Some(last) => builder.integer_by(IntegerOp::Add, last, 1),
            None => builder.word(1),
        }
    }

    pub fn address(&self, builder: &mut Builder, base: Value, offset: u64, ty: &Type, row: Row) -> Value {
        let Some((index, last)) = row else { return builder.offset(base, offset as i64) };
        if self.by_column {
            let rows = self.rows(builder, Some(last));
            let column = builder.index(base, rows, offset as i64);
            builder.index(column, index, slot_size(ty) as i64)
        } else {
            let row = builder.index(base, index, self.row_size as i64);
            builder.offset(row, offset as i64)
        }
    }
}

/// Truth values are taped as bytes, which vectors can load and store.
pub fn store(builder: &mut Builder, value: Value, address: Value, class: Option<u32>) {
    let value = if builder.ty(value) == Type::BOOL { builder.bits(value, Type::BYTE) } else { value };
    let store = builder.store(value, address, slot_size(&builder.ty(value)).min(8) as u32, None);
    builder.touching(store, MemoryEffects { space: Space::Tape, class, ..MemoryEffects::default() });
}

pub fn load(builder: &mut Builder, address: Value, ty: Type, class: Option<u32>) -> Value {
    let stored = if ty == Type::BOOL { Type::BYTE } else { ty.clone() };
    let load = builder.load(address, stored, slot_size(&ty).min(8) as u32);
    builder.touching(load, MemoryEffects { space: Space::Tape, class, ..MemoryEffects::default() });
    builder.bits(load, ty)
}

/// Gives the values offsets, widest first so that none needs padding, and returns the total size.
fn pack(function: &Function, values: &mut [Value]) -> (Vec<u64>, u64) {
    values.sort_by_key(|&value| std::cmp::Reverse(slot_size(&function[value].ty)));
    let mut size = 0;
    let offsets = values.iter().map(|&value| {
        let offset = size;
        size += slot_size(&function[value].ty);
        offset
    });
    (offsets.collect(), size)
}

/// Whether LLVM could vectorise the loop: it has no inner loop and calls nothing.
fn is_flat(function: &Function, flow: &Flow, scope: Scope) -> bool {
    flow.blocks_in(scope).iter().all(|&block| {
        flow.scope_of[block] == scope
            && function.blocks[block].insts.iter().all(|&value| !matches!(function[value].op, Op::Call(_)))
    })
}

impl Layout {
    /// An outer derivative can tell the fields of a row apart, but not columns.
    pub fn new(
        function: &mut Function,
        flow: &Flow,
        path: &Path,
        plan: &Plan,
        allows_columns: bool,
    ) -> Layout {
        let mut layout = Layout { frames: SecondaryMap::new(), slots: SecondaryMap::new() };
        let mut members: SecondaryMap<Scope, Vec<Value>> = SecondaryMap::new();
        plan.taped.iter().for_each(|&value| members[flow.scope(value)].push(value));
        for scope in flow.scopes.keys().rev() {
            let mut values = std::mem::take(&mut members[scope]);
            let is_counted = path.last_count(scope).is_some();
            if (is_counted && !values.is_empty()) || values.len() > MOST_IN_REGISTERS {
                let (offsets, size) = pack(function, &mut values);
                let by_column = allows_columns
                    && is_counted
                    && values.len() <= MOST_COLUMNS
                    && is_flat(function, flow, scope);
                let row_size = if by_column {
                    size
                } else {
                    size.next_multiple_of(slot_size(&function[values[0]].ty).min(8))
                };
                for (class, (value, offset)) in (0..).zip(values.drain(..).zip(offsets)) {
                    layout.slots[value] = Some((scope, Slot::Slice { offset, class }));
                }
                let base = function.add(Op::Runtime(Routine::Push), Type::POINTER, &[]);
                layout.frames[scope].slice = Some(Slice { base, row_size, by_column });
                if is_counted { members[flow.scopes[scope].parent].push(base) } else { values.push(base) }
            }
            let (offsets, size) = pack(function, &mut values);
            for (&value, offset) in values.iter().zip(offsets) {
                let variable = function.add(Op::Variable(function[value].ty.clone()), Type::POINTER, &[]);
                layout.slots[value] = Some((scope, Slot::Record { variable, offset }));
            }
            if scope != Scope::BODY || !function.signature.context.has_both_sweeps() {
                (layout.frames[scope].record_size, layout.frames[scope].recorded) =
                    (size.next_multiple_of(8), values);
            }
        }
        layout
    }

    /// Turns the linearised function into the forward sweep: drops the linear operations, and fills the tape.
    pub fn record(&self, function: &mut Function, flow: &Flow, path: &Path) {
        let builder = &mut Builder::new(function, flow.order[0]);
        flow.order.iter().for_each(|&block| self.record_block(builder, flow, path, block));
        self.record_uncounted_loops(builder, flow, path);
        let returns =
            |&&block: &&Block| matches!(builder.function.blocks[block].terminator, Terminator::Return { .. });
        if let Some(&block) = flow.order.iter().find(returns) {
            builder.block = block;
            self.push_record(builder, Scope::BODY);
        }
    }

    fn record_block(&self, builder: &mut Builder, flow: &Flow, path: &Path, block: Block) {
        let mut insts = builder.reopen(block);
        insts.retain(|&value| !matches!(builder.function[value].op, Op::Linear(_) | Op::Repeats(_)));
        let (mut arrived, computed): (Vec<Value>, Vec<Value>) =
            insts.into_iter().partition(|&value| matches!(builder.function[value].op, Op::Phi(_)));
        arrived.iter().for_each(|&phi| _ = builder.place(phi));

        let scope = flow.scope_of[block];
        if flow.scopes[scope].header == block && path.last_count(scope).is_none() {
            self.reserve(builder, path, scope, None);
        }
        if block == flow.order[0] {
            arrived.extend(builder.function.all_parameters());
        }
        arrived.into_iter().for_each(|value| self.keep(builder, path, value));
        for value in computed {
            builder.location = builder.function[value].source.location;
            builder.place(value);
            self.keep(builder, path, value);
        }
        if let Terminator::Jump(header) = builder.function.blocks[block].terminator
            && let Some(inner) = flow.loop_headed_by(header).filter(|&inner| inner != scope)
            && let Some(last) = path.last_count(inner)
        {
            self.reserve(builder, path, inner, Some(last));
        }
    }

    /// Pushes a record wherever an iteration ends, and the count wherever the loop does.
    fn record_uncounted_loops(&self, builder: &mut Builder, flow: &Flow, path: &Path) {
        let uncounted = flow.loops().filter(|&scope| path.last_count(scope).is_none());
        let loops: Vec<_> = uncounted
            .filter_map(|scope| {
                Some((scope, path.loops[scope]?.counter, flow.exits(builder.function, scope)))
            })
            .collect();
        // Inner loops come first, and an edge is split once more for each loop that it leaves.
        let mut latest = FxHashMap::default();
        for (scope, counter, exits) in loops.into_iter().rev() {
            let data = &flow.scopes[scope];
            for (from, to) in exits.into_iter().chain([(data.latch, data.header)]) {
                let middle = latest.entry((from, to)).or_insert(from);
                builder.block = builder.function.split_edge(*middle, to);
                *middle = builder.block;
                self.push_record(builder, scope);
                if to != data.header {
                    let size = builder.word(Type::WORD.size());
                    let address = builder.on_tape(Routine::Push, size, Kept::Count(scope));
                    store(builder, counter, address, None);
                }
            }
        }
    }

    fn reserve(&self, builder: &mut Builder, path: &Path, scope: Scope, last: Option<Value>) {
        if let Some(slice) = self.frames[scope].slice {
            let size = slice.size(builder, last);
            let mark = builder.mark_for(Kept::Slice(scope));
            builder.function[slice.base].args.extend([size, mark]);
            builder.place(slice.base);
            self.keep(builder, path, slice.base);
        }
    }

    fn keep(&self, builder: &mut Builder, path: &Path, value: Value) {
        match self.slots[value] {
            Some((_, Slot::Record { variable, .. })) => builder.set(variable, value),
            Some((scope, Slot::Slice { offset, class })) => {
                let slice = self.frames[scope].slice.expect("the slot is in a slice");
                let row = path.loops[scope].and_then(|counting| Some((counting.counter, counting.last?)));
                let address = slice.address(builder, slice.base, offset, &builder.ty(value), row);
                store(builder, value, address, Some(class));
            }
            None => {}
        }
    }

    fn push_record(&self, builder: &mut Builder, scope: Scope) {
        let frame = &self.frames[scope];
        if frame.record_size == 0 {
            return;
        }
        let size = builder.word(frame.record_size);
        let record = builder.on_tape(Routine::Push, size, Kept::Record(scope));
        for &value in &frame.recorded {
            if let Some((_, Slot::Record { variable, offset })) = self.slots[value] {
                let (value, address) = (builder.get(variable), builder.offset(record, offset as i64));
                store(builder, value, address, None);
            }
        }
    }
}
