//! Loop versioning on tags: lets an innermost loop over tagged floats run on direct shadows.
//!
//! Work space that was allocated before the request has no shadow, so it is tagged, and each access would look up its
//! tags. Instead, the runtime *lends* a direct shadow to each range that the loop steps through. A clone of the loop
//! loads and stores tangents there, and so can use vectors. A loan lasts until something else touches its tags, so
//! the next loop over the same floats usually gets it for free. `tags/lending.c` has the rest.
//!
//! The loop must do nothing with tags but load and store floats and doubles, in every iteration, without gaps between
//! them, and through pointers whose origins do not change. Any other loop keeps its tags. So does a short one when the
//! program runs, and one for which the runtime finds other bytes than such floats.

use super::simple_loop::{Blocks, Budget, SimpleLoop};
use super::versioning::{Version, version_loop};
use crate::flow::affine::{Affine, Forms, at_start, extent};
use crate::flow::repeats;
use crate::ir::{
    Block, Builder, Cast, FloatKind, Function, Hint, Inst, IntegerOp, Linear, MemoryEffects, Op, Predicate,
    Routine, Tagging, Terminator, Type, Value,
};
use crate::opt::edit::remove_instructions;
use rustc_hash::{FxHashMap, FxHashSet};

/// In iterations. The accesses of one stream are fewer than this apart, so they leave no gap in a loop that has a loan.
const SHORTEST_LOOP: i64 = 8;
const KINDS: [FloatKind; 2] = [FloatKind::Single, FloatKind::Double];

/// A call of a routine that takes a place.
struct Access {
    call: Value,
    kind: FloatKind,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It finds the cell that this instruction loads a tangent from.
    Cell(Value),
    /// It loads tags that are only stored again.
    Moved,
    Store(Stored),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stored {
    Constant,
    Tangent(Value),
    /// What this call has loaded.
    Moved(Value),
}

/// Accesses that are a constant distance apart.
struct Stream {
    /// The address of the first member.
    form: Affine,
    /// Each with its distance from the first, in bytes.
    members: Vec<(Access, i64)>,
}

/// The place of a stream's first member in the loop's first iteration.
struct Start {
    address: Value,
    origin: Value,
}

/// What a loop does with tags.
#[derive(Default)]
struct Census {
    accesses: Vec<Access>,
    /// The instructions that only serve those accesses, and have no use without tags.
    obsolete: FxHashSet<Value>,
    /// The tests of origins, which can run before the loop.
    expectations: Vec<Value>,
}

fn tagging(inst: &Inst) -> Option<Tagging> {
    match inst.op {
        Op::Runtime(Routine::Tags(tagging)) => Some(tagging),
        _ => None,
    }
}

pub fn rewrite(function: &mut Function, at: &SimpleLoop, budget: &mut Budget) -> Blocks {
    if at.flow.has_inner_loops(at.scope) || !at.insts.iter().any(|&value| tagging(&function[value]).is_some())
    {
        return Blocks::Kept;
    }
    let Some(last) = repeats(function, at.flow, at.scope) else { return Blocks::Kept };
    let Some(mut census) = Census::take(function, at) else { return Blocks::Kept };
    let Some(streams) = find_streams(function, at, std::mem::take(&mut census.accesses)) else {
        return Blocks::Kept;
    };
    let is_short = function.signed_constant(last).is_some_and(|last| last < SHORTEST_LOOP);
    if is_short || !budget.pay_for_clone(at) {
        return Blocks::Kept;
    }

    let builder = &mut Builder::new(function, at.ends.preheader);
    let too_few = builder.word(SHORTEST_LOOP as u64 - 1);
    let is_long = builder.compare(Predicate::Less, too_few, last);
    builder.location = builder.function[at.insts[0]].source.location;
    for &expectation in &census.expectations {
        at_start(builder, at.flow, at.scope, expectation);
    }
    let starts: Vec<Start> = streams.iter().map(|stream| stream.emit_start(builder, at)).collect();
    let (version, fallback) = version_loop(function, at, is_long, last);
    let lending = function.split_edge(at.ends.preheader, version.ends.preheader);
    let builder = &mut Builder::new(function, lending);
    builder.location = builder.function[at.insts[0]].source.location;
    let (shadows, has_all) = emit_loans(builder, at, &streams, &starts, last);
    builder.finish(Terminator::Branch(has_all, version.ends.preheader, fallback.ends.preheader));

    builder.block = version.ends.preheader;
    let mut addresses = FxHashMap::default();
    for ((stream, start), shadow) in streams.iter().zip(&starts).zip(shadows) {
        let stores = || stream.members.iter().filter(|(access, _)| matches!(access.role, Role::Store(_)));
        if stores().next().is_some() {
            let distances = stores().map(|&(_, distance)| distance);
            let range = stream.emit_range(builder, at, start.address, distances, last);
            builder.call_routine(Routine::Tags(Tagging::WriteLoan), &range);
        }
        let pointer = version.ends.add_pointer(builder.function, shadow, stream.form.stride(at.scope));
        for (access, distance) in &stream.members {
            addresses.insert(version.clone.value(access.call), (access, pointer, *distance));
        }
    }
    let blocks: Vec<Block> = at.blocks().iter().map(|&block| version.clone.block(block)).collect();
    use_shadows(function, &blocks, &version, &addresses);
    let obsolete: FxHashSet<Value> =
        census.obsolete.iter().map(|&value| version.clone.value(value)).collect();
    remove_instructions(function, &blocks, |value, _| obsolete.contains(&value));
    Blocks::Restructured
}

impl Census {
    /// Absent if the loop does anything else with tags.
    fn take(function: &Function, at: &SimpleLoop) -> Option<Census> {
        let mut census = Census::default();
        for &value in &at.insts {
            let inst = &function[value];
            match (&inst.op, tagging(inst)) {
                (Op::Linear(Linear::Load { .. }), _) => census.add_tangent_load(function, at, value)?,
                (_, Some(Tagging::Store)) => census.add_store(function, at, value)?,
                (_, Some(Tagging::Expect)) if is_invariant(function, at, inst.args[0]) => {
                    census.expectations.push(value);
                    census.obsolete.insert(value);
                }
                _ => {}
            }
        }
        let is_known = |value: &Value| {
            census.obsolete.contains(value) || census.accesses.iter().any(|access| access.call == *value)
        };
        let is_harmless = |value: &Value| match function[*value].op {
            Op::Runtime(Routine::FailIf | Routine::GlobalShadow) => true,
            Op::Call(_) | Op::Runtime(_) | Op::Linear(Linear::Cell | Linear::Retrace | Linear::Host(_)) => {
                false
            }
            _ => true,
        };
        // Only the address of a cell may be used further, since it becomes zero.
        let is_gone = |value: &Value| is_known(value) && tagging(&function[*value]) != Some(Tagging::CellAt);
        let is_self_contained = at
            .insts
            .iter()
            .filter(|value| !is_known(value))
            .all(|value| is_harmless(value) && !function[*value].args.iter().any(is_gone));
        let is_usable = is_self_contained && !at.outputs.iter().any(is_known) && !census.accesses.is_empty();
        is_usable.then_some(census)
    }

    fn add_tangent_load(&mut self, function: &Function, at: &SimpleLoop, load: Value) -> Option<()> {
        let mut call = function[load].args[0];
        while let Op::Cast(Cast::Bits) | Op::Integer(IntegerOp::And) = function[call].op {
            call = function[call].args[0];
        }
        if tagging(&function[call]) == Some(Tagging::CellAt) {
            let kind = function[load].ty.float_kind().filter(|_| at.flow.scope(call) == at.scope)?;
            self.accesses.push(Access { call, kind, role: Role::Cell(load) });
        }
        Some(())
    }

    fn add_store(&mut self, function: &Function, at: &SimpleLoop, call: Value) -> Option<()> {
        let number = |value: Value| function.int_constant(value).map(|number| number as u64);
        let [.., size, low, high, hint] = function[call].args[..] else { return None };
        let is_stored =
            |kind: &FloatKind| [size, hint].map(number) == [kind.size(), Hint::Float(*kind).word()].map(Some);
        let kind = KINDS.into_iter().find(is_stored)?;
        if [low, high].map(number) == [Some(0); 2] {
            self.accesses.push(Access { call, kind, role: Role::Store(Stored::Constant) });
            return Some(());
        }
        // Both halves must come from one cell or one load, in their order.
        let source = *function[low].args.first()?;
        let is_half = |tag: Value, index: u32| {
            let inst = &function[tag];
            let is_in_place = match tagging(inst) {
                Some(Tagging::OfCell) => {
                    [inst.args[1], inst.args[2]].map(number) == [kind as u64, 4 * u64::from(index)].map(Some)
                }
                _ => inst.op == Op::Extract(vec![index]),
            };
            is_in_place && inst.args[0] == source
        };
        if !is_half(low, 0)
            || !is_half(high, u32::from(kind == FloatKind::Double))
            || at.flow.scope(source) != at.scope
        {
            return None;
        }
        self.obsolete.extend([low, high]);
        let stored = match function[source].op {
            Op::Runtime(Routine::Scratch) => {
                let mark = function[source].args[1];
                let find = |is_wanted: &dyn Fn(&Inst) -> bool| {
                    at.insts.iter().copied().find(|&it| is_wanted(&function[it]))
                };
                let cell = find(&|inst| inst.op == Op::Linear(Linear::Cell) && inst.args[2] == mark)?;
                let clearing = find(&|inst| matches!(inst.op, Op::Store(_)) && inst.args[1] == source)?;
                self.obsolete.extend([source, cell, clearing]);
                Stored::Tangent(function[cell].args[0])
            }
            Op::Runtime(Routine::Tags(Tagging::Load))
                if number(function[source].args[3]) == Some(kind.size()) =>
            {
                if self.accesses.iter().all(|access| access.call != source) {
                    self.accesses.push(Access { call: source, kind, role: Role::Moved });
                }
                Stored::Moved(source)
            }
            _ => return None,
        };
        self.accesses.push(Access { call, kind, role: Role::Store(stored) });
        Some(())
    }
}

/// Whether the value is the same in each iteration, so that [`at_start`] can compute it.
fn is_invariant(function: &Function, at: &SimpleLoop, value: Value) -> bool {
    let inst = &function[value];
    match inst.op {
        _ if at.flow.scope(value) != at.scope => true,
        Op::Phi(_) => at.flow.block_of(value) == at.ends.header && inst.incoming_from(at.ends.latch) == value,
        Op::Identity | Op::Integer(IntegerOp::And | IntegerOp::Or) => {
            inst.args.iter().all(|&arg| is_invariant(function, at, arg))
        }
        _ => false,
    }
}

/// Whether two invariant values are computed in the same way.
fn are_equal(function: &Function, one: Value, other: Value) -> bool {
    let [first, second] = [&function[one], &function[other]];
    let is_comparable = matches!(first.op, Op::Constant(_) | Op::Integer(IntegerOp::And | IntegerOp::Or));
    one == other
        || (is_comparable
            && first.op == second.op
            && first.args.iter().zip(&second.args).all(|(&left, &right)| are_equal(function, left, right)))
}

fn find_streams(function: &Function, at: &SimpleLoop, accesses: Vec<Access>) -> Option<Vec<Stream>> {
    let mut streams: Vec<Stream> = Vec::new();
    for access in accesses {
        let [_, address, origin, ..] = function[access.call].args[..] else { return None };
        let form = Forms { function, flow: at.flow }.stepping(address, at.scope)?;
        if !is_invariant(function, at, origin)
            || !at.flow.always_leads(function, at.ends.header, at.flow.block_of(access.call))
        {
            return None;
        }
        let distance_from = |stream: &Stream| {
            let (first, _) = &stream.members[0];
            let distance = form.clone().plus(-1, &stream.form).as_number()?;
            let is_near = 2 * distance.abs() <= SHORTEST_LOOP * form.stride(at.scope).abs()
                && distance % access.kind.size() as i64 == 0;
            (is_near
                && first.kind == access.kind
                && are_equal(function, function[first.call].args[2], origin))
            .then_some(distance)
        };
        match streams.iter_mut().find_map(|stream| Some((distance_from(stream)?, stream))) {
            Some((distance, stream)) => stream.members.push((access, distance)),
            None => streams.push(Stream { form, members: vec![(access, 0)] }),
        }
    }
    streams.iter().all(|stream| stream.has_no_gaps(at)).then_some(streams)
}

impl Stream {
    /// Whether each float of a record that it steps over is a member's.
    fn has_no_gaps(&self, at: &SimpleLoop) -> bool {
        let (period, size) = (self.form.stride(at.scope).abs(), self.members[0].0.kind.size() as i64);
        let is_accessed =
            |field: i64| self.members.iter().any(|(_, distance)| distance.rem_euclid(period) == field);
        period % size == 0 && (0..period).step_by(size as usize).all(is_accessed)
    }

    fn emit_start(&self, builder: &mut Builder, at: &SimpleLoop) -> Start {
        let operands = builder.function[self.members[0].0.call].args.clone();
        let [address, origin] = [1, 2].map(|index| at_start(builder, at.flow, at.scope, operands[index]));
        Start { address, origin }
    }

    /// Emits the first address and the end of all that the members at these distances touch.
    fn emit_range(
        &self,
        builder: &mut Builder,
        at: &SimpleLoop,
        first: Value,
        distances: impl Iterator<Item = i64>,
        last: Value,
    ) -> [Value; 2] {
        let (least, most) =
            distances.fold((i64::MAX, i64::MIN), |(least, most), it| (least.min(it), most.max(it)));
        let start = builder.offset(first, least);
        let size = (most - least) as u64 + self.members[0].0.kind.size();
        extent(builder, start, self.form.stride(at.scope), size, last)
    }
}

/// Returns the shadow of each stream's first access, and whether all exist. All loans are made before any is looked
/// up, because one replaces those that it overlaps.
fn emit_loans(
    builder: &mut Builder,
    at: &SimpleLoop,
    streams: &[Stream],
    starts: &[Start],
    last: Value,
) -> (Vec<Value>, Value) {
    builder.call_routine(Routine::Tags(Tagging::BeginLoans), &[]);
    let mut requests = Vec::new();
    for (stream, first) in streams.iter().zip(starts) {
        let distances = stream.members.iter().map(|&(_, distance)| distance);
        let [start, end] = stream.emit_range(builder, at, first.address, distances, last);
        let operands = [start, end, first.origin, builder.word(stream.members[0].0.kind as u64)];
        builder.call_routine(Routine::Tags(Tagging::Lend), &operands);
        requests.push(operands);
    }
    builder.emit(Op::Linear(Linear::Retrace), Type::Void, &[]);

    let (mut shadows, mut has_all) = (Vec::new(), builder.int(1, Type::BOOL));
    for (first, operands) in starts.iter().zip(requests) {
        let shadow = builder.call_routine(Routine::Tags(Tagging::Loan), &operands);
        let is_missing = builder.is_zero(shadow);
        let exists = builder.not(is_missing);
        has_all = builder.integer(IntegerOp::And, has_all, exists);
        let [first, start] = [first.address, operands[0]].map(|it| builder.bits(it, Type::WORD));
        let distance = builder.integer(IntegerOp::Sub, first, start);
        shadows.push(builder.index(shadow, distance, 1));
    }
    (shadows, has_all)
}

/// Puts loads and stores of tangents in the place of the calls in a version's blocks. `addresses` has the shadow for each
/// call, as a pointer and a distance.
fn use_shadows(
    function: &mut Function,
    blocks: &[Block],
    version: &Version,
    addresses: &FxHashMap<Value, (&Access, Value, i64)>,
) {
    let mut moved = FxHashMap::default();
    for &block in blocks {
        let builder = &mut Builder::new(function, block);
        for value in builder.reopen(block) {
            let Some(&(access, pointer, distance)) = addresses.get(&value) else {
                builder.place(value);
                continue;
            };
            builder.location = builder.function[value].source.location;
            let (address, ty, align) =
                (builder.offset(pointer, distance), Type::Float(access.kind), access.kind.size() as u32);
            match access.role {
                Role::Cell(load) => {
                    builder.function[version.clone.value(load)].args[0] = address;
                    builder.stand_in_for(value);
                }
                Role::Moved => {
                    let load = builder.emit(Op::Linear(Linear::Load { align }), ty, &[address]);
                    moved.insert(access.call, builder.touching(load, MemoryEffects::SHADOW));
                }
                Role::Store(stored) => {
                    let tangent = match stored {
                        Stored::Constant => builder.zero(ty),
                        Stored::Tangent(tangent) => version.clone.value(tangent),
                        Stored::Moved(call) => moved[&call],
                    };
                    let store =
                        builder.emit(Op::Linear(Linear::Store { align }), Type::Void, &[tangent, address]);
                    builder.touching(store, MemoryEffects::SHADOW);
                }
            }
        }
    }
}
