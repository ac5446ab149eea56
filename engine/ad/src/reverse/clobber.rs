//! Clobber analysis: which writes may change what a load has read, before the reverse sweep repeats the load.
//!
//! This is an interprocedural mod analysis over the regions of the points-to graph. Two summaries are computed
//! for each function: what it and its callees may write, bottom-up over the call graph, and what its callers may
//! write once it has returned, top-down. Within a function, a write is *after* a load if it stands later in the
//! order of blocks, or anywhere in a loop around the load. Blocks from which the function cannot return are
//! ignored, because no reverse sweep follows them. In nests of loops, a write to the same region is then ruled out
//! if the dependence test of [`Footprints`] shows that it goes elsewhere.
//!
//! The answers err only towards more writers. A load has no list of writers at all, and so must be taped, if its
//! region is unknown, if its memory may be gone by the reverse sweep, if a caller may overwrite it, or if it has
//! too many writers.

use crate::analysis::footprints::Footprints;
use crate::analysis::memory::{Graph, Object, Regions};
use crate::analysis::threads::Teams;
use crate::flow::{Flow, Scope};
use crate::ir::external::Behaviour;
use crate::ir::{
    Context, Function, FunctionId, Inst, Linear, MemoryEffects, Op, Program, Region, Routine, Sharing, Site,
    Space, Value,
};
use crate::linearise::Linearised;
use crate::opt::writes::{Write, is_plain_primal_write};
use crate::request::Request;
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};

/// A load with more later writes than this is taped.
const MOST_WRITERS: usize = 48;

/// A set of regions, with one [`bit`] for the primal and one for the shadow of each.
type RegionSet = FixedBitSet;

fn bit(region: Region, space: Space) -> usize {
    2 * region.index() + usize::from(space == Space::Shadow)
}

fn region_of(bit: usize) -> Region {
    Region::new(bit / 2)
}

/// What is known across functions.
pub struct Clobbers<'a> {
    graph: &'a Graph,
    regions: &'a Regions,
    /// Memory that may be gone by the reverse sweep, or may change without a write in sight.
    transient: EntitySet<Object>,
    /// Memory whose writes must not be undone.
    unrestorable: EntitySet<Object>,
    written_during: SecondaryMap<FunctionId, RegionSet>,
    written_after: SecondaryMap<FunctionId, RegionSet>,
    /// The results of the dependence test, by write and load. They stay true as later passes add instructions.
    independent: RefCell<FxHashMap<(Site, Value), bool>>,
}

/// A replayed loop counts as a call. It writes during the reverse sweep, before any earlier load is repeated.
fn callee_of(inst: &Inst) -> Option<FunctionId> {
    match inst.op {
        Op::Call(callee) | Op::Linear(Linear::Replay(callee)) => Some(callee),
        _ => None,
    }
}

/// The first position that can run after the value, within one iteration of the scope `within`.
fn earliest_after(flow: &Flow, value: Value, within: Scope) -> u32 {
    match flow.loops_apart_from(flow.scope(value), within).last() {
        Some(outermost) => flow.scopes[outermost].positions.start,
        None => flow.position(value) + 1,
    }
}

impl<'a> Clobbers<'a> {
    pub fn new(linear: &Linearised, request: &Request, graph: &'a Graph, regions: &'a Regions) -> Self {
        let mut transient = linear.transient.clone();
        // Even a function of the rule table may write to unknown memory: it sets `errno`.
        transient.insert(Object::UNKNOWN);

        let mut unrestorable = transient.clone();
        for (_, inst) in linear.program.instructions() {
            if let Some(Behaviour::Free(_) | Behaviour::Unknown { .. }) = inst.op.behaviour() {
                unrestorable.extend(regions.objects(inst.effects.writes));
            }
        }
        // A marked loop would restore snapshots over the writes to redo. In a team, other threads would see the old
        // values.
        let can_undo_visible =
            request.can_undo_visible_writes() && !linear.has_marked_loops && !linear.teams.are_present();
        for (object, data) in &graph.objects {
            if !request.can_undo_writes() || (data.exposed && !can_undo_visible) {
                unrestorable.insert(object);
            }
        }
        unrestorable.extend(linear.teams.shared.iter());

        let empty = SecondaryMap::with_default(RegionSet::with_capacity(2 * regions.count()));
        let mut clobbers = Clobbers {
            graph,
            regions,
            transient,
            unrestorable,
            written_during: empty.clone(),
            written_after: empty,
            independent: RefCell::default(),
        };
        clobbers.summarise(&linear.program, &linear.teams);
        clobbers
    }

    fn add_writes(&self, inst: &Inst, written: &mut RegionSet) {
        if let Some(callee) = callee_of(inst) {
            written.union_with(&self.written_during[callee]);
        }
        if let Some(region) = inst.effects.writes {
            written.grow_and_insert(bit(region, inst.effects.space));
        }
    }

    fn summarise(&mut self, program: &Program, teams: &Teams) {
        let flows: Vec<Flow> = program.functions.values().map(Flow::new).collect();
        let callees_first = program.call_cycles();
        for cycle in &callees_first {
            let mut written = self.written_during[cycle[0]].clone();
            for &id in cycle {
                let function = &program.functions[id];
                for value in flows[id.index()].returning_instructions(function) {
                    self.add_writes(&function[value], &mut written);
                }
            }
            for &id in cycle {
                self.written_during[id] = written.clone();
            }
        }
        // Where locks order the threads, another thread may run any write of the region after any load.
        for &id in &teams.interleaved {
            let is_shared = |&bit: &usize| {
                self.regions.objects(Some(region_of(bit))).any(|object| teams.shared.contains(object))
            };
            self.written_after[id].extend(self.written_during[id].ones().filter(is_shared));
        }
        for cycle in callees_first.iter().rev() {
            // An outlined iteration is reversed before it returns, so the later writes of its driver do not matter.
            if program.functions[cycle[0]].signature.context == Context::Plain {
                continue;
            }
            let mut has_changed = true;
            while has_changed {
                has_changed = false;
                for &id in cycle {
                    has_changed |= self.propagate_to_callees(&program.functions[id], &flows[id.index()], id);
                }
            }
        }
    }

    /// Adds what the function may write after each call to the callee's summary. Returns whether any has grown.
    fn propagate_to_callees(&mut self, function: &Function, flow: &Flow, id: FunctionId) -> bool {
        let mut written = self.written_after[id].clone();
        let mut later = flow.returning_instructions(function).rev().peekable();
        let mut has_changed = false;
        for call in flow.returning_instructions(function).rev() {
            let Op::Call(callee) = function[call].op else { continue };
            let start = earliest_after(flow, call, Scope::BODY);
            while let Some(writer) = later.next_if(|&writer| flow.position(writer) >= start) {
                self.add_writes(&function[writer], &mut written);
            }
            has_changed |= !written.is_subset(&self.written_after[callee]);
            self.written_after[callee].union_with(&written);
        }
        has_changed
    }

    /// The regions whose writes may change what is read.
    fn overlapping(&self, read: Option<Region>) -> &'a [Region] {
        match read {
            Some(region) => self.regions.overwritten_by(region),
            None => &[],
        }
    }

    /// Whether the caller can see what the instruction writes.
    pub fn is_visible(&self, inst: &Inst) -> bool {
        self.regions.objects(inst.effects.writes).any(|object| self.graph.objects[object].exposed)
    }

    /// The reverse sweep is to keep away from the object.
    pub fn make_transient(&mut self, object: Object) {
        self.transient.insert(object);
        self.unrestorable.insert(object);
    }

    pub fn is_transient(&self, object: Object) -> bool {
        self.transient.contains(object)
    }

    /// Whether the instruction, or what it calls, may write what is read.
    pub fn overwrites(&self, inst: &Inst, read: MemoryEffects) -> bool {
        let mut written = RegionSet::with_capacity(2 * self.regions.count());
        self.add_writes(inst, &mut written);
        self.overlapping(read.reads).iter().any(|&region| written.contains(bit(region, read.space)))
    }

    /// Returns a test of whether something may change what is read, between the end of the loop and its reversal.
    pub fn after_loop(
        &self,
        id: FunctionId,
        function: &Function,
        flow: &Flow,
        scope: Scope,
    ) -> impl Fn(MemoryEffects) -> bool + use<'_, 'a> {
        let data = &flow.scopes[scope];
        let outermost = flow.loops_apart_from(data.parent, Scope::BODY).last();
        let start = outermost.map_or(data.positions.end, |outermost| flow.scopes[outermost].positions.start);
        let mut written = self.written_after[id].clone();
        for value in flow.returning_instructions(function).filter(|&value| flow.position(value) >= start) {
            self.add_writes(&function[value], &mut written);
        }
        move |read| {
            self.overlapping(read.reads).iter().any(|&region| written.contains(bit(region, read.space)))
                || self.regions.objects(read.reads).any(|it| it != Object::UNKNOWN && self.is_transient(it))
        }
    }

    /// Whether the reverse sweep may restore what the instruction overwrites. A `free` is undone by deferring it.
    pub fn can_undo(&self, inst: &Inst) -> bool {
        if !is_plain_primal_write(inst) {
            return inst.op.frees();
        }
        inst.effects.sharing == Sharing::Last
            || !self.regions.objects(inst.effects.writes).any(|object| self.unrestorable.contains(object))
    }

    /// The writes of the whole program that may change the primal memory that an instruction has read.
    pub fn writers_anywhere_after(&self, program: &Program, read: Site) -> Vec<Site> {
        let function = &program.functions[read.function];
        let flow = Flow::new(function);
        let start = earliest_after(&flow, read.value, Scope::BODY);
        let later: Vec<Value> =
            flow.returning_instructions(function).filter(|&value| flow.position(value) >= start).collect();
        let mut written_elsewhere = self.written_after[read.function].clone();
        for callee in later.iter().filter_map(|&value| callee_of(&function[value])) {
            written_elsewhere.union_with(&self.written_during[callee]);
        }
        let overlapping = self.overlapping(program[read].effects.reads);
        let mut writers = Vec::new();
        for (site, inst) in program.instructions() {
            let Some(region) = inst.effects.writes else { continue };
            if inst.effects.space != Space::Primal || !overlapping.contains(&region) {
                continue;
            }
            if written_elsewhere.contains(bit(region, Space::Primal))
                || (site.function == read.function && later.contains(&site.value))
            {
                writers.push(site);
            }
        }
        writers
    }

    /// Prepares for questions about the loads of one function.
    pub fn within<'f>(&'f self, id: FunctionId, function: &'f Function, flow: &'f Flow) -> LocalClobbers<'f> {
        let mut writers: FxHashMap<usize, Vec<Value>> = FxHashMap::default();
        let mut calls = Vec::new();
        for value in flow.returning_instructions(function) {
            let inst = &function[value];
            if let Some(callee) = callee_of(inst) {
                calls.push((value, callee));
            } else if let Some(region) = inst.effects.writes {
                writers.entry(bit(region, inst.effects.space)).or_default().push(value);
            }
        }
        LocalClobbers {
            all: self,
            id,
            function,
            flow,
            writers,
            calls,
            cache: FxHashMap::default(),
            footprints: OnceCell::new(),
        }
    }
}

/// The writes of one function, indexed by region.
pub struct LocalClobbers<'f> {
    pub all: &'f Clobbers<'f>,
    id: FunctionId,
    function: &'f Function,
    flow: &'f Flow,
    /// For each [`bit`], the instructions other than calls that write it.
    writers: FxHashMap<usize, Vec<Value>>,
    calls: Vec<(Value, FunctionId)>,
    /// The results of [`Self::writers_of`].
    cache: FxHashMap<usize, Option<Vec<Value>>>,
    footprints: OnceCell<Footprints<'f>>,
}

impl LocalClobbers<'_> {
    /// The instructions of this function that may overwrite what a load has read. Absent if they are too many,
    /// or if something else may do so too.
    pub fn writers_after(&mut self, load: Value) -> Option<Vec<Value>> {
        let flow = self.flow;
        let MemoryEffects { space, reads, .. } = self.function[load].effects;
        // Nothing writes to an array once it is on the tape.
        if space == Space::Tape {
            return Some(Vec::new());
        }
        let region = reads?;
        if self.all.regions.objects(reads).any(|object| self.all.is_transient(object)) {
            return None;
        }
        let key = bit(region, space);
        if !self.cache.contains_key(&key) {
            self.cache.insert(key, self.writers_of(region, space));
        }
        let writers = self.cache[&key].as_ref()?;
        let start = earliest_after(flow, load, Scope::BODY);
        let later = &writers[writers.partition_point(|&writer| flow.position(writer) < start)..];
        if later.len() > MOST_WRITERS {
            return None;
        }
        let may_overwrite = |&writer: &Value| {
            !self.writes_next_allocation(writer, load) && !self.writes_elsewhere(writer, load)
        };
        Some(later.iter().copied().filter(may_overwrite).collect())
    }

    /// The dependence test is only worth its time where both are in inner loops.
    fn writes_elsewhere(&self, writer: Value, load: Value) -> bool {
        let (function, flow) = (self.function, self.flow);
        let is_nested = |value: Value| flow.scopes[flow.scope(value)].parent != Scope::BODY;
        if !matches!(function[load].op, Op::Load(_)) || !is_nested(load) || !is_nested(writer) {
            return false;
        }
        let test =
            || self.footprints.get_or_init(|| Footprints::new(function, flow)).never_overwrites(writer, load);
        *self
            .all
            .independent
            .borrow_mut()
            .entry((Site { function: self.id, value: writer }, load))
            .or_insert_with(test)
    }

    /// The instructions that may overwrite the region, in order. Absent if a caller may do so too.
    fn writers_of(&self, region: Region, space: Space) -> Option<Vec<Value>> {
        let bits = || self.all.overlapping(Some(region)).iter().map(|&written| bit(written, space));
        let overlaps = |written: &RegionSet| bits().any(|bit| written.contains(bit));
        if overlaps(&self.all.written_after[self.id]) {
            return None;
        }
        let mut writers: Vec<Value> =
            bits().filter_map(|bit| self.writers.get(&bit)).flatten().copied().collect();
        for &(call, callee) in &self.calls {
            if overlaps(&self.all.written_during[callee]) {
                writers.push(call);
            }
        }
        writers.sort_by_key(|&writer| self.flow.position(writer));
        Some(writers)
    }

    /// Whether both access a block that each iteration allocates anew, and the write only follows the load in
    /// a later iteration. It then writes another block.
    fn writes_next_allocation(&self, writer: Value, load: Value) -> bool {
        let (function, flow) = (self.function, self.flow);
        let Some(write) = Write::of(function, writer) else { return false };
        let block = function.base(function[load].args[0]);
        let is_allocation = matches!(function[block].op, Op::Runtime(Routine::Push | Routine::Temporary(_)))
            || matches!(function[block].op.behaviour(), Some(Behaviour::Allocate { .. }));
        is_allocation
            && function.base(write.address) == block
            && flow.position(writer) < earliest_after(flow, load, flow.scope(block))
    }
}
