//! Adds to a program the linear operations that carry tangents, and the shadow pointers they use.
//!
//! The result serves both modes: forward mode runs the linear operations as they stand, and reverse
//! mode transposes them. Every original value keeps its number.
//!
//! A value's *tangent* is kept in parts, one for each float or vector of floats within it. Its
//! *shadow* has the value's own type, with each pointer replaced by the pointer to that memory's
//! shadow. Memory without a shadow stands in for its own, which is how a pointer is told at run time
//! to be constant.
//!
//! That is how *direct* memory works, and only where it is exact: all else is a fault, which the caller may
//! mend by asking again with more [tagged](crate::analysis::classes).

mod bits;
mod calls;
mod copies;
mod cse;
mod foreign;
mod hooks;
mod memory;
mod moves;
mod partials;
mod probe;
mod remarks;
mod storage;
mod tagged;
mod tags;
pub mod tangent;
mod threads;
pub mod traps;
mod values;
mod watch;
pub mod widen;

pub use remarks::remarks;

use crate::analysis::activity::Activity;
use crate::analysis::classes::Classes;
use crate::analysis::memory::{Aliasing, Content, Graph, Object, Origin, Part, Regions, Taint};
use crate::analysis::threads::{Teams, Threads};
use crate::diagnose::refusal::Reason;
use crate::ir::{
    Builder, Cast, Constant, Function, FunctionId, GlobalId, IntegerOp, Linear, Op, Predicate, Program,
    Region, Routine, Site, Tagging, Type, Value,
};
use crate::request::uniformity::Axes;
use crate::request::{Mode, Request};
use calls::Interface;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use storage::Storage;
use watch::Trap;

#[derive(Clone, Copy)]
pub struct Analysis<'a> {
    pub program: &'a Program,
    pub request: &'a Request,
    pub graph: &'a Graph,
    pub regions: &'a Regions,
    pub activity: &'a Activity,
    pub aliasing: &'a Aliasing,
    pub classes: &'a Classes,
    pub flat_axes: Axes,
    pub teams: &'a Teams,
}

/// A function is differentiated if it has a context. The others only run.
pub struct Linearised {
    pub program: Program,
    pub tangents: PrimaryMap<FunctionId, TangentSignature>,
    /// Objects that vanish before the reverse sweep: frames of callees, and arrays of variable length.
    pub transient: EntitySet<Object>,
    pub teams: Teams,
}

#[derive(Default)]
pub struct TangentSignature {
    pub parameters: Vec<Type>,
    pub results: Vec<Type>,
}

type Outcome<T = ()> = Result<T, Reason>;

/// The parts of a value that have a tangent other than zero.
type Tangent = Vec<(Part, Value)>;

pub fn linearise(analysis: &Analysis) -> Result<Linearised, Vec<(Site, Reason)>> {
    let storage = Storage::plan(analysis);
    let interfaces = calls::interfaces(analysis);
    let (trap, mistakable) = (Trap::of(analysis), analysis.request.probe.map(|_| analysis.mistakable()));
    let mut program = analysis.program.clone();
    let mut faults = Vec::new();
    for (id, function) in &mut program.functions {
        if interfaces[id].is_some() {
            let entry = function.entry;
            let lineariser = Lineariser {
                analysis,
                storage: &storage,
                interfaces: &interfaces,
                id,
                builder: Builder::new(function, entry),
                tangents: SecondaryMap::new(),
                shadows: SecondaryMap::new(),
                tags: SecondaryMap::new(),
                scratch: None,
                table: None,
                singular: EntitySet::new(),
                ends: bits::ends_of_expressions(analysis, id),
                unfinished: EntitySet::new(),
                trap,
                mistakable: mistakable.as_ref(),
            };
            lineariser.run(&mut faults);
            cse::share_partials(function);
        }
    }
    let tangents =
        interfaces.values().map(|interface| interface.as_ref().map(Interface::signature).unwrap_or_default());
    if faults.is_empty() {
        Ok(Linearised {
            program,
            tangents: tangents.collect(),
            transient: storage.transient,
            teams: analysis.teams.clone(),
        })
    } else {
        Err(faults)
    }
}

impl Analysis<'_> {
    fn is_reverse(&self) -> bool {
        self.request.mode == Mode::Reverse
    }

    fn threads(&self) -> Threads<'_> {
        let Analysis { program, request, graph, regions, activity, .. } = *self;
        Threads { program, request, graph, regions, activity }
    }

    /// Whether the object has a shadow of its own shape.
    fn is_direct(&self, object: Object) -> bool {
        self.activity.has_shadow(object) && !self.classes.is_tagged(object)
    }

    /// Whether the value holds a pointer that may lead to direct memory.
    fn has_shadow(&self, site: Site) -> bool {
        !self.program[site].ty.is_all_floats() && self.leads_to_shadow(site)
    }

    fn leads_to_shadow(&self, site: Site) -> bool {
        let has_own =
            |object: Object| self.is_direct(object) && !self.graph.objects[object].is_unshadowable();
        self.graph.targets(site).any(|target| has_own(target.object))
    }

    /// Whether the caller can see what the instruction does to derivatives.
    fn writes_callers_memory(&self, write: Site) -> bool {
        let mut written = self.regions.objects(self.program[write].effects.writes);
        written.any(|object| {
            self.activity.has_shadow(object) && self.graph.objects[object].duplicated_by.is_some()
        })
    }

    /// Derivatives in such memory need tags.
    fn expect_shadows(&self, region: Option<Region>) -> Outcome {
        let lacks_one = |object: Object| {
            self.is_direct(object)
                && (self.graph.objects[object].is_unshadowable() || self.aliasing.is_pooled(object))
        };
        if self.regions.objects(region).any(lacks_one) { Err(Reason::StoredInConstant) } else { Ok(()) }
    }

    /// A value without tags must be made of whole floats, and of pointers whose shadows can be computed.
    fn expect_regular(&self, site: Site) -> Outcome {
        let inst = &self.program[site];
        if self.classes.has_tags(site) {
            return Ok(());
        } else if (inst.ty.is_pointer() || inst.op == Op::Cast(Cast::FloatToInt)) && self.is_lost(site) {
            return Err(Reason::AddressArithmetic);
        }
        let is_mixed =
            || self.graph.parts(self.program, site).iter().any(|part| part.content == Content::Mixed);
        let matters = self.activity.is_active(site) && !inst.ty.is_all_floats() && !bits::is_step(inst);
        if matters && self.request.can_tag() && is_mixed() { Err(Reason::ConflictingTypes) } else { Ok(()) }
    }

    /// Whether it may be an address whose shadow cannot be computed alongside.
    fn is_lost(&self, site: Site) -> bool {
        self.graph.is_tainted(site, Taint::Lost)
            && self.graph.targets(site).any(|target| self.activity.has_shadow(target.object))
    }

    /// Whether a pointer with a shadow may also lead to memory without one.
    fn may_lack_shadow(&self, site: Site) -> bool {
        self.graph.targets(site).any(|target| match self.graph.objects[target.object].origin {
            _ if !self.is_direct(target.object) || self.graph.objects[target.object].is_unshadowable() => {
                true
            }
            // The caller may have let a shadow record share what the primal one points at.
            Origin::Behind(_) => true,
            Origin::Argument(_) => self.request.runtime_activity,
            _ => false,
        })
    }

    /// The parts of an active value that can have a tangent.
    fn active_parts(&self, site: Site) -> Vec<Part> {
        if !self.activity.is_active(site) {
            return Vec::new();
        } else if self.classes.has_tags(site) {
            return tags::float_parts(&self.program[site].ty);
        }
        let mut parts = self.graph.parts(self.program, site);
        parts.retain(|part| part.content.float_kind().is_some());
        parts
    }
}

struct Lineariser<'a> {
    analysis: &'a Analysis<'a>,
    storage: &'a Storage,
    interfaces: &'a PrimaryMap<FunctionId, Option<Interface>>,
    id: FunctionId,
    builder: Builder<'a>,
    tangents: SecondaryMap<Value, Tangent>,
    shadows: SecondaryMap<Value, Option<Value>>,
    tags: SecondaryMap<Value, tags::Tags>,
    scratch: Option<Value>,
    /// In the root: the request's table of tags.
    table: Option<Value>,
    /// Values that may be infinite or NaN although the inputs are ordinary.
    singular: EntitySet<Value>,
    /// Where expressions on bits may end, and the steps within them, which have no tangents.
    ends: EntitySet<Value>,
    unfinished: EntitySet<Value>,
    trap: Option<Trap>,
    /// Present in a probe.
    mistakable: Option<&'a EntitySet<Object>>,
}

impl<'a> Lineariser<'a> {
    fn site(&self, value: Value) -> Site {
        Site { function: self.id, value }
    }

    /// The function as it was.
    fn primal(&self) -> &'a Function {
        &self.analysis.program.functions[self.id]
    }

    fn linear(&mut self, op: Linear, ty: Type, args: &[Value]) -> Value {
        self.builder.emit(Op::Linear(op), ty, args)
    }

    fn run(mut self, faults: &mut Vec<(Site, Reason)>) {
        let (primal, id) = (self.primal(), self.id);
        let mut note = |value: Value, outcome: Outcome| {
            faults.extend(outcome.err().map(|reason| (Site { function: id, value }, reason)));
        };
        let blocks = primal.reachable_blocks();
        primal.parameters().for_each(|value| note(value, self.analysis.expect_regular(self.site(value))));
        for &block in &blocks {
            let insts = self.builder.reopen(block);
            if block == primal.entry {
                self.builder.location = insts.iter().find_map(|&value| primal[value].source.location);
                self.open_scratch();
                let outcome = self.enter();
                self.probe_root();
                insts.first().into_iter().for_each(|&first| note(first, outcome.clone()));
            }
            for value in insts {
                self.builder.location = primal[value].source.location;
                note(value, self.instruction(value));
                note(value, self.analysis.expect_regular(self.site(value)));
                self.probe(value);
            }
        }
        for &block in &blocks {
            for phi in primal.phis(block) {
                note(phi, self.complete_phi(phi));
            }
        }
        if let Some(block) = primal.return_block() {
            (self.builder.block, self.builder.location) = (block, primal.blocks[block].location);
            let outcome = self.leave();
            primal.returned().first().into_iter().for_each(|&value| note(value, outcome.clone()));
        }
    }

    /// Puts the instruction back, with whatever differentiates it.
    fn instruction(&mut self, value: Value) -> Outcome {
        let (analysis, inst) = (self.analysis, &self.primal()[value]);
        match &inst.op {
            Op::Alloca { .. } => self.allocate_on_stack(value),
            Op::Load(access) if analysis.is_tagged(inst.effects.reads) => {
                self.load_from_tagged(value, access)
            }
            Op::Store(access) if analysis.is_tagged(inst.effects.writes) => {
                self.store_to_tagged(value, access)?
            }
            Op::Copy(_) | Op::Fill if analysis.is_tagged(inst.effects.writes) => {
                self.write_to_tagged(value)?
            }
            Op::Load(access) => self.load(value, access)?,
            Op::Store(access) => self.store(value, access)?,
            Op::Copy(_) => self.copy(value)?,
            Op::Fill => self.fill(value)?,
            Op::Call(callee) => self.call(value, *callee)?,
            Op::Result(index) => self.result(value, *index)?,
            Op::External(external) => self.external(value, external)?,
            Op::Phi(predecessors) => self.open_phi(value, predecessors),
            _ => self.computation(value)?,
        }
        self.guard_globals(value);
        Ok(())
    }

    fn shadow(&mut self, value: Value) -> Value {
        match self.primal()[value].op {
            _ if self.has_tags(value) && self.primal()[value].ty.is_pointer() => {
                let origin = self.origin(value);
                self.tagging(Tagging::Shadow, &[value, origin])
            }
            Op::Constant(Constant::Global(global)) if self.analysis.has_shadow(self.site(value)) => {
                self.twin(value).unwrap_or_else(|| self.shadow_of_global(global))
            }
            _ => self.shadows[value].unwrap_or(value),
        }
    }

    fn shadow_of_global(&mut self, global: GlobalId) -> Value {
        let (index, data) = (self.place_of_global(global), &self.analysis.program.globals[global]);
        if !data.is_thread_local || !self.analysis.teams.run(self.id) {
            return self.builder.call_routine(Routine::GlobalShadow, &[index]);
        }
        let size = self.builder.word(data.ty.size());
        self.builder.call_routine(Routine::ThreadShadow, &[index, size])
    }

    fn lane(&mut self) -> Value {
        if self.analysis.request.width > 1 {
            self.builder.call_routine(Routine::Lane, &[])
        } else {
            self.builder.word(0)
        }
    }

    /// Its index in the table of the shadows of globals.
    fn place_of_global(&mut self, global: GlobalId) -> Value {
        let (lane, first) = (self.lane(), global.as_u32() * self.analysis.request.width);
        self.builder.integer_by(IntegerOp::Add, lane, first.into())
    }

    /// The test of whether a pointer has a shadow, unless it certainly has one.
    fn shadow_condition(&mut self, pointer: Value) -> Option<Value> {
        if !self.analysis.may_lack_shadow(self.site(pointer)) {
            return None;
        }
        // Testing where the pointer came from keeps the test out of loops.
        let primal = self.primal();
        let mut origin = primal.base(pointer);
        while let (Op::Phi(_), &[first, second]) = (&primal[origin].op, &primal[origin].args[..]) {
            origin = match [first, second].map(|arg| primal.base(arg)) {
                [start, again] | [again, start] if again == origin && start != origin => start,
                _ => break,
            };
        }
        let shadow = self.shadow(origin);
        Some(self.builder.compare(Predicate::NotEqual, shadow, origin))
    }
}

/// How an access finds the shadow of what a pointer leads to.
#[derive(Clone, Copy)]
struct Shadow {
    start: Value,
    /// Whether there is one, unless that is certain.
    condition: Option<Value>,
}
