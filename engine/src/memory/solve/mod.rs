//! Spreads facts through the program until nothing changes.

mod casts;
mod instructions;
mod layouts;
mod library;
mod members;
mod outside;
mod seeds;
mod walks;

use super::facts::{Evidence, Fact, Facts, Scalar, Taint, What, declared};
use super::*;
use layouts::{Basis, Layout};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Value(Site),
    Object(Object),
}

struct Solver<'p> {
    program: &'p Program,
    relaxed_aliasing: bool,
    graph: Graph,
    /// The instruction being visited, and whether for the first time.
    current: (Site, bool),
    queue: VecDeque<(Site, bool)>,
    queued: SiteMap<bool>,
    /// The instructions to visit again when a place learns something.
    watchers: FxHashMap<Place, Vec<Site>>,
    watching: FxHashSet<(Object, Site)>,
    outside: outside::Outside,
    /// The records whose members the program names, by their places and types.
    named: FxHashSet<(Target, Option<Handle>)>,
    /// The types that the program gives to each object.
    layouts: cranelift_entity::SecondaryMap<Object, Vec<Layout>>,
    members: members::Members,
    /// The caller's objects that may be of any class that a virtual call tries, so that their types disagree.
    polymorphic: FxHashSet<Object>,
    /// The first bytes of the objects that the library changes.
    lent: FxHashSet<Span>,
    thrown: Option<Object>,
    /// The part of an inner tape that has each mark.
    tapes: FxHashMap<u64, Object>,
    returned: cranelift_entity::SecondaryMap<FunctionId, &'p [Value]>,
}

pub fn solve(program: &Program, request: &Request) -> Graph {
    let start = Site { function: Program::root(), value: Value::from_u32(0) };
    let mut solver = Solver {
        program,
        relaxed_aliasing: request.relaxed_aliasing,
        graph: Graph {
            objects: PrimaryMap::new(),
            values: SiteMap::default(),
            movements: SiteMap::default(),
            allocated: SiteMap::default(),
            has_lent_union: false,
        },
        current: (start, true),
        queue: program.instructions().map(|(site, _)| (site, true)).collect(),
        queued: SiteMap::default(),
        watchers: FxHashMap::default(),
        watching: FxHashSet::default(),
        outside: Default::default(),
        named: FxHashSet::default(),
        layouts: Default::default(),
        members: Default::default(),
        polymorphic: FxHashSet::default(),
        lent: FxHashSet::default(),
        thrown: None,
        tapes: FxHashMap::default(),
        returned: Default::default(),
    };
    solver.seed_objects(request);
    solver.seed_values();
    while !solver.queue.is_empty() {
        while let Some((site, first)) = solver.queue.pop_front() {
            solver.queued[site] = false;
            solver.current = (site, first);
            solver.visit(site);
        }
        solver.revisit_overlaid_members();
    }
    solver.polymorphic.iter().for_each(|&object| solver.graph.objects[object].facts.forget_twins());
    solver.mark_float_arrays();
    solver.mark_conjectures();
    solver.graph.has_lent_union =
        solver.lent.iter().any(|&span| solver.layouts[span.object].iter().any(|it| it.has_union(span)));
    solver.graph
}

fn is_claim(fact: &Fact) -> bool {
    matches!(fact.what, What::Claim(..))
}

fn is_float_claim(fact: &Fact) -> bool {
    matches!(fact.what, What::Claim(scalar, _) if scalar.is_float())
}

fn is_of_pointer(fact: &Fact) -> bool {
    match fact.what {
        What::Claim(scalar, _) => scalar.is_pointer(),
        What::Points(_) => true,
        What::Taint(_) => false,
    }
}

fn taint(taint: Taint, length: i64) -> Fact {
    Fact { at: Offsets::run(0, 1, length), what: What::Taint(taint) }
}

fn points(object: Object, at: Offsets) -> Fact {
    Fact { at: Offsets::ZERO, what: What::Points(Target { object, at, home: Home::ANYWHERE }) }
}

fn claims(ty: &Type, why: Evidence) -> Vec<Fact> {
    declared(ty).into_iter().map(|(at, scalar)| Fact { at, what: What::Claim(scalar, why) }).collect()
}

/// The facts about the first `length` bytes.
fn within(facts: &[Fact], length: i64) -> Vec<Fact> {
    facts.iter().filter_map(|fact| Some(Fact { at: fact.at.clip(0, length - 1)?, ..*fact })).collect()
}

/// What holding a value of this type proves about its bytes. Integers may carry anything.
fn proven(ty: &Type) -> Vec<Fact> {
    let typed = ty.leaves().into_iter().filter(|(_, leaf)| !matches!(leaf.element(), Type::Int(_)));
    let place = |(start, leaf): (u64, Type)| {
        claims(&leaf, Evidence::Use)
            .into_iter()
            .map(move |fact| Fact { at: fact.at.shift(start as i64), ..fact })
    };
    typed.flat_map(place).collect()
}

impl Solver<'_> {
    fn add_object(
        &mut self,
        origin: Origin,
        size: Option<u64>,
        duplicated_by: Option<(usize, Activity)>,
    ) -> Object {
        let mut facts = Facts::default();
        if duplicated_by.is_some() {
            facts.insert(Fact { at: Offsets::ANY, what: What::Taint(Taint::Input) });
        }
        self.graph.objects.push(ObjectData {
            origin,
            size,
            escaped: false,
            exposed: false,
            array_of: None,
            is_conjectured: false,
            is_packed: false,
            duplicated_by,
            facts,
        })
    }

    /// Tells a value some facts about its own bytes.
    fn tell(&mut self, site: Site, facts: &[Fact]) {
        self.put(Place::Value(site), Offsets::ZERO, facts);
    }

    fn taint_whole(&mut self, site: Site, kind: Taint) {
        self.tell(site, &[taint(kind, self.program[site].ty.size() as i64)]);
    }

    /// The same bytes are in both values.
    fn relate(&mut self, from: (Site, u64), to: (Site, u64), length: u64) {
        if [from, to].iter().all(|end| self.program[end.0].ty.float_kind().is_some()) {
            return;
        }
        for ((source, start), (sink, end), all) in [(from, to, true), (to, from, false)] {
            let mut seen = Vec::new();
            // A pointer may pass a union's float on, but that says nothing about its other sources.
            let has_pointer = [source, sink].iter().any(|&end| self.program[end].ty.is_pointer());
            let goes_back = |fact: &Fact| is_claim(fact) && !(has_pointer && is_float_claim(fact));
            for fact in self.facts(source).into_iter().filter(|fact| all || goes_back(fact)) {
                fact.window(Offsets::exact(start as i64), length as i64, &mut |fact| seen.push(fact));
            }
            self.put(Place::Value(sink), Offsets::exact(end as i64), &seen);
        }
    }

    fn spans(&mut self, pointer: Site, length: i64) -> Vec<Span> {
        self.watch(Place::Value(pointer));
        self.graph.spans(pointer, length)
    }

    /// The chosen facts of the spans, counted from their start.
    fn gather(&mut self, spans: &[Span], chosen: impl Fn(&Fact) -> bool) -> Vec<Fact> {
        spans.iter().for_each(|span| self.watch(Place::Object(span.object)));
        self.graph.gather(spans, chosen).iter().collect()
    }

    fn scatter(&mut self, spans: &[Span], facts: &[Fact]) {
        for span in spans {
            self.put(Place::Object(span.object), span.at, &within(facts, span.length));
        }
    }

    fn watch(&mut self, place: Place) {
        let (site, first) = self.current;
        let new = match place {
            Place::Value(_) => first,
            Place::Object(object) => self.watching.insert((object, site)),
        };
        if new {
            self.watchers.entry(place).or_default().push(site);
        }
    }

    /// All that is known of a value, which the current instruction will watch.
    fn facts(&mut self, site: Site) -> Vec<Fact> {
        self.watch(Place::Value(site));
        let ty = &self.program[site].ty;
        let mut facts = if ty.is_aggregate() { Vec::new() } else { self.proven_firmly(ty) };
        facts.extend(self.graph.values[site].iter());
        facts
    }

    fn put(&mut self, place: Place, start: Offsets, facts: &[Fact]) {
        let mut changed = false;
        for fact in facts {
            let fact = Fact { at: fact.at.plus(start), ..*fact };
            changed |= match place {
                Place::Value(site) => self.put_in_value(site, fact),
                Place::Object(object) => self.put_in_object(object, fact),
            };
        }
        for &site in self.watchers.get(&place).into_iter().flatten().filter(|_| changed) {
            if !std::mem::replace(&mut self.queued[site], true) {
                self.queue.push_back((site, false));
            }
        }
    }

    /// Floats and pointers are what their types say; only integers take on the types of what they carry.
    /// An ABI may pass a union as a pointer, though, so that can carry a float from register to register.
    fn put_in_value(&mut self, site: Site, fact: Fact) -> bool {
        let ty = &self.program[site].ty;
        let leaves = if ty.is_aggregate() { ty.leaves() } else { vec![(0, ty.clone())] };
        let facts = &mut self.graph.values[site];
        let mut changed = false;
        for (start, leaf) in leaves {
            let Some(at) = fact.at.clip(start as i64, (start + leaf.size()) as i64 - 1) else { continue };
            let own = Scalar::of(leaf.element());
            changed |= match (leaf.element(), fact.what) {
                (Type::Pointer(_), What::Taint(Taint::Foreign)) => {
                    let at = Offsets::run(start as i64, POINTER_BYTES as i64, leaf.lanes().into());
                    facts.insert(Fact { at, ..points(Object::UNKNOWN, Offsets::ANY) })
                }
                (Type::Int(bits), _) if bits % 8 == 0 => facts.insert(Fact { at, ..fact }),
                (Type::Pointer(_), What::Points(_) | What::Taint(Taint::Mangled)) => {
                    facts.insert(Fact { at, ..fact })
                }
                (Type::Pointer(_), What::Claim(Scalar::Float(_), _)) => facts.insert(Fact { at, ..fact }),
                (_, What::Claim(scalar, Evidence::Use | Evidence::Firm))
                    if ty.is_aggregate() && own == Some(scalar) =>
                {
                    facts.insert(Fact { at, ..fact })
                }
                _ => false,
            };
        }
        changed
    }

    fn put_in_object(&mut self, object: Object, fact: Fact) -> bool {
        let data = &mut self.graph.objects[object];
        if object == Object::UNKNOWN {
            if let What::Points(target) = fact.what {
                self.graph.objects[target.object].escaped = true;
            }
            return false;
        }
        let is_constant = matches!(data.origin, Origin::Global(id) if self.program.globals[id].constant);
        if is_constant && !is_claim(&fact) {
            return false;
        }
        let bounds = data.size.map_or((-FAR, FAR), |size| (0, size as i64 - 1));
        let Some(at) = fact.at.clip(bounds.0, bounds.1) else { return false };
        let changed = data.facts.insert(Fact { at, ..fact });
        if changed
            && !data.is_internal()
            && matches!(fact.what, What::Claim(Scalar::Pointer | Scalar::PointerByte, _))
        {
            self.add_initial_pointer(object, at);
        }
        changed
    }
}
