//! The layout of the tape: where each taped value is kept.
//!
//! The tape is a stack. Each scope, which is a loop or the body of a function, has a [`Frame`] with a [`Slot`]
//! for each of its taped values:
//!
//! - A counted loop reserves one *slice* before it starts, with a row for each iteration.
//! - Any other loop, and a callee, keeps its values in variables, and pushes them as a *record* when an iteration
//!   or the call ends. When such a loop ends, it also pushes its count.
//! - The body of a function with both sweeps keeps its values in variables, and pushes nothing.
//!
//! An inner loop that runs equally long in each iteration of a counted loop has one slice for the whole [`Nest`]. Its
//! columns are then long streams, which the processor's prefetcher follows.
//!
//! A slice's address is itself a taped value: of the scope around a counted loop. A scope without a count that has
//! too many values to hold in registers puts them in a slice of one row, and only records that slice's address.
//!
//! Blocks that cannot both run in one iteration share their part of a row, so a row is as long as the longest path needs.
//!
//! The invariant is that the reverse sweep pops each [`Reservation`] in exactly the opposite order of the pushes.
//! So a record or a count is always on top of the stack when the reverse sweep needs it.

mod forward_sweep;

use super::path::Path;
use crate::analysis::footprints::Footprints;
use crate::flow::{Flow, Scope, ScopeData};
use crate::ir::{
    Block, Builder, Context, Function, IntegerOp, MemoryEffects, Op, Routine, Space, Type, Value,
};
use crate::request::Request;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::cell::LazyCell;
use std::collections::BTreeSet;

pub use forward_sweep::emit_forward_sweep;

const MOST_IN_REGISTERS: usize = 48;
/// Each column takes a register for its address, and a stream of the prefetcher.
const MOST_COLUMNS: usize = 12;

#[derive(Default)]
pub struct TapeLayout {
    pub frames: SecondaryMap<Scope, Frame>,
    /// Each slot, with the scope whose frame holds it.
    pub slots: SecondaryMap<Value, Option<(Scope, Slot)>>,
    /// The blocks in which the forward sweep will compute the layout's own values.
    homes: FxHashMap<Value, Block>,
}

#[derive(Clone, Default)]
pub struct Frame {
    pub slice: Option<Slice>,
    /// Zero if the scope pushes no record.
    pub record_size: u64,
    recorded: Vec<Value>,
    /// The inner loops whose slices are reserved before this loop, after its own.
    pub nests: Vec<Nest>,
}

#[derive(Clone)]
pub struct Nest {
    pub inner: Scope,
    /// The conditions under which the inner loop runs, each with its value.
    conditions: Vec<(Value, bool)>,
}

#[derive(Clone, Copy)]
pub enum Slot {
    /// In a variable, and then at this offset of the scope's record, if the scope pushes one.
    Record { variable: Value, offset: u64 },
    /// At this offset of a row. Slots with different alias classes never overlap.
    Slice { offset: u64, class: u32 },
}

#[derive(Clone, Copy)]
pub struct Slice {
    /// The push that reserves it.
    pub base: Value,
    row_size: u64,
    /// Each slot's values lie side by side, so that the loop can use vectors. Otherwise each row's do.
    by_column: bool,
    /// If it serves a nest: its number of rows, which is taped as its address is.
    pub rows: Option<Value>,
}

/// One iteration of a counted loop, and that loop's last.
#[derive(Clone, Copy)]
pub struct Row {
    pub index: Value,
    pub last: Value,
    /// In a nest: the outer loop's iteration, and the slice's number of rows.
    pub within: Option<[Value; 2]>,
}

/// What a push and its pop are for. Both are marked with its hash, by which an outer derivative pairs them.
#[derive(Clone, Copy, Hash)]
pub enum Reservation {
    Slice(Scope),
    Record(Scope),
    Count(Scope),
}

impl TapeLayout {
    /// Adds the slots' variables and the slices' pushes to the function, but places nothing in a block.
    pub fn new(
        function: &mut Function,
        flow: &Flow,
        path: &Path,
        taped: &[Value],
        request: &Request,
    ) -> Self {
        let mut nests =
            if request.can_tape_whole_nests() { find_nests(function, flow, path, taped) } else { Vec::new() };
        let mut layout = TapeLayout::default();
        let mut members: SecondaryMap<Scope, Vec<Value>> = SecondaryMap::new();
        for &value in taped {
            members[flow.scope(value)].push(value);
        }
        // Inner scopes come first, because they add the addresses of their slices to the scopes around them.
        for scope in flow.scopes.keys().rev() {
            let values = std::mem::take(&mut members[scope]);
            if values.is_empty() {
                continue;
            }
            let is_pushed = scope != Scope::BODY || !function.signature.context.has_both_sweeps();
            if path.last_count(scope).is_some() {
                let by_column = request.can_tape_in_columns()
                    && values.len() <= MOST_COLUMNS
                    && may_vectorise(function, flow, scope);
                let base = layout.add_slice(function, flow, scope, values, by_column);
                let mut reserved_before = scope;
                let mut parts = vec![base];
                if let Some(nest) = nests.pop_if(|nest| nest.inner == scope).filter(|_| by_column) {
                    let rows = function.add(Op::Identity, Type::WORD, &[]);
                    layout.frames[scope].slice.as_mut().expect("it has just been added").rows = Some(rows);
                    reserved_before = flow.scopes[scope].parent;
                    layout.frames[reserved_before].nests.push(nest);
                    parts.push(rows);
                }
                let ScopeData { preheader, parent, .. } = flow.scopes[reserved_before];
                layout.homes.extend(parts.iter().map(|&part| (part, preheader)));
                members[parent].extend(parts);
            } else if values.len() > MOST_IN_REGISTERS {
                let base = layout.add_slice(function, flow, scope, values, false);
                layout.add_record(function, scope, vec![base], is_pushed);
            } else {
                layout.add_record(function, scope, values, is_pushed);
            }
        }
        layout
    }

    /// Returns the slice's address.
    fn add_slice(
        &mut self,
        function: &mut Function,
        flow: &Flow,
        scope: Scope,
        mut values: Vec<Value>,
        by_column: bool,
    ) -> Value {
        let (offsets, mut row_size) = pack(function, &mut values);
        for ((class, &value), offset) in (0..).zip(&values).zip(offsets) {
            self.slots[value] = Some((scope, Slot::Slice { offset, class }));
        }
        if !by_column {
            row_size = row_size.next_multiple_of(slot_align(&function[values[0]].ty));
            let (shared, size) = self.pack_by_paths(function, flow, scope, &values);
            if size < row_size {
                row_size = size;
                for (value, offset) in shared {
                    self.slots[value] = Some((scope, Slot::Slice { offset, class: 0 }));
                }
            }
        }
        let base = function.add(Op::Runtime(Routine::Push), Type::POINTER, &[]);
        self.frames[scope].slice = Some(Slice { base, row_size, by_column, rows: None });
        base
    }

    /// Puts the values of each block after those of all blocks that may run before it. Returns the offsets, and the size
    /// of the row.
    fn pack_by_paths(
        &self,
        function: &Function,
        flow: &Flow,
        scope: Scope,
        values: &[Value],
    ) -> (Vec<(Value, u64)>, u64) {
        let mut by_block: FxHashMap<Block, Vec<Value>> = FxHashMap::default();
        for &value in values {
            let block = self.homes.get(&value).copied().unwrap_or(flow.block_of(value));
            by_block.entry(block).or_default().push(value);
        }
        let (mut offsets, mut ends) = (Vec::new(), FxHashMap::default());
        for block in flow.blocks_in(scope) {
            let start = flow.predecessors[*block]
                .iter()
                .filter_map(|before| ends.get(before))
                .max()
                .map_or(0, |&end| end);
            let mut own = by_block.remove(block).unwrap_or_default();
            let (within, size) = pack(function, &mut own);
            offsets.extend(own.into_iter().zip(within).map(|(value, offset)| (value, start + offset)));
            ends.insert(block, start + size.next_multiple_of(8));
        }
        (offsets, ends.into_values().max().unwrap_or(0))
    }

    fn add_record(&mut self, function: &mut Function, scope: Scope, mut values: Vec<Value>, is_pushed: bool) {
        let (offsets, size) = pack(function, &mut values);
        for (&value, offset) in values.iter().zip(offsets) {
            let variable = function.add(Op::Variable(function[value].ty.clone()), Type::POINTER, &[]);
            self.slots[value] = Some((scope, Slot::Record { variable, offset }));
        }
        if is_pushed {
            self.frames[scope].record_size = size.next_multiple_of(8);
            self.frames[scope].recorded = values;
        }
    }
}

fn slot_size(ty: &Type) -> u64 {
    if ty.stride() < 8 { ty.stride().next_power_of_two() } else { ty.stride().next_multiple_of(8) }
}

fn slot_align(ty: &Type) -> u64 {
    slot_size(ty).min(8)
}

/// Sorts the values widest first, so that none needs padding. Returns their offsets and their total size.
fn pack(function: &Function, values: &mut [Value]) -> (Vec<u64>, u64) {
    values.sort_by_key(|&value| std::cmp::Reverse(slot_size(&function[value].ty)));
    let mut offsets = Vec::new();
    let mut size = 0;
    for &value in values.iter() {
        offsets.push(size);
        size += slot_size(&function[value].ty);
    }
    (offsets, size)
}

/// Of the innermost loops with taped values, in order. The root's outermost loops are left out, since one of them may hold
/// the whole tape, and a chunk of that size would not be kept for the next request.
fn find_nests(function: &Function, flow: &Flow, path: &Path, taped: &[Value]) -> Vec<Nest> {
    let footprints = LazyCell::new(|| Footprints::new(function, flow));
    let nest = |inner: Scope| {
        let ScopeData { preheader, parent: outer, .. } = flow.scopes[inner];
        let is_outermost =
            function.signature.context == Context::Owned && flow.scopes[outer].parent == Scope::BODY;
        let (last, _) = path.last_count(inner).zip(path.last_count(outer))?;
        if is_outermost || flow.has_inner_loops(inner) || flow.encloses(outer, flow.scope(last)) {
            return None;
        }
        // The first version of a loop nearly always runs. If the other does, it has the same trip count.
        let mut conditions = footprints.guards_within(preheader, outer)?;
        conditions.retain(|&(condition, holds)| !holds || function[condition].source.origin.is_some());
        let is_fixed = conditions.iter().all(|&(condition, _)| !flow.encloses(outer, flow.scope(condition)));
        is_fixed.then_some(Nest { inner, conditions })
    };
    let scopes: BTreeSet<Scope> = taped.iter().map(|&value| flow.scope(value)).collect();
    scopes.into_iter().filter_map(nest).collect()
}

fn may_vectorise(function: &Function, flow: &Flow, scope: Scope) -> bool {
    !flow.has_inner_loops(scope)
        && !flow.instructions_in(function, scope).any(|value| matches!(function[value].op, Op::Call(_)))
}

impl Slice {
    /// Emits its size in bytes. `last` is the last value of its loop's counter, and is absent if it has one row.
    pub fn size(&self, builder: &mut Builder, last: Option<Value>) -> Value {
        let rows = match last {
            Some(last) => builder.integer_by(IntegerOp::Add, last, 1),
            None => builder.word(1),
        };
        self.size_of_rows(builder, rows)
    }

    pub fn size_of_rows(&self, builder: &mut Builder, rows: Value) -> Value {
        let bytes = builder.integer_by(IntegerOp::Mul, rows, self.row_size);
        builder.tape_size(bytes, 0)
    }

    /// Emits the address of the slot at `offset`. `row` is absent if the slice has only one.
    pub fn address(
        &self,
        builder: &mut Builder,
        base: Value,
        offset: u64,
        ty: &Type,
        row: Option<Row>,
    ) -> Value {
        let Some(Row { mut index, last, within }) = row else { return builder.offset(base, offset as i64) };
        if self.by_column {
            let mut rows = builder.integer_by(IntegerOp::Add, last, 1);
            if let Some([outer_index, all_rows]) = within {
                let earlier = builder.integer(IntegerOp::Mul, outer_index, rows);
                (index, rows) = (builder.integer(IntegerOp::Add, earlier, index), all_rows);
            }
            let column = builder.index(base, rows, offset as i64);
            builder.index(column, index, slot_size(ty) as i64)
        } else {
            let row = builder.index(base, index, self.row_size as i64);
            builder.offset(row, offset as i64)
        }
    }
}

/// Truth values are taped as bytes, which vectors can load and store.
fn stored_type(ty: &Type) -> Type {
    if *ty == Type::BOOL { Type::BYTE } else { ty.clone() }
}

fn store(builder: &mut Builder, value: Value, address: Value, class: Option<u32>) {
    let ty = builder.ty(value);
    let stored = builder.bits(value, stored_type(&ty));
    let store = builder.store(stored, address, slot_align(&ty) as u32, None);
    builder.touching(store, MemoryEffects { space: Space::Tape, class, ..MemoryEffects::default() });
}

pub fn load(builder: &mut Builder, address: Value, ty: Type, class: Option<u32>) -> Value {
    let load = builder.load(address, stored_type(&ty), slot_align(&ty) as u32);
    builder.touching(load, MemoryEffects { space: Space::Tape, class, ..MemoryEffects::default() });
    builder.bits(load, ty)
}
