//! Adds to a program the linear operations that carry tangents, and the shadow pointers they use.
//!
//! The result serves both modes: forward mode runs the linear operations as they stand, and reverse
//! mode transposes them. Every original value keeps its number.
//!
//! A value's *tangent* is kept in parts, one for each float or vector of floats within it. Its
//! *shadow* has the value's own type, with each pointer replaced by the pointer to that memory's
//! shadow. Memory without a shadow stands in for its own, which is how a pointer is told at run time
//! to be constant.

mod bits;
mod calls;
mod copies;
mod facts;
mod foreign;
mod hooks;
mod memory;
mod moves;
mod partials;
mod probe;
mod sharing;
mod signs;
mod storage;
mod threads;
mod values;
mod watch;

pub use facts::facts;

use crate::activity::Activity;
use crate::ir::*;
use crate::memory::{Graph, Object, Origin, Part, Regions, Trust};
use crate::refusal::Reason;
use crate::request::{Mode, Request};
use crate::spread::Axes;
use crate::threads::{Teams, Threads};
use calls::Interface;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use storage::Storage;
use watch::Trap;

pub struct Analysis<'a> {
    pub program: &'a Program,
    pub request: &'a Request,
    pub graph: &'a Graph,
    pub regions: &'a Regions,
    pub activity: &'a Activity,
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
                singular: EntitySet::new(),
                ends: bits::ends_of_expressions(analysis, id),
                unfinished: EntitySet::new(),
                trap,
                mistakable: mistakable.as_ref(),
            };
            lineariser.run(&mut faults);
            sharing::share_partials(function);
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

    /// Whether the value holds a pointer that may lead to memory with a shadow.
    fn has_shadow(&self, site: Site) -> bool {
        self.graph.targets(site).any(|target| self.activity.has_shadow(target.object))
    }

    fn may_borrow(&self, site: Site) -> bool {
        self.graph.targets(site).any(|target| self.activity.borrows_shadow(target.object))
    }

    /// Whether the caller can see what the instruction does to a shadow.
    fn writes_callers_shadow(&self, write: Site) -> bool {
        let mut written = self.regions.objects(self.program[write].touch.writes);
        let may_be_ours = written.clone().any(|object| self.graph.objects[object].is_internal());
        written.any(|object| {
            let data = &self.graph.objects[object];
            self.activity.has_shadow(object)
                && data.duplicated_by.is_some()
                && !(may_be_ours && data.is_conjectured)
        })
    }

    /// Whether a write may put a pointer where the caller's shadow also takes adjoints.
    fn may_meet_seeds(&self, write: Site, certainly: bool) -> bool {
        let spans = self.regions.spans(self.program[write].touch.writes);
        self.is_reverse()
            && self.writes_callers_shadow(write)
            && spans.iter().any(|span| self.graph.is_mixed(span, certainly))
    }

    /// Whether a pointer with a shadow may also lead to memory without one.
    fn may_lack_shadow(&self, site: Site) -> bool {
        self.graph.targets(site).any(|target| match self.graph.objects[target.object].origin {
            _ if !self.activity.has_shadow(target.object) => true,
            // The caller may have let a shadow record share what the primal one points at.
            Origin::Behind(_) => true,
            Origin::Argument(_) => self.request.runtime_activity,
            _ => false,
        })
    }

    /// The parts of an active value that can have a tangent.
    fn active_parts(&self, site: Site) -> Vec<Part> {
        let mut parts = if self.activity.is_active(site) {
            self.graph.parts(self.program, site, Trust::Uses)
        } else {
            Vec::new()
        };
        parts.retain(|part| part.content.has_tangent());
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
        for &block in &blocks {
            let insts = self.builder.reopen(block);
            if block == primal.entry {
                self.builder.location = insts.iter().find_map(|&value| primal[value].source.location);
                let outcome = self.enter();
                self.probe_root();
                insts.first().into_iter().for_each(|&first| note(first, outcome.clone()));
            }
            for value in insts {
                self.builder.location = primal[value].source.location;
                note(value, self.instruction(value));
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
        match &self.primal()[value].op {
            Op::Alloca { .. } => self.allocate_on_stack(value),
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
        Ok(())
    }

    fn shadow(&mut self, value: Value) -> Value {
        match self.primal()[value].op {
            Op::Constant(Constant::Global(global)) if self.analysis.has_shadow(self.site(value)) => {
                self.twin(value).unwrap_or_else(|| {
                    let (index, data) =
                        (self.place_of_global(global), &self.analysis.program.globals[global]);
                    let is_per_thread = data.is_thread_local && self.analysis.teams.run(self.id);
                    let size = is_per_thread.then(|| self.builder.word(data.ty.size()));
                    self.builder.support(Routine::GlobalShadow, &[&[index], size.as_slice()].concat())
                })
            }
            _ => self.shadows[value].unwrap_or(value),
        }
    }

    fn lane(&mut self) -> Value {
        if self.analysis.request.width > 1 {
            self.builder.support(Routine::Lane, &[])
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
    /// `start` may be a marked address of the primal.
    is_borrowed: bool,
}
