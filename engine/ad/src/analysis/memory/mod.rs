//! The memory graph: an inclusion-based points-to analysis (Andersen's) that also infers the type of each byte.
//!
//! Its nodes are abstract objects (a variable, an allocation site, an argument, what an argument
//! leads to) and SSA values. Each holds facts about sets of its offsets. Moving bytes, in memory or
//! in registers, moves their facts: pointers and taints forwards, and types in both directions.
//!
//! Invariant: the facts of a node cover all that it may hold. None overrules another, so claims that disagree are a
//! conflict, and that memory is tagged. What another route may have written counts as anything. The solver has a
//! budget in proportion to the program; beyond it, the graph says that all memory may be any other.

mod aliasing;
mod coarse;
mod facts;
mod layout;
mod movement;
mod offsets;
mod regions;
mod solve;

pub use aliasing::Aliasing;
pub use facts::Taint;
pub use layout::{Content, Part};
pub use movement::Movement;
pub use offsets::{FAR, Offsets};
pub use regions::Regions;

use crate::ir::*;
use crate::request::{Activity, Identity, Request};
use cranelift_entity::PrimaryMap;
use facts::{Fact, Facts, Scalar, What};

/// Memory that the graph does not tell apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object(u32);
cranelift_entity::entity_impl!(Object, "object");

impl Object {
    /// All memory that comes from code that we cannot see.
    pub const UNKNOWN: Object = Object(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Unknown,
    Stack(Site),
    Heap(Site),
    Global(GlobalId),
    Argument(usize),
    /// All exceptions.
    Thrown,
    /// Reached through pointers that this argument or global held when the request began.
    Behind(Object),
}

pub struct ObjectData {
    pub origin: Origin,
    pub size: Option<u64>,
    /// Code that we cannot see may keep a pointer to it, or free it.
    pub escaped: bool,
    /// It exists before the request, or can be reached after it.
    pub exposed: bool,
    /// The parameter through which the caller gives its shadow.
    pub duplicated_by: Option<(usize, Activity)>,
    /// It is the caller's and has no shadow, or such memory may lead to it. So it may have other names.
    pub is_aliased: bool,
    /// Some float in it may not be aligned.
    is_packed: bool,
    facts: Facts,
}

impl ObjectData {
    fn new(origin: Origin, size: Option<u64>, duplicated_by: Option<(usize, Activity)>) -> ObjectData {
        let facts = Facts::default();
        ObjectData {
            origin,
            size,
            escaped: false,
            exposed: false,
            duplicated_by,
            is_aliased: false,
            is_packed: false,
            facts,
        }
    }

    /// Whether the caller gives a shadow and has no use for the primal memory, which may not even exist.
    pub fn is_shadow_only(&self) -> bool {
        matches!(self.duplicated_by, Some((_, Activity::ShadowOnly)))
    }

    /// Whether the request itself allocates it.
    pub fn is_internal(&self) -> bool {
        matches!(self.origin, Origin::Stack(_) | Origin::Heap(_))
    }

    /// Whether it has no shadow of the caller's, and no known extent to make one for.
    pub fn is_unshadowable(&self) -> bool {
        self.duplicated_by.is_none() && !self.is_internal() && !matches!(self.origin, Origin::Global(_))
    }

    /// The objects whose addresses it may hold.
    pub fn pointees(&self) -> impl Iterator<Item = Object> {
        self.facts.targets().map(|target| target.object)
    }

    pub fn may_be_used_as_floats(&self) -> bool {
        self.facts.any_floats()
    }

    pub fn has_any_type(&self) -> bool {
        self.facts.iter().any(|fact| fact.is_claim())
    }

    /// The kind of its floats, if it is used as nothing else.
    pub fn only_floats(&self) -> Option<FloatKind> {
        let mut claims = self.facts.iter().filter(Fact::is_claim).map(|fact| fact.what);
        match claims.next()? {
            first @ What::Claim(Scalar::Float(kind)) => claims.all(|other| other == first).then_some(kind),
            _ => None,
        }
    }

    /// Whether it is known to hold no floats. For the caller's memory, that takes a type for all of it.
    pub fn holds_no_floats(&self) -> bool {
        let is_enough = |at: Offsets| self.duplicated_by.is_none() || at.last() > FAR / 2;
        !self.facts.any_floats()
            && self.facts.iter().any(|fact| matches!(fact.what, What::Claim(..)) && is_enough(fact.at))
    }
}

/// Where a pointer may lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub object: Object,
    pub at: Offsets,
}

/// The bytes that an access may cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub object: Object,
    pub at: Offsets,
    pub length: i64,
    /// Its address is a multiple of this.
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

pub struct Graph {
    pub objects: PrimaryMap<Object, ObjectData>,
    values: SiteMap<Facts>,
    movements: SiteMap<Option<Movement>>,
    /// The object that a site allocates.
    allocated: SiteMap<Option<Object>>,
    /// The solver has run out of its budget, and nearly all memory is [`Object::UNKNOWN`].
    pub is_coarse: bool,
    /// A derivative reaches some source of [`Taint::Unseen`]. Until then, that taint says nothing about floats.
    pub has_unseen_floats: bool,
}

impl Graph {
    /// The solver is spared a program that is known to be too large for it.
    pub fn new(program: &Program, request: &Request, is_too_large: bool) -> Graph {
        let solved = if is_too_large { None } else { solve::solve(program, request) };
        let mut graph = solved.unwrap_or_else(|| coarse::graph(program, request));
        let outside = graph.objects.iter().filter(|(_, data)| data.escaped || !data.is_internal());
        for object in graph.reachable(outside.map(|(object, _)| object)) {
            graph.objects[object].exposed = true;
        }
        graph
    }

    /// It has the unknown object and the globals, and knows which instructions only move bytes.
    fn without_facts(program: &Program, request: &Request) -> Graph {
        let (objects, values, movements, allocated) = Default::default();
        let mut graph =
            Graph { objects, values, movements, allocated, is_coarse: false, has_unseen_floats: false };
        graph.objects.push(ObjectData { is_aliased: true, ..ObjectData::new(Origin::Unknown, None, None) });
        for (id, global) in &program.globals {
            let mut passed =
                (0..request.parameters.len()).filter(|&index| request.parameters[index].is_whole(id, global));
            let duplicated_by = passed.find_map(|index| duplication(request, index));
            let size = Some(global.ty.size()).filter(|&size| size > 0);
            graph.objects.push(ObjectData::new(Origin::Global(id), size, duplicated_by));
        }
        for (function, body) in &program.functions {
            movement::find_movements(body, |value, movement| {
                graph.movements[Site { function, value }] = Some(movement)
            });
        }
        graph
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

    /// What an access of `length` bytes through the pointer may cover.
    pub fn spans(&self, pointer: Site, length: i64) -> Vec<Span> {
        let within = |Target { object, at, .. }: Target| {
            let data = &self.objects[object];
            let least = if data.is_internal() || data.size.is_some() { 0 } else { -FAR };
            let at = at.clip(least, data.size.map_or(FAR, |size| size as i64 - 1))?;
            Some(Span {
                object,
                at,
                length: length.min(data.size.map_or(FAR, |size| size as i64 - at.first())),
                align: 1,
            })
        };
        self.targets(pointer).filter_map(within).collect()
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
        let mut seen = cranelift_entity::EntitySet::new();
        let mut found: Vec<Object> = from.into_iter().filter(|&object| seen.insert(object)).collect();
        let mut next = 0;
        while let Some(&object) = found.get(next) {
            found.extend(self.objects[object].pointees().filter(|&pointee| seen.insert(pointee)));
            next += 1;
        }
        found
    }

    /// All that a call can reach through its operands.
    pub fn reachable_from(&self, site: Site, operands: &[Value]) -> Vec<Object> {
        self.reachable(
            operands.iter().flat_map(|&arg| self.targets(site.with(arg))).map(|target| target.object),
        )
    }

    /// How the instruction moves its operands' bytes, if that is all it does.
    pub fn movement(&self, site: Site) -> Option<&Movement> {
        self.movements[site].as_ref()
    }

    /// Whether the value may hold floats, bytes of floats, or integers computed from such bytes.
    pub fn holds_floats(&self, program: &Program, site: Site) -> bool {
        let facts = &self.values[site];
        program[site].ty.has_floats() || facts.any_floats() || self.may_be_unseen_floats(site)
    }

    pub fn may_be_unseen_floats(&self, site: Site) -> bool {
        self.has_unseen_floats && self.values[site].has(Taint::Unseen)
    }

    pub fn is_distance(&self, site: Site) -> bool {
        self.values[site].iter().any(|fact| matches!(fact.what, What::Distance(_)))
    }

    pub fn is_tainted(&self, site: Site, taint: Taint) -> bool {
        self.values[site].has(taint)
    }

    /// Whether two distinct objects may be the same memory, in the primal or in their shadows.
    pub fn may_alias(&self, request: &Request, space: Space, pair: [Object; 2]) -> bool {
        let identity = |object: Object| match (self.objects[object].origin, space) {
            (Origin::Argument(index), Space::Shadow) => Some(request.parameters[index].shadow_identity),
            (Origin::Argument(index), _) => Some(request.parameters[index].identity),
            (Origin::Global(global), Space::Primal) => Some(Identity::Global(global, 0)),
            (Origin::Global(_), _) => match self.objects[object].duplicated_by {
                Some((index, _)) => Some(request.parameters[index].shadow_identity),
                None => Some(Identity::Unique),
            },
            (Origin::Unknown | Origin::Thrown | Origin::Behind(_), _) => None,
            (Origin::Stack(_) | Origin::Heap(_), _) => Some(Identity::Unique),
        };
        let private = |object: Object| {
            let data = &self.objects[object];
            if data.is_internal() { !data.exposed } else { identity(object) == Some(Identity::Unique) }
        };
        match pair.map(identity) {
            _ if pair.into_iter().any(private) => false,
            [None, _] | [_, None] => true,
            [Some(Identity::Unique), _] | [_, Some(Identity::Unique)] => false,
            [Some(Identity::Unknown), _] | [_, Some(Identity::Unknown)] => true,
            [Some(Identity::Global(left, _)), Some(Identity::Global(right, _))] => left == right,
            [left, right] => left == right,
        }
    }
}

fn duplication(request: &Request, index: usize) -> Option<(usize, Activity)> {
    let activity = request.parameters[index].activity;
    (activity != Activity::Constant).then_some((index, activity))
}

/// The length of a copy or a fill, or [`FAR`] if it is not a constant.
pub fn length_of(function: &Function, length: Value) -> i64 {
    function.int_constant(length).map_or(FAR, |bytes| bytes.min(FAR as u128) as i64)
}

/// How many bytes a hook's array has.
fn extent_of(numbers: external::Numbers) -> i64 {
    let bytes = numbers.count.zip(numbers.kind).map(|(count, kind)| count.saturating_mul(kind.size()));
    bytes.map_or(FAR, |bytes| bytes.clamp(1, FAR as u64) as i64)
}
