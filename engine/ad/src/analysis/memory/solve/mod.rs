//! The worklist solver of the memory graph.
//!
//! Every instruction is visited once, and its transfer function adds facts to values and objects. A visit
//! *watches* each node whose facts it reads. When a node gains a fact, its watchers are queued again. So the
//! constraints are never built as a graph: the instructions are the constraints, and loads and stores find
//! their objects as the points-to sets grow.
//!
//! Invariant: facts are only added or widened, and an instruction that is not in the queue has seen all the
//! facts of the nodes that it watches. An empty queue is therefore a fixed point.
//!
//! The solver counts the facts that it handles, so the result does not depend on the machine's speed. Beyond
//! the budget it gives up and returns nothing, because a partial solution would not cover every run.

mod arithmetic;
mod instructions;
mod library;
mod outside;
mod seeds;

use super::facts::{Fact, Property, Scalar, declared_types};
use super::{Duplication, FAR, Graph, Object, ObjectData, Offsets, Origin, Span, Taint, Target};
use crate::ir::{Handle, Move, POINTER_BYTES, Program, Site, SiteMap, Type, Value};
use crate::request::Request;
use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

/// The budget, in facts that are handled: a few seconds' worth, and more for each instruction.
const BUDGET: usize = 30_000_000;
const BUDGET_OF_FRAMEWORK: usize = 1_000_000;
const BUDGET_PER_INSTRUCTION: usize = 100;
/// Without tags the coarse graph leads to a refusal, so the solver tries this many times as long.
const PATIENCE_WITHOUT_TAGS: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(Site),
    Object(Object),
}

#[derive(Clone, Copy)]
struct Visit {
    site: Site,
    is_first: bool,
}

struct Solver<'p> {
    program: &'p Program,
    graph: Graph,
    current: Visit,
    queue: VecDeque<Visit>,
    is_queued: SiteMap<bool>,
    /// The instructions to visit again when a node gains a fact.
    watchers: FxHashMap<Node, Vec<Site>>,
    /// The pairs in `watchers` whose node is an object.
    watched_objects: FxHashSet<(Object, Site)>,
    outside: outside::Outside,
    /// The record types that have been given to each target already.
    typed_records: FxHashSet<(Target, Option<Handle>)>,
    /// The one object for all exceptions, once it is needed.
    thrown: Option<Object>,
    /// The object for each mark that pairs a push with its pop on an inner derivative's tape.
    tapes: FxHashMap<u64, Object>,
    /// The instructions of the root that stand in no loop.
    runs_once: EntitySet<Value>,
    /// How much of the budget has been spent.
    work: usize,
}

/// The graph at its fixed point, or `None` if the budget runs out first.
pub fn solve(program: &Program, request: &Request) -> Option<Graph> {
    let start = Site { function: Program::root(), value: Value::from_u32(0) };
    let mut solver = Solver {
        program,
        graph: Graph::without_facts(program, request),
        current: Visit { site: start, is_first: true },
        queue: program.instructions().map(|(site, _)| Visit { site, is_first: true }).collect(),
        is_queued: SiteMap::default(),
        watchers: FxHashMap::default(),
        watched_objects: FxHashSet::default(),
        outside: outside::Outside::default(),
        typed_records: FxHashSet::default(),
        thrown: None,
        tapes: FxHashMap::default(),
        runs_once: EntitySet::new(),
        work: 0,
    };
    let budget = budget(request, solver.queue.len());
    solver.seed_objects(request);
    solver.seed_values();
    while let Some(visit) = solver.queue.pop_front() {
        solver.is_queued[visit.site] = false;
        solver.current = visit;
        solver.visit(visit.site);
        if solver.work > budget {
            return None;
        }
    }
    Some(solver.graph)
}

fn budget(request: &Request, instructions: usize) -> usize {
    let base = if request.can_give_up_analysis_early() { BUDGET_OF_FRAMEWORK } else { BUDGET };
    let budget = base + BUDGET_PER_INSTRUCTION * instructions;
    if request.can_tag() { budget } else { budget * PATIENCE_WITHOUT_TAGS }
}

/// Whether the fact describes an address. A value of float type keeps no other facts.
fn is_about_address(fact: &Fact) -> bool {
    matches!(fact.property, Property::PointsTo(_) | Property::Taint(Taint::Lost))
}

/// The objects that the facts point at.
fn objects_in(facts: &[Fact]) -> Vec<Object> {
    facts.iter().filter_map(|fact| Some(fact.target()?.object)).collect()
}

/// The facts about the first `length` bytes.
fn within(facts: &[Fact], length: i64) -> Vec<Fact> {
    facts.iter().filter_map(|fact| Some(Fact { at: fact.at.clip(0, length - 1)?, ..*fact })).collect()
}

/// What the type of a value implies about its bytes. An integer may carry anything, and so implies nothing.
fn implied_types(ty: &Type) -> Vec<Fact> {
    let mut facts = Vec::new();
    for (start, leaf) in ty.leaves() {
        if !matches!(leaf.element(), Type::Int(_)) {
            let types = declared_types(&leaf).into_iter();
            facts.extend(types.map(|fact| Fact { at: fact.at.shift(start as i64), ..fact }));
        }
    }
    facts
}

impl Solver<'_> {
    fn add_object(
        &mut self,
        origin: Origin,
        size: Option<u64>,
        duplicated_by: Option<Duplication>,
    ) -> Object {
        let object = self.graph.objects.push(ObjectData::new(origin, size, duplicated_by));
        if duplicated_by.is_some() {
            self.taint_object(object, Taint::Input);
        } else if matches!(origin, Origin::Behind(_) | Origin::Thrown) {
            self.mark_aliased(object);
        }
        object
    }

    /// Notes that the object may have other names, and so may all that it leads to.
    fn mark_aliased(&mut self, object: Object) {
        let mut pending = vec![object];
        while let Some(object) = pending.pop() {
            let data = &mut self.graph.objects[object];
            if data.is_aliased || data.is_read_only(self.program) {
                continue;
            }
            data.is_aliased = true;
            pending.extend(data.pointees());
            self.taint_object(object, Taint::Unseen);
        }
    }

    fn taint_object(&mut self, object: Object, taint: Taint) {
        self.add(Node::Object(object), Offsets::ANY, &[Fact::taint(taint, 1)]);
    }

    fn give_type(&mut self, object: Object, at: Offsets, ty: &Type) {
        self.add(Node::Object(object), at, &declared_types(ty));
    }

    /// Says that an array of any length starts at the offsets.
    fn give_array_type(&mut self, object: Object, at: Offsets, element: &Type) {
        let count = FAR as u64 / element.stride().max(1);
        self.give_type(object, at, &Type::Array(count, element.clone().into()));
    }

    fn add_to_value(&mut self, site: Site, facts: &[Fact]) {
        self.add(Node::Value(site), Offsets::ZERO, facts);
    }

    fn taint_whole(&mut self, site: Site, kind: Taint) {
        self.add_to_value(site, &[Fact::taint(kind, self.program[site].ty.size() as i64)]);
    }

    /// Bytes are copied from one value to another. All their facts go forwards, and their types go backwards
    /// too.
    fn copy_facts(&mut self, source: Site, destination: Site, step: Move) {
        let types = [source, destination].map(|site| &self.program[site].ty);
        let are_floats = types.iter().all(|ty| ty.float_kind().is_some());
        let are_pointers = types.iter().all(|ty| ty.is_pointer());

        let mut forwards = self.facts(source);
        forwards.retain(|fact| !are_floats || is_about_address(fact));
        self.add_window(&forwards, step.from, step.size, destination, step.to);

        // A pointer may carry the float of a union. Only the caller's bytes have no other way to learn that
        // type.
        let needs_types = !are_floats && (!are_pointers || self.graph.values[source].has(Taint::Input));
        let mut backwards = self.facts(destination);
        backwards.retain(|fact| needs_types && fact.is_type());
        self.add_window(&backwards, step.to, step.size, source, step.from);
    }

    /// Takes what the facts say about `size` bytes at offset `from`, and adds that to a value at offset `to`.
    fn add_window(&mut self, facts: &[Fact], from: u64, size: u64, value: Site, to: u64) {
        let mut window = Vec::new();
        for fact in facts {
            fact.window(Offsets::exact(from as i64), size as i64, POINTER_BYTES as i64, &mut |fact| {
                window.push(fact)
            });
        }
        self.add(Node::Value(value), Offsets::exact(to as i64), &window);
    }

    /// What an access may cover through one of its operands.
    fn spans_of(&mut self, access: Site, operand: usize) -> Vec<Span> {
        self.watch(Node::Value(access.with(self.program[access].args[operand])));
        self.graph.spans_of(self.program, access, operand)
    }

    fn spans(&mut self, pointer: Site, length: i64) -> Vec<Span> {
        self.watch(Node::Value(pointer));
        self.graph.spans(pointer, length)
    }

    /// The chosen facts about the spans, with offsets that count from the spans' starts. Their objects are
    /// watched.
    fn facts_in(&mut self, spans: &[Span], chosen: impl Fn(&Fact) -> bool) -> Vec<Fact> {
        for span in spans {
            self.watch(Node::Object(span.object));
        }
        let found = self.graph.facts_in(spans, chosen);
        self.work += spans.iter().map(|span| self.graph.objects[span.object].facts.len()).sum::<usize>()
            * found.cost();
        found.iter().collect()
    }

    /// Adds facts whose offsets count from the spans' starts.
    fn add_to_spans(&mut self, spans: &[Span], facts: &[Fact]) {
        for span in spans {
            self.add(Node::Object(span.object), span.at, &within(facts, span.length));
            let is_misaligned = |fact: &Fact| {
                let size = fact.property.size().min(POINTER_BYTES as i64);
                let is_aligned = i64::from(span.align) >= size || span.at.are_multiples_of(size);
                fact.is_float() && !(is_aligned && fact.at.are_multiples_of(size))
            };
            if !self.graph.objects[span.object].is_packed && facts.iter().any(is_misaligned) {
                self.graph.objects[span.object].is_packed = true;
                self.wake(Node::Object(span.object));
            }
        }
    }

    /// Has the current instruction visited again whenever the node gains a fact.
    fn watch(&mut self, node: Node) {
        let Visit { site, is_first } = self.current;
        // An instruction reads the same values at each visit, but finds more objects as its pointers gain
        // targets.
        let is_new = match node {
            Node::Value(_) => is_first,
            Node::Object(object) => self.watched_objects.insert((object, site)),
        };
        if is_new {
            self.watchers.entry(node).or_default().push(site);
        }
    }

    /// All that is known of a value, which the current instruction will watch.
    fn facts(&mut self, site: Site) -> Vec<Fact> {
        self.watch(Node::Value(site));
        let ty = &self.program[site].ty;
        let mut facts = if ty.is_aggregate() { Vec::new() } else { implied_types(ty) };
        facts.extend(self.graph.values[site].iter());
        self.work += facts.len();
        facts
    }

    /// Adds facts whose offsets count from `start`, and queues the node's watchers if any is new.
    fn add(&mut self, node: Node, start: Offsets, facts: &[Fact]) {
        let mut changed = false;
        let known = match node {
            Node::Value(site) => &self.graph.values[site],
            Node::Object(object) => &self.graph.objects[object].facts,
        };
        self.work += facts.len() * known.cost();
        for fact in facts {
            let fact = Fact { at: fact.at.plus(start), ..*fact };
            changed |= match node {
                Node::Value(site) => self.insert_in_value(site, fact),
                Node::Object(object) => self.insert_in_object(object, fact),
            };
        }
        if changed {
            self.wake(node);
        }
    }

    fn wake(&mut self, node: Node) {
        for &site in self.watchers.get(&node).into_iter().flatten() {
            if !self.is_queued[site] {
                self.is_queued[site] = true;
                self.queue.push_back(Visit { site, is_first: false });
            }
        }
    }

    /// Adds as much of the fact as each member of the value can hold. Returns whether anything is new.
    fn insert_in_value(&mut self, site: Site, fact: Fact) -> bool {
        let ty = &self.program[site].ty;
        let leaves = if ty.is_aggregate() { ty.leaves() } else { vec![(0, ty.clone())] };
        let facts = &mut self.graph.values[site];
        let mut changed = false;
        for (start, leaf) in leaves {
            let Some(at) = fact.at.clip(start as i64, (start + leaf.size()) as i64 - 1) else { continue };
            if matches!(leaf.element(), Type::Pointer(_)) && fact.property == Property::Taint(Taint::Foreign)
            {
                let at = Offsets::run(start as i64, POINTER_BYTES as i64, leaf.lanes().into());
                changed |= facts.insert(Fact { at, ..Fact::points_to(Object::UNKNOWN, Offsets::ANY) });
            } else if keeps(leaf.element(), ty.is_aggregate(), fact.property) {
                changed |= facts.insert(Fact { at, ..fact });
            }
        }
        changed
    }

    /// Returns whether the fact is new.
    fn insert_in_object(&mut self, object: Object, fact: Fact) -> bool {
        // The unknown object may hold anything already, but an address that is stored there escapes.
        if object == Object::UNKNOWN {
            if let Some(target) = fact.target() {
                self.graph.objects[target.object].escaped = true;
                self.mark_aliased(target.object);
            }
            return false;
        }
        let data = &mut self.graph.objects[object];
        if data.is_read_only(self.program) && !fact.is_type() {
            return false;
        }
        let (least, most) = data.size.map_or((-FAR, FAR), |size| (0, size as i64 - 1));
        let Some(at) = fact.at.clip(least, most) else { return false };
        if !data.facts.insert(Fact { at, ..fact }) {
            return false;
        }
        match fact.property {
            Property::Type(scalar) if scalar.is_pointer() && !data.is_internal() => {
                self.add_initial_pointer(object, at)
            }
            Property::PointsTo(target) if data.is_aliased => self.mark_aliased(target.object),
            _ => {}
        }
        true
    }
}

/// Whether a scalar of this type stores the property. Integers and pointers may carry anything. A float is
/// what its type says, though it may hold an address. The scalar's own type is only stored if it is a member
/// of an aggregate.
fn keeps(scalar: &Type, is_member: bool, property: Property) -> bool {
    match (scalar, property) {
        (Type::Int(bits), _) if bits % 8 == 0 => true,
        (Type::Pointer(_), Property::Type(Scalar::Plain(_))) => false,
        (Type::Pointer(_), Property::Type(used_as)) => used_as.is_float() || is_member,
        (Type::Pointer(_), _) | (Type::Float(_), Property::PointsTo(_) | Property::Taint(Taint::Lost)) => {
            true
        }
        (_, Property::Type(used_as)) => is_member && Scalar::of(scalar) == Some(used_as),
        _ => false,
    }
}
