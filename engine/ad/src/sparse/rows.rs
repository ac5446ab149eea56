//! Turns a store into a sink into one call of the sink's callback for each term, with that term's column.
//!
//! A sink that acts as memory must also be told when a store overwrites it. A store is taken to overwrite unless it only
//! adds to what was just loaded from the same offset. Any other use of such a sink's contents is an obstacle.

use super::columns::ColumnLoop;
use super::emit::{add_variable, is_nonzero, read, resize_signed, write};
use super::units::Entry;
use super::{Obstacle, Reason};
use crate::ir::{
    Block, Builder, Cast, FloatKind, Function, IntegerOp, Op, Operands, Routine, Signature, Terminator, Type,
    Value,
};
use crate::rules::Math;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::RangeInclusive;

/// The lengths of the rows that get a second copy of their code, for when all their entries are present.
const FULL_ROWS: RangeInclusive<usize> = 3..=16;

/// The terms of one tangent.
#[derive(Default)]
pub struct Row {
    pub entries: Vec<Entry>,
    pub lists: Vec<List>,
}

/// Terms that are listed at run time, as `Routine::AddTerm` has them.
#[derive(Clone, Copy)]
pub struct List {
    pub pool: Value,
    pub start: Value,
    /// A double that multiplies them all.
    pub scale: Value,
}

/// The stores that overwrite a sink which acts as memory.
pub fn overwriting_stores(columns: &ColumnLoop) -> Result<FxHashSet<Value>, Obstacle> {
    let is_store = |&call: &Value| {
        columns.access(call).is_some_and(|access| access.stored.is_some() && access.view.acts_as_memory())
    };
    let mut stores: FxHashSet<Value> = columns.instructions().filter(is_store).collect();
    for loaded in columns.instructions() {
        if let Some((_, load)) = columns.load_behind(loaded)
            && load.view.acts_as_memory()
            && !columns.users.of(loaded).is_empty()
        {
            let store = store_that_adds(columns, loaded, load.offset);
            stores.remove(&store.ok_or(Reason::OutputRead.at(&columns.function[loaded]))?);
        }
    }
    Ok(stores)
}

/// The next store to the same offset within the block, if the loaded value only goes there, and only through sums.
fn store_that_adds(columns: &ColumnLoop, loaded: Value, offset: Value) -> Option<Value> {
    let function = columns.function;
    let mut sum = loaded;
    let last_user = loop {
        let &[user] = columns.users.of(sum) else { return None };
        match function[user].op {
            Op::Math(Math::fadd) | Op::Relaxed(Math::fadd) => sum = user,
            Op::Math(Math::fsub) if function[user].args[0] == sum => sum = user,
            _ => break user,
        }
    };
    let (base, constant) = split_offset(function, offset);
    let block = &function.blocks[columns.flow.block_of(loaded)];
    for &value in block.insts.iter().skip_while(|&&value| value != loaded) {
        let Some(store) = columns.access(value).filter(|it| it.stored.is_some() && it.view.is_sink()) else {
            continue;
        };
        let (other_base, other_constant) = split_offset(function, store.offset);
        if other_base != base {
            return None;
        }
        if other_constant == constant {
            return (value == last_user).then_some(value);
        }
    }
    None
}

/// An offset as an optional value plus a constant.
fn split_offset(function: &Function, offset: Value) -> (Option<Value>, i64) {
    if let Some(constant) = function.signed_constant(offset) {
        return (None, constant);
    }
    if let (Op::Integer(IntegerOp::Add), &[left, right]) = (&function[offset].op, &function[offset].args[..])
        && let Some(constant) = function.signed_constant(right)
    {
        let (base, more) = split_offset(function, left);
        return (base, constant.wrapping_add(more));
    }
    (Some(offset), 0)
}

/// Makes the function that takes the place of a store. Also returns its arguments, which are values of `root`.
pub fn outline(
    columns: &ColumnLoop,
    root: &Builder,
    store: Value,
    row: &Row,
    overwrites: bool,
) -> (Function, Vec<Value>) {
    let Signature { name, origin, .. } = &columns.function.signature;
    let mut function =
        Function::new(Signature { name: format!("{name}.row"), origin: *origin, ..Signature::default() });
    let mut arguments = Vec::new();
    let mut pass = |value: Value| {
        arguments.push(value);
        function.add_parameter(root.ty(value))
    };
    let inputs = inputs_of(columns, store).into_iter().map(|input| (input, pass(input))).collect();
    let entries: Vec<Entry> = row.entries.iter().map(|entry| entry.map(&mut pass)).collect();
    let pass_list =
        |list: &List| List { pool: pass(list.pool), start: pass(list.start), scale: pass(list.scale) };
    let lists: Vec<List> = row.lists.iter().map(pass_list).collect();

    let block = function.entry;
    let mut builder = Builder::new(&mut function, block);
    builder.location = root.location;
    let mut writer = RowWriter { columns, builder, store, inputs };
    if overwrites {
        writer.forget();
    }
    writer.store_entries(&entries);
    for list in lists {
        writer.store_list(list);
    }
    writer.builder.finish(Terminator::Return { values: Vec::new(), rethrow: None });
    (function, arguments)
}

/// The values, other than the counter and constants, from which a store's offset and the view's operands are computed.
fn inputs_of(columns: &ColumnLoop, store: Value) -> Vec<Value> {
    let function = columns.function;
    let mut pending = function[store].args[1..].to_vec();
    let mut seen = FxHashSet::from_iter([columns.counter]);
    let mut inputs = Vec::new();
    while let Some(value) = pending.pop() {
        if function.is_constant(value) || !seen.insert(value) {
            continue;
        }
        if columns.varying.contains(&value) {
            pending.extend(&function[value].args);
        } else {
            inputs.push(value);
        }
    }
    inputs
}

struct RowWriter<'w> {
    columns: &'w ColumnLoop<'w>,
    builder: Builder<'w>,
    store: Value,
    /// The parameter for each of the store's inputs.
    inputs: FxHashMap<Value, Value>,
}

impl RowWriter<'_> {
    fn column_type(&self) -> Type {
        self.columns.function[self.columns.counter].ty.clone()
    }

    fn value_type(&self) -> Type {
        let function = self.columns.function;
        function[function[self.store].args[0]].ty.clone()
    }

    fn call_sink(&mut self, column: Value, value: Value) {
        let store = &self.columns.function[self.store];
        let mut at_column = self.columns.at_column(column);
        at_column.known.extend(&self.inputs);
        let mut args = Operands::from_slice(&[value]);
        args.extend(store.args[1..].iter().map(|&arg| at_column.copy(&mut self.builder, arg)));
        self.builder.emit(store.op.clone(), Type::Void, &args);
    }

    /// Ends the block with a branch, and returns its two new targets.
    fn branch(&mut self, condition: Value) -> (Block, Block) {
        let (yes, no) = (self.builder.function.add_block(), self.builder.function.add_block());
        self.builder.finish(Terminator::Branch(condition, yes, no));
        (yes, no)
    }

    fn continue_in(&mut self, block: Block) {
        self.builder.finish(Terminator::Jump(block));
        self.builder.block = block;
    }

    /// A store into the column -1 tells a sink that acts as memory to forget what it holds at that offset.
    fn forget(&mut self) {
        let (minus_one, ty) = (self.builder.word(u64::MAX), self.column_type());
        let column = resize_signed(&mut self.builder, minus_one, ty);
        let zero = self.builder.zero(self.value_type());
        self.call_sink(column, zero);
    }

    /// Most rows have all their entries. Those are stored without a branch between them, so that a sink which appends
    /// to an array keeps its length in a register.
    fn store_entries(&mut self, entries: &[Entry]) {
        let done = self.builder.function.add_block();
        if FULL_ROWS.contains(&entries.len()) {
            let is_full = self.are_all_nonzero(entries);
            let (full, partial) = self.branch(is_full);
            self.builder.block = full;
            for entry in entries {
                self.call_sink(entry.column, entry.value);
            }
            self.builder.finish(Terminator::Jump(done));
            self.builder.block = partial;
        }
        for entry in entries {
            let (present, next) = self.branch(entry.is_present);
            self.builder.block = present;
            // The branch is nearly always taken, unlike the sink's own test for zero.
            self.builder.call_routine(Routine::KeepBranch, &[]);
            self.call_sink(entry.column, entry.value);
            self.continue_in(next);
        }
        self.continue_in(done);
    }

    fn are_all_nonzero(&mut self, entries: &[Entry]) -> Value {
        let builder = &mut self.builder;
        let mut all = builder.int(1, Type::BOOL);
        for entry in entries {
            let is_nonzero = is_nonzero(builder, entry.value);
            let counts = builder.zero_unless(Some(entry.is_present), is_nonzero);
            all = builder.integer(IntegerOp::And, all, counts);
        }
        all
    }

    fn store_list(&mut self, List { pool, start, scale }: List) {
        let (column_type, value_type) = (self.column_type(), self.value_type());
        let double = Type::Float(FloatKind::Double);
        let builder = &mut self.builder;
        let [rest, factor, column, value] =
            [Type::WORD, double.clone(), Type::WORD, double].map(|ty| add_variable(builder.function, ty));
        write(builder, factor, scale);
        let first = builder.call_routine(Routine::NextTerm, &[pool, start, factor]);
        write(builder, rest, first);

        let header = builder.function.add_block();
        self.continue_in(header);
        let list = read(&mut self.builder, rest);
        let has_more = is_nonzero(&mut self.builder, list);
        let (body, done) = self.branch(has_more);

        let builder = &mut self.builder;
        builder.block = body;
        let next = builder.call_routine(Routine::ReadTerm, &[pool, list, factor, column, value]);
        write(builder, rest, next);
        let [column, value] = [column, value].map(|variable| read(builder, variable));
        let column = resize_signed(builder, column, column_type);
        let value = builder.cast(Cast::Float, value, value_type);
        self.call_sink(column, value);
        self.builder.finish(Terminator::Jump(header));
        self.builder.block = done;
    }
}
