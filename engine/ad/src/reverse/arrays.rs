//! Array taping: copies an array to the tape once, where a nest of loops would tape each of its elements many times.
//!
//! A matrix product reads each element once for every row of the other factor. If the matrix may be overwritten
//! later, the planner would have to tape every one of those loads. This pass copies the [`Hull`] of such loads before
//! the nest, and has both sweeps read the copy, which nothing overwrites.
//!
//! The nest is versioned. Its first clone reads the copies, and runs if a test before the nest shows that:
//!
//! - the loads run in every iteration, so that their hull is valid memory;
//! - the hull of each write in the nest, if that may alias them, lies apart;
//! - the copy is much smaller than what would be taped otherwise.
//!
//! A load is left to the planner if it has no hull, or if one of those writes has none.

use super::clobber::Clobbers;
use super::plan::{self, Policy};
use crate::analysis::footprints::{Counters, Footprints, Hull};
use crate::diagnose::remarks::{Remark, Topic};
use crate::flow::{Flow, Scope, repeats};
use crate::ir::{
    Access, Builder, Copied, Function, FunctionId, IntegerOp, MemoryEffects, Op, Predicate, Space, Type,
    Value,
};
use crate::opt::edit::LoopBlocks;
use crate::opt::loops::simple_loop::{Blocks, Budget, SimpleLoop, for_each_loop_of};
use crate::opt::loops::versioning::version_loop;
use std::collections::BTreeMap;

/// How many times smaller than the loads' own tape a copy must be.
const LEAST_GAIN: u64 = 4;
const MOST_WRITES: usize = 16;
/// No slot of a slice that is taped in columns has this alias class.
const CLASS_OF_COPIES: u32 = 15;

/// Some loads that share one copy.
struct Array {
    loads: Vec<Value>,
    hull: Hull,
    /// The conditions under which the loads run, each with its value.
    conditions: Vec<(Value, bool)>,
    /// The writes within the nest that may alias the loads.
    writes: BTreeMap<Value, Hull>,
}

pub fn tape_arrays(
    function: &mut Function,
    id: FunctionId,
    clobbers: &Clobbers,
    policy: Policy,
    budget: &mut Budget,
) -> Vec<Remark> {
    let mut nests = find_arrays(function, id, clobbers, policy);
    let mut remarks = Vec::new();
    if nests.is_empty() {
        return remarks;
    }
    for_each_loop_of(function, |function, at| {
        let Some(arrays) = nests.remove(&at.scope).filter(|_| budget.pay_for_clone(at)) else {
            return Blocks::Kept;
        };
        for &load in arrays.iter().flat_map(|array| &array.loads) {
            let text = "taping the whole array once: the loops read each element many times";
            remarks.push(Remark::new(function[load].source.location, Topic::Taped, text));
        }
        read_copies(function, at, &arrays);
        Blocks::Restructured
    });
    remarks
}

/// The arrays of each nest.
fn find_arrays(
    function: &Function,
    id: FunctionId,
    clobbers: &Clobbers,
    policy: Policy,
) -> BTreeMap<Scope, Vec<Array>> {
    let flow = &Flow::new(function);
    let mut nests: BTreeMap<Scope, Vec<Array>> = BTreeMap::new();
    if flow.loops().all(|scope| flow.scopes[scope].parent == Scope::BODY) {
        return nests;
    }
    let mut loads = plan::draft(function, flow, clobbers.within(id, function, flow), policy).taped;
    loads.retain(|&value| {
        let inst = &function[value];
        matches!(inst.op, Op::Load(Access { ordered: false, .. }))
            && inst.condition().is_none()
            && inst.effects.space == Space::Primal
            && inst.effects.reads.is_some()
    });
    let finder = Finder { function, flow, clobbers, footprints: Footprints::new(function, flow) };
    let chosen: Vec<(Scope, Array)> = loads.into_iter().filter_map(|load| finder.best_nest(load)).collect();
    let scopes: Vec<Scope> = chosen.iter().map(|(scope, _)| *scope).collect();
    for (scope, array) in chosen {
        // Of nests within each other, only the outermost can be versioned.
        let nest = scopes.iter().copied().filter(|&outer| flow.encloses(outer, scope)).min().unwrap_or(scope);
        let Some(array) =
            finder.array(array.loads[0], nest).filter(|wider| wider.writes.len() == array.writes.len())
        else {
            continue;
        };
        let arrays = nests.entry(nest).or_default();
        match arrays.iter_mut().find_map(|known| known.hull.merge(&array.hull).then_some(known)) {
            Some(known) => {
                known.loads.extend(array.loads);
                known.conditions.extend(array.conditions);
                known.writes.extend(array.writes);
            }
            None => arrays.push(array),
        }
    }
    nests
}

struct Finder<'f> {
    function: &'f Function,
    flow: &'f Flow,
    clobbers: &'f Clobbers<'f>,
    footprints: Footprints<'f>,
}

impl Finder<'_> {
    /// The outermost loop that repeats the load. A loop with further writes to the same memory is likely to overwrite
    /// the array itself, so the search ends before it.
    fn best_nest(&self, load: Value) -> Option<(Scope, Array)> {
        let footprint = self.footprints.of(load)?;
        let mut best: Option<(Scope, Array)> = None;
        for scope in self.flow.loops_apart_from(self.flow.scope(load), Scope::BODY) {
            if !footprint.is_repeated_by(scope) {
                continue;
            }
            let Some(array) = self.array(load, scope) else { break };
            if best.as_ref().is_some_and(|(_, inner)| inner.writes.len() < array.writes.len()) {
                break;
            }
            best = Some((scope, array));
        }
        best
    }

    fn array(&self, load: Value, nest: Scope) -> Option<Array> {
        let (function, footprints) = (self.function, &self.footprints);
        let read = footprints.of(load)?;
        let (hull, conditions) =
            (footprints.hull(&read, nest)?, footprints.guards_within(self.flow.block_of(load), nest)?);
        if conditions.iter().any(|&(condition, _)| self.flow.encloses(nest, self.flow.scope(condition))) {
            return None;
        }
        let mut writes = BTreeMap::new();
        for value in self.flow.instructions_in(function, nest) {
            if self.clobbers.overwrites(&function[value], function[load].effects) {
                let written = footprints.of(value).filter(|written| !written.has_same_address(&read))?;
                writes.insert(value, footprints.hull(&written, nest)?);
            }
        }
        (writes.len() <= MOST_WRITES).then_some(Array { loads: vec![load], hull, conditions, writes })
    }
}

fn read_copies(function: &mut Function, at: &SimpleLoop, arrays: &[Array]) {
    let mut counters = Counters::default();
    for array in arrays {
        for scope in array.writes.values().chain([&array.hull]).flat_map(Hull::outer_loops) {
            counters.entry(scope).or_insert_with(|| LoopBlocks::of(at.flow, scope).add_counter(function));
        }
    }
    let last = repeats(function, at.flow, at.scope).expect("a nest with a hull is counted");
    let builder = &mut Builder::new(function, at.ends.preheader);
    let bounds: Vec<[Value; 2]> =
        arrays.iter().map(|array| array.hull.emit_bounds(builder, &counters)).collect();
    let mut can_copy = builder.int(1, Type::BOOL);
    for (array, &bounds) in arrays.iter().zip(&bounds) {
        for test in emit_tests(builder, array, bounds, &counters) {
            can_copy = builder.integer(IntegerOp::And, can_copy, test);
        }
    }

    let (version, _) = version_loop(function, at, can_copy, last);
    for (array, [start, end]) in arrays.iter().zip(bounds) {
        let builder = &mut Builder::new(function, version.ends.preheader);
        builder.location = builder.function[array.loads[0]].source.location;
        let length = builder.integer(IntegerOp::Sub, end, start);
        let (size, source) = (builder.tape_size(length, 0), builder.bits(start, Type::POINTER));
        let copy = builder.push(size);
        builder.emit(Op::Copy(Copied::default()), Type::Void, &[copy, source, length]);
        for &load in &array.loads {
            builder.block = version.clone.block(at.flow.block_of(load));
            redirect(builder, version.clone.value(load), start, copy);
        }
    }
}

fn emit_tests(
    builder: &mut Builder,
    array: &Array,
    [start, end]: [Value; 2],
    counters: &Counters,
) -> Vec<Value> {
    let mut tests = vec![builder.all_are(&array.conditions)];
    for written in array.writes.values() {
        let [low, high] = written.emit_bounds(builder, counters);
        let sides =
            [(low, end), (start, high)].map(|(left, right)| builder.compare(Predicate::Less, left, right));
        let overlaps = builder.integer(IntegerOp::And, sides[0], sides[1]);
        tests.push(builder.not(overlaps));
    }
    let (runs, length) =
        (array.hull.emit_runs(builder, counters), builder.integer(IntegerOp::Sub, end, start));
    let bytes = array.loads.iter().map(|&load| builder.ty(load).size()).sum();
    let taped = builder.integer_by(IntegerOp::Mul, runs, bytes);
    let largest = builder.integer_by(IntegerOp::ShiftRight, taped, LEAST_GAIN.ilog2().into());
    tests.push(builder.compare(Predicate::Less, length, largest));
    tests
}

/// Has a load of the builder's block read the copy of the bytes from `start` on.
fn redirect(builder: &mut Builder, load: Value, start: Value, copy: Value) {
    for value in builder.reopen(builder.block) {
        if value == load {
            let original = builder.bits(builder.function[load].args[0], Type::WORD);
            let distance = builder.integer(IntegerOp::Sub, original, start);
            let address = builder.index(copy, distance, 1);
            let inst = &mut builder.function[load];
            let Op::Load(access) = &mut inst.op else { unreachable!("an array is read by loads") };
            access.align = 1;
            (inst.args[0], inst.source.origin) = (address, None);
            inst.effects = MemoryEffects {
                space: Space::Tape,
                class: Some(CLASS_OF_COPIES),
                ..MemoryEffects::default()
            };
        }
        builder.place(value);
    }
}
