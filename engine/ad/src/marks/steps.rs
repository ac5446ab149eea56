//! Hands control to the runtime between the steps of a marked loop.
//!
//! What the loop holds in registers is part of its state too. So it passes through a [`Record`] on the tape at the end of
//! each step, where the runtime can save and restore it.

use super::reports::of_derivatives;
use super::{own_blocks, replace};
use crate::analysis::marks::MarkedLoop;
use crate::diagnose::refusal::{Obstacle, Reason};
use crate::flow::Flow;
use crate::ir::abi::{report, traits};
use crate::ir::external::Mark;
use crate::ir::{
    Block, Builder, Cast, Constant, Dominators, FloatKind, Function, Looping, Op, Routine, Site, Terminator,
    Type, Value,
};
use crate::linearise::Analysis;
use crate::opt::interface::OutlinedLoop;
use rustc_hash::FxHashMap;

/// Holds first the primal values, then the tags, and then a steady loop's carried derivatives.
pub struct Record {
    pub start: Value,
    /// One for each carried value, and then for each output.
    slots: Vec<Slot>,
    derivatives: Vec<Slot>,
    /// Where the tags start, where the derivatives do, and where they end.
    bounds: [u64; 3],
    /// In forward mode, the top of the tape before the record.
    position: Option<Value>,
}

struct Slot {
    offset: u64,
    ty: Type,
    is_tag: bool,
}

impl Record {
    pub fn reserve(function: &mut Function, outlined: &OutlinedLoop, analysis: &Analysis) -> Record {
        let primal_count = analysis.program.functions[outlined.function].values.len();
        // Any other word that linearising has added is an address or a size, which the runtime takes for no float's tag.
        let is_tag = |value: Value| {
            !analysis.classes.are_all_direct()
                && function[value].ty == Type::WORD
                && value.as_u32() as usize >= primal_count
        };
        let slot = |value: Value| Slot { offset: 0, ty: function[value].ty.clone(), is_tag: is_tag(value) };
        let mut slots: Vec<Slot> =
            outlined.phis().chain(outlined.outputs.iter().copied()).map(slot).collect();
        let mut derivatives: Vec<Slot> =
            outlined.carried_tangents.iter().map(|carried| slot(carried.next)).collect();
        let (tags, primals): (Vec<_>, Vec<_>) = slots.iter_mut().partition(|slot| slot.is_tag);
        let mut end = 0;
        let bounds = [primals, tags, derivatives.iter_mut().collect()].map(|group| {
            for slot in group {
                slot.offset = end;
                end += slot.ty.stride().next_multiple_of(8);
            }
            end
        });
        let builder = &mut Builder::new(function, outlined.ends.preheader);
        let position = (!analysis.is_reverse()).then(|| builder.call_routine(Routine::Position, &[]));
        let size = builder.word(end.max(8));
        let start = builder.push(size);
        builder.fill_with_zeros(start, size);
        Record { start, slots, derivatives, bounds, position }
    }

    pub fn has_tags(&self) -> bool {
        self.bounds[0] < self.bounds[1]
    }

    /// `values` are those of the first slots.
    pub fn store(&self, builder: &mut Builder, start: Value, values: &[Value]) {
        store_in(builder, start, self.slots.iter().zip(values));
    }

    pub fn store_tags(&self, builder: &mut Builder, start: Value, values: &[Value]) {
        store_in(builder, start, self.slots.iter().zip(values).filter(|(slot, _)| slot.is_tag));
    }

    pub fn store_derivatives(&self, builder: &mut Builder, start: Value, values: &[Value]) {
        store_in(builder, start, self.derivatives.iter().zip(values));
    }

    /// The values of the first so many slots.
    pub fn load(&self, builder: &mut Builder, start: Value, count: usize) -> Vec<Value> {
        let load = |slot: &Slot| {
            let address = builder.offset(start, slot.offset as i64);
            builder.load(address, slot.ty.clone(), 8)
        };
        self.slots[..count].iter().map(load).collect()
    }

    /// In forward mode tags hold tangents, which must not be restored.
    fn report(&self, builder: &mut Builder, is_steady: bool, is_nested: bool) -> Result<(), Obstacle> {
        let mut cover = |offset: u64, size: u64, what: u64| {
            let operands =
                [builder.offset(self.start, offset as i64), builder.word(size), builder.word(what)];
            builder.looping(Looping::Cover, &operands);
        };
        cover(
            0,
            self.bounds[usize::from(self.position.is_none())],
            if is_nested { 0 } else { report::IS_SEALED },
        );
        for slot in self.derivatives.iter().filter(|_| is_steady) {
            cover(
                slot.offset,
                slot.ty.size(),
                of_derivatives(slot.ty.float_kind().expect("a tangent is of floats"))?,
            );
        }
        Ok(())
    }
}

fn store_in<'s>(builder: &mut Builder, start: Value, slots: impl Iterator<Item = (&'s Slot, &'s Value)>) {
    for (slot, &value) in slots {
        let address = builder.offset(start, slot.offset as i64);
        builder.store(value, address, 8, None);
    }
}

/// Turns the marks of the loop's own blocks into calls of the runtime. Returns the number of the exit, if it is steady.
pub fn take_over_marks(
    function: &mut Function,
    marked: &MarkedLoop,
    analysis: &Analysis,
) -> Result<Option<Value>, (Site, Reason)> {
    if analysis.request.is_nested && !analysis.classes.are_all_direct() {
        return Err(marked.refusal(marked.mark, Obstacle::Tags));
    }
    let flow = Flow::new(function);
    let scope = flow.loop_headed_by(marked.header).expect("it is a loop");
    let mut exit = None;
    replace(function, &own_blocks(&flow, scope), |builder, value, mark| {
        let first = builder.function[value].args.first().copied();
        match (mark, first) {
            (Mark::Steady, Some(tolerance)) => {
                let tolerance = builder.cast(Cast::Float, tolerance, Type::Float(FloatKind::Double));
                let bits = builder.bits(tolerance, Type::WORD);
                builder.looping(Looping::Mark, &[bits]);
            }
            (Mark::Checkpoints | Mark::Budget, Some(count)) if value == marked.mark.value => {
                let count = builder.cast(Cast::SignExtend, count, Type::WORD);
                builder.looping(Looping::Mark, &[count]);
            }
            (Mark::Target, _) => {
                let target = builder.looping(Looping::Target, &[]);
                builder.redefine(value, target);
            }
            (Mark::EndStep, Some(number)) => {
                exit = Some(number);
                let goes_on = builder.is_zero(number);
                builder.redefine(value, goes_on);
            }
            _ => _ = builder.place(value),
        }
    });
    Ok(exit)
}

/// Opens the loop, and has the runtime say after each step whether it goes on. Returns the loop's handle, and an empty
/// block that follows it.
pub fn hand_over(
    function: &mut Function,
    outlined: &OutlinedLoop,
    marked: &MarkedLoop,
    record: &Record,
    exit: Option<Value>,
    more_traits: u64,
    analysis: &Analysis,
) -> Result<(Value, Block), (Site, Reason)> {
    let (ends, mark) = (outlined.ends, &analysis.program[marked.mark]);
    let (condition, goes_on_if) = outlined.latch_condition(function);
    let builder = &mut Builder::new(function, ends.preheader);
    builder.location = mark.source.location.or(builder.function.blocks[ends.latch].location);
    let starts: Vec<Value> = outlined.carried.iter().map(|carried| carried.start).collect();
    record.store(builder, record.start, &starts);
    let handle = open(builder, marked, mark.args[1], more_traits, analysis);
    record
        .report(builder, marked.is_steady(), analysis.request.is_nested)
        .map_err(|obstacle| marked.refusal(marked.mark, obstacle))?;
    if record.has_tags() {
        let tags = builder.offset(record.start, record.bounds[0] as i64);
        let count = builder.word((record.bounds[1] - record.bounds[0]) / 8);
        builder.looping(Looping::CarryTags, &[tags, count]);
    }

    builder.block = ends.latch;
    let values: Vec<Value> =
        outlined.carried.iter().map(|it| it.next).chain(outlined.outputs.clone()).collect();
    record.store(builder, record.start, &values);
    if !analysis.is_reverse() {
        for (slot, carried) in record.derivatives.iter().zip(&outlined.carried_tangents) {
            let address = builder.offset(record.start, slot.offset as i64);
            builder.emit(
                Op::Linear(crate::ir::Linear::Store { align: 8 }),
                Type::Void,
                &[carried.next, address],
            );
        }
    }
    let exit = exit.unwrap_or_else(|| {
        let ends = if goes_on_if { builder.not(condition) } else { condition };
        builder.bits(ends, Type::WORD)
    });
    let goes_on = builder.looping(Looping::EndStep, &[exit]);
    let loaded = record.load(builder, record.start, values.len());
    function.blocks[ends.latch].terminator = Terminator::Branch(goes_on, ends.header, outlined.exit);
    ends.remove_trip_count(function);
    for (phi, &next) in outlined.phis().zip(&loaded) {
        let index =
            function[phi].incoming().position(|(from, _)| from == ends.latch).expect("the latch leads there");
        function[phi].args[index] = next;
    }
    let after = function.split_edge(ends.latch, outlined.exit);
    let outputs =
        outlined.outputs.iter().copied().zip(loaded[outlined.carried.len()..].iter().copied()).collect();
    rename_after(function, after, &outputs);
    if let Some(position) = record.position {
        Builder::new(function, after).call_routine(Routine::Rewind, &[position]);
    }
    Ok((handle, after))
}

fn open(
    builder: &mut Builder,
    marked: &MarkedLoop,
    steps: Value,
    more_traits: u64,
    analysis: &Analysis,
) -> Value {
    let conditions = [
        (marked.is_steady(), traits::STEADY),
        (!analysis.is_reverse(), traits::FORWARD),
        (analysis.request.is_nested, traits::NESTED),
        (marked.kind == Mark::Budget, traits::HAS_BUDGET),
        (marked.keeps_blocks, traits::KEEPS_BLOCKS),
    ];
    let traits = builder.word(conditions.iter().filter(|it| it.0).fold(more_traits, |all, it| all | it.1));
    let message = builder.message(match marked.is_steady() {
        true => "cannot differentiate the steady state: ",
        false => "cannot checkpoint the loop: ",
    });
    let folder =
        analysis.request.snapshot_folder.map_or(Constant::Zero, |folder| Constant::Foreign(folder, None));
    let folder = builder.function.constant(folder, Type::POINTER);
    builder.looping(Looping::Open, &[traits, steps, message, folder])
}

/// Replaces the uses that `first` dominates.
fn rename_after(function: &mut Function, first: Block, names: &FxHashMap<Value, Value>) {
    let dominators = Dominators::new(function);
    let rename = |value: &mut Value, block: Block| {
        if let Some(&name) = names.get(value).filter(|_| dominators.dominates(first, block)) {
            *value = name;
        }
    };
    for block in function.reachable_blocks() {
        for user in function.blocks[block].insts.clone() {
            let predecessors = function[user].op.predecessors().cloned();
            for (index, arg) in function[user].args.iter_mut().enumerate() {
                rename(arg, predecessors.as_ref().map_or(block, |all| all[index]));
            }
        }
        function.blocks[block].terminator.operands_mut().for_each(|value| rename(value, block));
    }
}
