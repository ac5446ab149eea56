//! The memory graph: where each pointer may lead, and what type each byte has.
//!
//! Its nodes are abstract objects (a variable, an allocation site, an argument, what an argument
//! leads to) and SSA values. Each holds facts about sets of its offsets. Moving bytes, in memory or
//! in registers, moves their facts: pointers and taints forwards, and types in both directions.
//! The graph covers the whole request at once, so its cost does not depend on the number of call paths.

mod facts;
mod home;
mod layout;
mod movement;
mod offsets;
mod regions;
mod solve;

pub use facts::Taint;
pub use layout::{Content, Part, Trust};
pub use movement::Movement;
pub use offsets::{FAR, Offsets};
pub use regions::Regions;

use crate::ir::*;
use crate::request::{Activity, Identity, Request};
use cranelift_entity::PrimaryMap;
use facts::{Facts, What};
use home::Home;

entity!(/** Memory that the graph does not tell apart. */ Object, "object");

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
    /// It is outside memory that is declared, read and written as such floats. Copies from it do not count.
    pub array_of: Option<FloatKind>,
    /// Only such an array points at it, so most likely a copy has brought a wrong type back there.
    pub is_conjectured: bool,
    /// Some float in it is not aligned.
    is_packed: bool,
    facts: Facts,
}

impl ObjectData {
    /// Whether the request itself allocates it.
    pub fn is_internal(&self) -> bool {
        matches!(self.origin, Origin::Stack(_) | Origin::Heap(_))
    }

    /// The objects whose addresses it may hold.
    pub fn pointees(&self) -> impl Iterator<Item = Object> {
        self.facts.targets().map(|target| target.object)
    }

    pub fn may_be_used_as_floats(&self) -> bool {
        self.facts.any_floats()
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
    home: Home,
}

/// The bytes that an access may cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub object: Object,
    pub at: Offsets,
    pub length: i64,
}

impl Span {
    pub fn whole(object: Object) -> Span {
        Span { object, at: Offsets::ANY, length: 1 }
    }

    /// Whether the graph cannot tell which of the object's scalars it covers.
    fn is_lost(&self) -> bool {
        self.at.are_closer_than(self.length.min(POINTER_BYTES as i64) as u64)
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
    /// A union may hold a string, so its other members seem to point at the library's memory.
    pub has_lent_union: bool,
}

impl Graph {
    pub fn new(program: &Program, request: &Request) -> Graph {
        let mut graph = solve::solve(program, request);
        let outside = graph.objects.iter().filter(|(_, data)| data.escaped || !data.is_internal());
        for object in graph.reachable(outside.map(|(object, _)| object)) {
            graph.objects[object].exposed = true;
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
            })
        };
        self.targets(pointer).filter_map(within).collect()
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
        program[site].ty.float_kind().is_some() || self.values[site].any_floats()
    }

    pub fn is_tainted(&self, site: Site, taint: Taint) -> bool {
        self.values[site].iter().any(|fact| fact.what == What::Taint(taint))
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

/// The length of a copy or a fill, or [`FAR`] if it is not a constant.
pub fn length_of(function: &Function, length: Value) -> i64 {
    function.int_constant(length).map_or(FAR, |bytes| bytes.min(FAR as u128) as i64)
}

/// How many bytes a hook's array has.
fn extent_of(numbers: external::Numbers) -> i64 {
    let bytes = numbers.count.zip(numbers.kind).map(|(count, kind)| count.saturating_mul(kind.size()));
    bytes.map_or(FAR, |bytes| bytes.clamp(1, FAR as u64) as i64)
}
