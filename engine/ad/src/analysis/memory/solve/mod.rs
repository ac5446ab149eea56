//! Uniformities facts through the program until nothing changes, or the budget is spent.

mod instructions;
mod library;
mod outside;
mod seeds;

use super::facts::{Fact, Scalar, Taint, What, declared};
use super::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

/// The budget, in facts that are looked at: a few seconds' worth, and more for each instruction.
const BUDGET: usize = 30_000_000;
const BUDGET_OF_FRAMEWORK: usize = 1_000_000;
const BUDGET_PER_INSTRUCTION: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Value(Site),
    Object(Object),
}

struct Solver<'p> {
    program: &'p Program,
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
    thrown: Option<Object>,
    /// The part of an inner tape that has each mark.
    tapes: FxHashMap<u64, Object>,
    returned: cranelift_entity::SecondaryMap<FunctionId, &'p [Value]>,
    /// The instructions of the root that stand in no loop.
    runs_once: cranelift_entity::EntitySet<Value>,
    work: usize,
}

/// Absent if that would take too long.
pub fn solve(program: &Program, request: &Request) -> Option<Graph> {
    let start = Site { function: Program::root(), value: Value::from_u32(0) };
    let mut solver = Solver {
        program,
        graph: Graph::without_facts(program, request),
        current: (start, true),
        queue: program.instructions().map(|(site, _)| (site, true)).collect(),
        queued: SiteMap::default(),
        watchers: FxHashMap::default(),
        watching: FxHashSet::default(),
        outside: Default::default(),
        named: FxHashSet::default(),
        thrown: None,
        tapes: FxHashMap::default(),
        returned: Default::default(),
        runs_once: Default::default(),
        work: 0,
    };
    // Without tags, the coarse graph leads to a refusal.
    let base = if request.is_framework && request.can_tag() { BUDGET_OF_FRAMEWORK } else { BUDGET };
    let budget =
        (base + BUDGET_PER_INSTRUCTION * solver.queue.len()) * if request.can_tag() { 1 } else { 10 };
    solver.seed_objects(request);
    solver.seed_values();
    while let Some((site, first)) = solver.queue.pop_front() {
        solver.queued[site] = false;
        solver.current = (site, first);
        solver.visit(site);
        if solver.work > budget {
            return None;
        }
    }
    Some(solver.graph)
}

/// Whether a float keeps it: its type says what else it is.
fn is_of_address(fact: &Fact) -> bool {
    matches!(fact.what, What::Points(_) | What::Taint(Taint::Lost))
}

fn taint(taint: Taint, length: i64) -> Fact {
    Fact { at: Offsets::run(0, 1, length), what: What::Taint(taint) }
}

fn points(object: Object, at: Offsets) -> Fact {
    Fact { at: Offsets::ZERO, what: What::Points(Target { object, at }) }
}

fn claims(ty: &Type) -> Vec<Fact> {
    declared(ty).into_iter().map(|(at, scalar)| Fact { at, what: What::Claim(scalar) }).collect()
}

/// The facts about the first `length` bytes.
fn within(facts: &[Fact], length: i64) -> Vec<Fact> {
    facts.iter().filter_map(|fact| Some(Fact { at: fact.at.clip(0, length - 1)?, ..*fact })).collect()
}

/// What holding a value of this type proves about its bytes. Integers may carry anything.
fn proven(ty: &Type) -> Vec<Fact> {
    let typed = ty.leaves().into_iter().filter(|(_, leaf)| !matches!(leaf.element(), Type::Int(_)));
    let place = |(start, leaf): (u64, Type)| {
        claims(&leaf).into_iter().map(move |fact| Fact { at: fact.at.shift(start as i64), ..fact })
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
        let object = self.graph.objects.push(ObjectData::new(origin, size, duplicated_by));
        if duplicated_by.is_some() {
            self.put(Place::Object(object), Offsets::ANY, &[taint(Taint::Input, 1)]);
        } else if matches!(origin, Origin::Behind(_) | Origin::Thrown) {
            self.alias(object);
        }
        object
    }

    /// The object may have other names, and so may all that it leads to.
    fn alias(&mut self, object: Object) {
        let mut pending = vec![object];
        while let Some(object) = pending.pop() {
            let data = &mut self.graph.objects[object];
            let is_constant = matches!(data.origin, Origin::Global(id) if self.program.globals[id].constant);
            if !is_constant && !std::mem::replace(&mut data.is_aliased, true) {
                pending.extend(data.pointees());
                self.put(Place::Object(object), Offsets::ANY, &[taint(Taint::Unseen, 1)]);
            }
        }
    }

    fn give_type(&mut self, object: Object, at: Offsets, ty: &Type) {
        self.put(Place::Object(object), at, &claims(ty));
    }

    /// There may be any number of elements.
    fn give_array_type(&mut self, object: Object, at: Offsets, element: &Type) {
        self.give_type(
            object,
            at,
            &Type::Array(FAR as u64 / element.stride().max(1), element.clone().into()),
        );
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
        let are_floats = [from, to].iter().all(|end| self.program[end.0].ty.float_kind().is_some());
        for ((source, start), (sink, end), is_forwards) in [(from, to, true), (to, from, false)] {
            // A pointer may pass a union's float on. Only the caller's bytes need to be told so.
            let is_between_pointers = [source, sink].iter().all(|&end| self.program[end].ty.is_pointer())
                && !self.graph.values[sink].has(Taint::Input);
            let moves = |fact: &Fact| match is_forwards {
                true => !are_floats || is_of_address(fact),
                false => !are_floats && fact.is_claim() && !is_between_pointers,
            };
            let mut seen = Vec::new();
            for fact in self.facts(source).into_iter().filter(moves) {
                fact.window(Offsets::exact(start as i64), length as i64, POINTER_BYTES as i64, &mut |fact| {
                    seen.push(fact)
                });
            }
            self.put(Place::Value(sink), Offsets::exact(end as i64), &seen);
        }
    }

    /// What an access may cover through one of its operands.
    fn spans_of(&mut self, access: Site, operand: usize) -> Vec<Span> {
        self.watch(Place::Value(access.with(self.program[access].args[operand])));
        self.graph.spans_of(self.program, access, operand)
    }

    fn spans(&mut self, pointer: Site, length: i64) -> Vec<Span> {
        self.watch(Place::Value(pointer));
        self.graph.spans(pointer, length)
    }

    /// The chosen facts of the spans, counted from their start.
    fn gather(&mut self, spans: &[Span], chosen: impl Fn(&Fact) -> bool) -> Vec<Fact> {
        for span in spans {
            self.watch(Place::Object(span.object));
        }
        let found = self.graph.gather(spans, chosen);
        self.work += spans.iter().map(|span| self.graph.objects[span.object].facts.len()).sum::<usize>()
            * found.cost();
        found.iter().collect()
    }

    fn scatter(&mut self, spans: &[Span], facts: &[Fact]) {
        for span in spans {
            self.put(Place::Object(span.object), span.at, &within(facts, span.length));
            let is_misaligned = |fact: &Fact| {
                let size = fact.what.size().min(POINTER_BYTES as i64);
                let is_aligned = i64::from(span.align) >= size || span.at.are_multiples_of(size);
                fact.is_float() && !(is_aligned && fact.at.are_multiples_of(size))
            };
            if !self.graph.objects[span.object].is_packed && facts.iter().any(is_misaligned) {
                self.graph.objects[span.object].is_packed = true;
                self.wake(Place::Object(span.object));
            }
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
        let mut facts = if ty.is_aggregate() { Vec::new() } else { proven(ty) };
        facts.extend(self.graph.values[site].iter());
        self.work += facts.len();
        facts
    }

    fn put(&mut self, place: Place, start: Offsets, facts: &[Fact]) {
        let mut changed = false;
        let known = match place {
            Place::Value(site) => &self.graph.values[site],
            Place::Object(object) => &self.graph.objects[object].facts,
        };
        self.work += facts.len() * known.cost();
        for fact in facts {
            let fact = Fact { at: fact.at.plus(start), ..*fact };
            changed |= match place {
                Place::Value(site) => self.put_in_value(site, fact),
                Place::Object(object) => self.put_in_object(object, fact),
            };
        }
        if changed {
            self.wake(place);
        }
    }

    fn wake(&mut self, place: Place) {
        for &site in self.watchers.get(&place).into_iter().flatten() {
            if !std::mem::replace(&mut self.queued[site], true) {
                self.queue.push_back((site, false));
            }
        }
    }

    /// Integers and pointers may carry anything. A float is what its type says, though it may hold an address.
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
                (Type::Pointer(_), What::Claim(scalar)) if !scalar.is_float() && !ty.is_aggregate() => false,
                (Type::Pointer(_), What::Claim(Scalar::Plain(_))) => false,
                (Type::Pointer(_), _) | (Type::Float(_), What::Points(_) | What::Taint(Taint::Lost)) => {
                    facts.insert(Fact { at, ..fact })
                }
                (_, What::Claim(scalar)) if ty.is_aggregate() && own == Some(scalar) => {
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
                self.alias(target.object);
            }
            return false;
        }
        let is_constant = matches!(data.origin, Origin::Global(id) if self.program.globals[id].constant);
        if is_constant && !fact.is_claim() {
            return false;
        }
        let bounds = data.size.map_or((-FAR, FAR), |size| (0, size as i64 - 1));
        let Some(at) = fact.at.clip(bounds.0, bounds.1) else { return false };
        let changed = data.facts.insert(Fact { at, ..fact });
        match fact.what {
            What::Claim(scalar) if changed && scalar.is_pointer() && !data.is_internal() => {
                self.add_initial_pointer(object, at)
            }
            What::Points(target) if changed && data.is_aliased => self.alias(target.object),
            _ => {}
        }
        changed
    }
}
