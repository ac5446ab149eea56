//! Which writes come between a load and the reverse sweep.

use crate::analysis::memory::{Graph, Object, Regions};
use crate::analysis::threads::Teams;
use crate::flow::{Flow, Scope};
use crate::ir::external::Behaviour;
use crate::ir::*;
use crate::linearise::Linearised;
use crate::request::Request;
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

/// A load with more later writes than this is simply taped.
const MOST_WRITERS: usize = 48;

/// What is known across functions. Sets are of regions, once for the primal and once for the shadow.
pub struct Clobbers<'a> {
    graph: &'a Graph,
    regions: &'a Regions,
    /// Whatever can be computed again is.
    pub spares_tape: bool,
    /// The tape is a thread's local memory on a GPU.
    pub has_slow_tape: bool,
    /// The reverse sweep may round otherwise than the primal did.
    pub changes_rounding: bool,
    transient: EntitySet<Object>,
    /// Memory that a write may have no right to restore, because it may be gone by then.
    perishable: EntitySet<Object>,
    written_during: SecondaryMap<FunctionId, FixedBitSet>,
    written_after: SecondaryMap<FunctionId, FixedBitSet>,
}

fn bit(region: Region, space: Space) -> usize {
    2 * region.index() + usize::from(space == Space::Shadow)
}

/// A replayed loop writes during the reverse sweep, and so as good as after all that comes before it.
fn callee_of(inst: &Inst) -> Option<FunctionId> {
    if let Op::Call(callee) | Op::Linear(Linear::Replay(callee)) = inst.op { Some(callee) } else { None }
}

/// The first position that can run after the value, without `since` starting another iteration.
fn earliest_after(flow: &Flow, value: Value, since: Scope) -> u32 {
    let outermost = flow.loops_apart_from(flow.scope(value), since).last();
    outermost.map_or(flow.position(value) + 1, |scope| flow.scopes[scope].positions.start)
}

impl<'a> Clobbers<'a> {
    pub fn new(
        linear: &Linearised,
        request: &Request,
        graph: &'a Graph,
        regions: &'a Regions,
        has_checkpoints: bool,
    ) -> Self {
        let program = &linear.program;
        let empty = || SecondaryMap::with_default(FixedBitSet::with_capacity(2 * regions.count()));
        let mut transient = linear.transient.clone();
        // Even a function of the rule table may write there: `errno`.
        transient.insert(Object::UNKNOWN);
        let mut clobbers = Clobbers {
            graph,
            regions,
            spares_tape: request.must_spare_tape(),
            has_slow_tape: request.has_slow_tape(),
            changes_rounding: program.change_of_rounding().is_some(),
            perishable: transient.clone(),
            transient,
            written_during: empty(),
            written_after: empty(),
        };
        let frees = program.instructions().filter(|(_, inst)| {
            matches!(inst.op.behaviour(), Some(Behaviour::Free(_) | Behaviour::Unknown { .. }))
        });
        clobbers.perishable.extend(frees.flat_map(|(_, inst)| regions.objects(inst.effects.writes)));
        // A loop with checkpoints would log visible writes for every step, and a team's threads would meet them undone.
        let undoes_visible =
            request.can_undo_visible_writes() && !has_checkpoints && !linear.teams.are_present();
        for (object, data) in &graph.objects {
            if !request.can_undo_writes() || (data.exposed && !undoes_visible) {
                clobbers.perishable.insert(object);
            }
        }
        clobbers.perishable.extend(linear.teams.shared.iter());
        clobbers.summarise(program, &linear.teams);
        clobbers
    }

    fn add_writes(&self, inst: &Inst, written: &mut FixedBitSet) {
        if let Some(callee) = callee_of(inst) {
            written.union_with(&self.written_during[callee]);
        }
        written.extend(inst.effects.writes.map(|region| bit(region, inst.effects.space)));
    }

    fn summarise(&mut self, program: &Program, teams: &Teams) {
        let flows: Vec<Flow> = program.functions.values().map(Flow::new).collect();
        let callees_first = program.call_cycles();
        for cycle in &callees_first {
            let mut written = self.written_during[cycle[0]].clone();
            for &id in cycle {
                let function = &program.functions[id];
                flows[id.index()]
                    .returning_instructions(function)
                    .for_each(|value| self.add_writes(&function[value], &mut written));
            }
            cycle.iter().for_each(|&id| self.written_during[id] = written.clone());
        }
        for &id in &teams.interleaved {
            let is_shared = |&bit: &usize| {
                self.regions.objects(Some(Region::new(bit / 2))).any(|object| teams.shared.contains(object))
            };
            self.written_after[id].extend(self.written_during[id].ones().filter(is_shared));
        }
        // A step is reversed before it returns, so its driver has nothing to tell it.
        let is_reversed =
            |cycle: &&Vec<FunctionId>| program.functions[cycle[0]].signature.context != Context::Plain;
        for cycle in callees_first.iter().rev().filter(is_reversed) {
            while cycle.iter().fold(false, |changed, &id| {
                changed | self.inform_callees(&program.functions[id], &flows[id.index()], id)
            }) {}
        }
    }

    /// Tells each callee what may be written once it has returned, and says whether any was news.
    fn inform_callees(&mut self, function: &Function, flow: &Flow, id: FunctionId) -> bool {
        let mut written = self.written_after[id].clone();
        let mut later = flow.returning_instructions(function).rev().peekable();
        let mut changed = false;
        for value in flow.returning_instructions(function).rev() {
            let Op::Call(callee) = function[value].op else { continue };
            while let Some(writer) =
                later.next_if(|&writer| flow.position(writer) >= earliest_after(flow, value, Scope::BODY))
            {
                self.add_writes(&function[writer], &mut written);
            }
            changed |= !written.is_subset(&self.written_after[callee]);
            self.written_after[callee].union_with(&written);
        }
        changed
    }

    /// Whether the caller can see what the instruction writes.
    pub fn is_visible(&self, inst: &Inst) -> bool {
        self.regions.objects(inst.effects.writes).any(|object| self.graph.objects[object].exposed)
    }

    pub fn is_transient(&self, object: Object) -> bool {
        self.transient.contains(object)
    }

    /// Whether the instruction, or what it calls, may write what is read.
    pub fn overwrites(&self, inst: &Inst, read: MemoryEffects) -> bool {
        let mut written = FixedBitSet::with_capacity(2 * self.regions.count());
        self.add_writes(inst, &mut written);
        let overlapping = read.reads.map_or(&[][..], |region| self.regions.overwritten_by(region));
        overlapping.iter().any(|&region| written.contains(bit(region, read.space)))
    }

    pub fn can_undo(&self, inst: &Inst) -> bool {
        let lasts =
            || !self.regions.objects(inst.effects.writes).any(|object| self.perishable.contains(object));
        match &inst.op {
            Op::Store(Access { ordered: false, .. }) | Op::Copy(_) | Op::Fill => {
                inst.effects.space == Space::Primal && (lasts() || inst.effects.sharing == Sharing::Last)
            }
            op => op.frees(),
        }
    }

    /// The writes that may change what an instruction has read, once it has run.
    pub fn writers_anywhere_after(&self, program: &Program, read: Site) -> Vec<Site> {
        let (function, reads) = (&program.functions[read.function], program[read].effects.reads);
        let flow = Flow::new(function);
        let start = earliest_after(&flow, read.value, Scope::BODY);
        let later: Vec<Value> =
            flow.returning_instructions(function).filter(|&value| flow.position(value) >= start).collect();
        let mut elsewhere = self.written_after[read.function].clone();
        for callee in later.iter().filter_map(|&value| callee_of(&function[value])) {
            elsewhere.union_with(&self.written_during[callee]);
        }
        let overlapping = reads.map_or(&[][..], |region| self.regions.overwritten_by(region));
        let overwrites = |(site, inst): &(Site, &Inst)| {
            let written = inst
                .effects
                .writes
                .filter(|it| inst.effects.space == Space::Primal && overlapping.contains(it));
            written.is_some_and(|region| {
                elsewhere.contains(bit(region, Space::Primal))
                    || (site.function == read.function && later.contains(&site.value))
            })
        };
        program.instructions().filter(overwrites).map(|(site, _)| site).collect()
    }

    /// Tells the function's hooks which of their arrays they need not copy.
    pub fn answer_hooks(&self, function: &mut Function, id: FunctionId) {
        let asks = |&value: &Value| function[value].op == Op::Runtime(Routine::IsIntact);
        let questions: Vec<Value> = function.instructions().filter(asks).collect();
        if questions.is_empty() {
            return;
        }
        let flow = Flow::new(function);
        let mut local = self.of(id, function, &flow);
        let answer =
            |&question: &Value| local.writers_after(question).is_some_and(|writers| writers.is_empty());
        let answers: Vec<bool> = questions.iter().map(answer).collect();
        for (question, answer) in questions.into_iter().zip(answers) {
            let answer = function.constant(Constant::Int(answer.into()), Type::BOOL);
            function[question] = Inst::new(Op::Identity, Type::BOOL, &[answer]);
        }
    }

    pub fn of<'f>(&'f self, id: FunctionId, function: &'f Function, flow: &'f Flow) -> LocalClobbers<'f> {
        let mut local = LocalClobbers {
            all: self,
            id,
            function,
            flow,
            writers: FxHashMap::default(),
            calls: Vec::new(),
            overlapping: FxHashMap::default(),
        };
        for value in flow.returning_instructions(function) {
            let inst = &function[value];
            if let Some(callee) = callee_of(inst) {
                local.calls.push((value, callee));
            } else if let Some(region) = inst.effects.writes {
                local.writers.entry(bit(region, inst.effects.space)).or_default().push(value);
            }
        }
        local
    }
}

/// The same question within one function.
pub struct LocalClobbers<'f> {
    pub all: &'f Clobbers<'f>,
    id: FunctionId,
    function: &'f Function,
    flow: &'f Flow,
    writers: FxHashMap<usize, Vec<Value>>,
    calls: Vec<(Value, FunctionId)>,
    /// For what has been asked about: the instructions that may write it, in order, and whether
    /// callers may do so too.
    overlapping: FxHashMap<usize, (Vec<Value>, bool)>,
}

impl LocalClobbers<'_> {
    /// The instructions of this function that may overwrite what a load has read, if they are few
    /// and nothing else can.
    pub fn writers_after(&mut self, load: Value) -> Option<Vec<Value>> {
        let (all, function, flow) = (self.all, self.function, self.flow);
        let MemoryEffects { space, reads, .. } = function[load].effects;
        let region = reads?;
        if all.regions.objects(reads).any(|object| all.transient.contains(object)) {
            return None;
        }
        let (writers, by_callers) = self.overlapping.entry(bit(region, space)).or_insert_with(|| {
            let bits = || all.regions.overwritten_by(region).iter().map(|&written| bit(written, space));
            let mut writers: Vec<Value> =
                bits().filter_map(|bit| self.writers.get(&bit)).flatten().copied().collect();
            let writes = |callee| bits().any(|bit| all.written_during[callee].contains(bit));
            writers.extend(self.calls.iter().filter(|call| writes(call.1)).map(|call| call.0));
            writers.sort_by_key(|&writer| flow.position(writer));
            (writers, bits().any(|bit| all.written_after[self.id].contains(bit)))
        });
        let start = writers
            .partition_point(|&writer| flow.position(writer) < earliest_after(flow, load, Scope::BODY));
        if *by_callers || writers.len() - start > MOST_WRITERS {
            return None;
        }
        // A block that each iteration allocates anew is not overwritten by the writes to the next one.
        let block = function.base(function[load].args[0]);
        let is_fresh = matches!(function[block].op, Op::Runtime(Routine::Push))
            || matches!(function[block].op.behaviour(), Some(Behaviour::Allocate { .. }));
        let is_to_another = |writer: Value| {
            let address = match function[writer].op {
                Op::Store(_) => function[writer].args[1],
                Op::Copy(_) | Op::Fill => function[writer].args[0],
                _ => return false,
            };
            is_fresh
                && function.base(address) == block
                && flow.position(writer) < earliest_after(flow, load, flow.scope(block))
        };
        Some(writers[start..].iter().copied().filter(|&writer| !is_to_another(writer)).collect())
    }
}
