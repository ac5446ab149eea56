//! The memory graph: an inclusion-based points-to analysis (Andersen's) that also infers the type of each
//! byte.
//!
//! # The abstraction
//!
//! The nodes are SSA values and abstract *objects*. An object stands for all the memory that has one
//! [`Origin`]: an allocation site, a global, an argument, or what an argument or a global pointed at when the
//! request began.
//!
//! Each node holds *facts*. A fact says that a float, a pointer to some object, or a [`Taint`] may start at
//! each of a set of byte [`Offsets`]. So the analysis is field-sensitive, even within arrays of records. It
//! is neither flow-sensitive nor context-sensitive: the host supplies context by inlining.
//!
//! # The algorithm
//!
//! An instruction that moves bytes, in memory or between registers, moves their facts. Pointers and taints
//! travel forwards. Types travel in both directions, because a use of bytes as a float says what they were
//! before the move. That is how a float stays known as one while an ABI packs it into an integer. `solve`
//! iterates to a fixed point.
//!
//! # The invariant
//!
//! The facts of a node cover all that it may hold in any run. No fact overrules another: bytes that have two
//! types are [`Content::Mixed`], and linearisation asks for tags there.
//!
//! # What is not known
//!
//! - A pointer from code without a body may lead to [`Object::UNKNOWN`], and what such code can reach has
//!   *escaped*.
//! - Bytes that a file, unknown code or an alias may have written have [`Taint::Unseen`], and may be parts of
//!   floats.
//! - Two objects of the caller's may be the same memory. [`Graph::may_alias`] and [`Aliasing`] say which.
//! - The solver has a budget in proportion to the program. Beyond it, `coarse` supplies a graph in which
//!   nearly any pointer may lead anywhere.
//!
//! # Reading the result
//!
//! `layout` turns facts into the types of values and copies. [`Regions`] records what each instruction reads
//! and writes, which is all that most later passes need.

mod aliasing;
mod coarse;
mod effects;
mod facts;
mod layout;
mod movement;
mod offsets;
mod regions;
mod solve;

pub use aliasing::{Aliasing, Leak};
pub use facts::Taint;
pub use layout::{Content, Part};
pub use movement::Movement;
pub use offsets::{FAR, Offsets};
pub use regions::Regions;

use crate::ir::external::Numbers;
use crate::ir::{FloatKind, Function, GlobalId, Op, Program, Site, SiteMap, Space, Value};
use crate::request::{Activity, Identity, Request};
use cranelift_entity::{EntitySet, PrimaryMap};
use facts::{Fact, Facts, Property};

/// An abstract object: memory that the graph does not tell apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object(u32);
cranelift_entity::entity_impl!(Object, "object");

impl Object {
    /// All memory that comes from code without a body.
    pub const UNKNOWN: Object = Object(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Unknown,
    Stack(Site),
    Heap(Site),
    Global(GlobalId),
    /// What the root's parameter of this index points at.
    Argument(usize),
    /// All exceptions.
    Thrown,
    /// Reached through pointers that this argument or global held when the request began.
    Behind(Object),
}

/// How the caller gives the shadow of an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Duplication {
    /// The index of the root's parameter through which the object is reached.
    pub parameter: usize,
    pub activity: Activity,
}

impl Duplication {
    /// `None` for a constant parameter.
    fn of(request: &Request, parameter: usize) -> Option<Duplication> {
        let activity = request.parameters[parameter].activity;
        (activity != Activity::Constant).then_some(Duplication { parameter, activity })
    }
}

pub struct ObjectData {
    pub origin: Origin,
    pub size: Option<u64>,
    /// Code without a body may keep a pointer to the object, or free it.
    pub escaped: bool,
    /// The object exists before the request, or can be reached after it.
    pub exposed: bool,
    /// Present if the caller gives a shadow.
    pub duplicated_by: Option<Duplication>,
    /// Another object may be the same memory. That holds for the caller's memory without a shadow, and for
    /// all that such memory points at.
    pub is_aliased: bool,
    /// Some float in the object may be misaligned.
    is_packed: bool,
    facts: Facts,
}

impl ObjectData {
    fn new(origin: Origin, size: Option<u64>, duplicated_by: Option<Duplication>) -> ObjectData {
        ObjectData {
            origin,
            size,
            escaped: false,
            exposed: false,
            duplicated_by,
            is_aliased: false,
            is_packed: false,
            facts: Facts::default(),
        }
    }

    /// Whether the caller gives a shadow and has no use for the primal memory, which may not even exist.
    pub fn is_shadow_only(&self) -> bool {
        self.duplicated_by.is_some_and(|by| by.activity == Activity::ShadowOnly)
    }

    /// Whether the request itself allocates the object.
    pub fn is_internal(&self) -> bool {
        matches!(self.origin, Origin::Stack(_) | Origin::Heap(_))
    }

    /// Whether the object is a global that never changes.
    pub fn is_read_only(&self, program: &Program) -> bool {
        matches!(self.origin, Origin::Global(id) if program.globals[id].constant)
    }

    /// Whether the caller gives no shadow, and the engine cannot make one because the object's extent is not
    /// known.
    pub fn is_unshadowable(&self) -> bool {
        self.duplicated_by.is_none() && !self.is_internal() && !matches!(self.origin, Origin::Global(_))
    }

    /// The objects whose addresses this one may hold.
    pub fn pointees(&self) -> impl Iterator<Item = Object> {
        self.facts.targets().map(|target| target.object)
    }

    pub fn may_be_used_as_floats(&self) -> bool {
        self.facts.any_floats()
    }

    pub fn has_any_type(&self) -> bool {
        self.facts.types().next().is_some()
    }

    /// The kind of the object's floats, if it is used as nothing else.
    pub fn only_floats(&self) -> Option<FloatKind> {
        self.facts.only_floats()
    }

    /// Whether the object is known to hold no floats. The caller's duplicated memory may hold some that the
    /// request never uses as such, so there the proof needs a type that repeats without bound.
    pub fn holds_no_floats(&self) -> bool {
        let is_proof = |fact: Fact| self.duplicated_by.is_none() || fact.at.last() > FAR / 2;
        !self.facts.any_floats() && self.facts.iter().filter(Fact::is_type).any(is_proof)
    }
}

/// Where a pointer may lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub object: Object,
    pub at: Offsets,
}

/// The bytes that an access may cover in one object: `length` bytes, from any of the offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub object: Object,
    pub at: Offsets,
    pub length: i64,
    /// The address is a multiple of this.
    align: u32,
}

impl Span {
    pub fn whole(object: Object) -> Span {
        Span { object, at: Offsets::ANY, length: 1, align: 1 }
    }

    pub fn overlaps(&self, other: &Span) -> bool {
        self.object == other.object && self.at.overlaps(self.length, other.at, other.length)
    }
}

/// The result of the analysis.
pub struct Graph {
    pub objects: PrimaryMap<Object, ObjectData>,
    values: SiteMap<Facts>,
    movements: SiteMap<Option<Movement>>,
    /// The object that a site allocates.
    allocated: SiteMap<Option<Object>>,
    /// The solver has run out of its budget, and nearly all memory is [`Object::UNKNOWN`].
    pub is_coarse: bool,
    /// Activity analysis has found that a varied value reaches some source of [`Taint::Unseen`]. Only then
    /// may bytes with that taint carry a derivative.
    pub has_unseen_floats: bool,
}

impl Graph {
    /// With `is_too_large`, the solver is not even tried, and the graph is coarse.
    pub fn new(program: &Program, request: &Request, is_too_large: bool) -> Graph {
        let solved = if is_too_large { None } else { solve::solve(program, request) };
        let mut graph = solved.unwrap_or_else(|| coarse::graph(program, request));
        let outside = graph.objects.iter().filter(|(_, data)| data.escaped || !data.is_internal());
        for object in graph.reachable(outside.map(|(object, _)| object)) {
            graph.objects[object].exposed = true;
        }
        graph
    }

    /// A graph with the unknown object, an object for each global, and the movements of all instructions.
    fn without_facts(program: &Program, request: &Request) -> Graph {
        let mut objects = PrimaryMap::new();
        objects.push(ObjectData { is_aliased: true, ..ObjectData::new(Origin::Unknown, None, None) });
        for (id, global) in &program.globals {
            let duplicated_by = (0..request.parameters.len())
                .filter(|&index| request.parameters[index].is_whole(id, global))
                .find_map(|index| Duplication::of(request, index));
            let size = Some(global.ty.size()).filter(|&size| size > 0);
            objects.push(ObjectData::new(Origin::Global(id), size, duplicated_by));
        }
        let mut movements = SiteMap::default();
        for (function, body) in &program.functions {
            movement::find_movements(body, |value, movement| {
                movements[Site { function, value }] = Some(movement)
            });
        }
        Graph {
            objects,
            values: SiteMap::default(),
            movements,
            allocated: SiteMap::default(),
            is_coarse: false,
            has_unseen_floats: false,
        }
    }

    pub fn global(&self, global: GlobalId) -> Object {
        Object(1 + global.as_u32())
    }

    pub fn allocated_at(&self, site: Site) -> Option<Object> {
        self.allocated[site]
    }

    /// Where the pointers within a value may lead.
    pub fn targets(&self, site: Site) -> impl Iterator<Item = Target> {
        self.values[site].targets()
    }

    /// The objects that the pointers within a value may lead to. One may be listed several times.
    pub fn target_objects(&self, site: Site) -> impl Iterator<Item = Object> {
        self.targets(site).map(|target| target.object)
    }

    /// What an access of `length` bytes through the pointer may cover. Offsets outside an object are left
    /// out.
    pub fn spans(&self, pointer: Site, length: i64) -> Vec<Span> {
        let span_of = |Target { object, at }: Target| {
            let data = &self.objects[object];
            let (at, room) = match data.size {
                Some(size) => {
                    let at = at.clip(0, size as i64 - 1)?;
                    (at, size as i64 - at.first())
                }
                None if data.is_internal() => (at.clip(0, FAR)?, FAR),
                // The caller's pointer may lead into the middle of its memory.
                None => (at.clip(-FAR, FAR)?, FAR),
            };
            Some(Span { object, at, length: length.min(room), align: 1 })
        };
        self.targets(pointer).filter_map(span_of).collect()
    }

    /// What a load, a store, a copy or a fill may cover through one of its operands.
    pub fn spans_of(&self, program: &Program, access: Site, operand: usize) -> Vec<Span> {
        let (function, inst) = (&program.functions[access.function], &program[access]);
        let (length, align) = match &inst.op {
            Op::Load(it) => (inst.ty.size() as i64, it.align),
            Op::Store(it) => (function[inst.args[0]].ty.size() as i64, it.align),
            Op::Copy(it) => (length_of(function, inst.args[2]), it.aligns[operand]),
            Op::Fill => (length_of(function, inst.args[2]), 1),
            other => unreachable!("{other:?} is no access"),
        };
        let spans = self.spans(access.with(inst.args[operand]), length);
        spans.into_iter().map(|span| Span { align: align.max(1), ..span }).collect()
    }

    /// The objects, and all that pointers within them lead to.
    pub fn reachable(&self, from: impl IntoIterator<Item = Object>) -> Vec<Object> {
        let mut seen = EntitySet::new();
        let mut found: Vec<Object> = from.into_iter().filter(|&object| seen.insert(object)).collect();
        let mut next = 0;
        while let Some(&object) = found.get(next) {
            found.extend(self.objects[object].pointees().filter(|&pointee| seen.insert(pointee)));
            next += 1;
        }
        found
    }

    /// All that a call can reach through these operands.
    pub fn reachable_from(&self, call: Site, operands: &[Value]) -> Vec<Object> {
        self.reachable(operands.iter().flat_map(|&operand| self.target_objects(call.with(operand))))
    }

    /// How the instruction moves its operands' bytes, if that is all it does.
    pub fn movement(&self, site: Site) -> Option<&Movement> {
        self.movements[site].as_ref()
    }

    /// Whether the value may hold floats, bytes of floats, or integers computed from such bytes.
    pub fn holds_floats(&self, program: &Program, site: Site) -> bool {
        program[site].ty.has_floats() || self.values[site].any_floats() || self.may_be_unseen_floats(site)
    }

    pub fn may_be_unseen_floats(&self, site: Site) -> bool {
        self.has_unseen_floats && self.values[site].has(Taint::Unseen)
    }

    /// Whether the integer may be the difference of two addresses.
    pub fn is_distance(&self, site: Site) -> bool {
        self.values[site].iter().any(|fact| matches!(fact.property, Property::Distance(_)))
    }

    pub fn is_tainted(&self, site: Site, taint: Taint) -> bool {
        self.values[site].has(taint)
    }

    /// Whether two distinct objects may be the same memory, in the primal or in their shadows.
    pub fn may_alias(&self, request: &Request, space: Space, pair: [Object; 2]) -> bool {
        let identity = |object: Object| self.identity(request, space, object);
        let is_private = |object: Object| {
            let data = &self.objects[object];
            if data.is_internal() { !data.exposed } else { identity(object) == Some(Identity::Unique) }
        };
        if pair.into_iter().any(is_private) {
            return false;
        }
        match pair.map(identity) {
            [None, _] | [_, None] => true,
            [Some(Identity::Unique), _] | [_, Some(Identity::Unique)] => false,
            [Some(Identity::Unknown), _] | [_, Some(Identity::Unknown)] => true,
            [Some(Identity::Global(left, _)), Some(Identity::Global(right, _))] => left == right,
            [left, right] => left == right,
        }
    }

    /// Which memory the object or its shadow is. `None` if it may even be a block that the request has
    /// allocated and exposed, which an argument cannot be.
    fn identity(&self, request: &Request, space: Space, object: Object) -> Option<Identity> {
        let data = &self.objects[object];
        match (data.origin, space) {
            (Origin::Argument(index), Space::Shadow) => Some(request.parameters[index].shadow_identity),
            (Origin::Argument(index), _) => Some(request.parameters[index].identity),
            (Origin::Global(global), Space::Primal) => Some(Identity::Global(global, 0)),
            (Origin::Global(_), _) => match data.duplicated_by {
                Some(by) => Some(request.parameters[by.parameter].shadow_identity),
                None => Some(Identity::Unique),
            },
            (Origin::Unknown | Origin::Thrown | Origin::Behind(_), _) => None,
            (Origin::Stack(_) | Origin::Heap(_), _) => Some(Identity::Unique),
        }
    }
}

/// The length of a copy or a fill, or [`FAR`] if it is not a constant.
pub fn length_of(function: &Function, length: Value) -> i64 {
    function.int_constant(length).map_or(FAR, |bytes| bytes.min(FAR as u128) as i64)
}

/// How many bytes an array of BLAS or MPI has, or [`FAR`] if that is not known.
pub fn extent_of(numbers: Numbers) -> i64 {
    numbers.size.map_or(FAR, |bytes| bytes.clamp(1, FAR as u64) as i64)
}
