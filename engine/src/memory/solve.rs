//! Spreads facts through the program until nothing changes.

use super::facts::{Evidence, Fact, Facts, Scalar, Taint, What, declared};
use super::*;
use crate::library::{Behaviour, Writes};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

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
    /// What lies behind a root, by the instruction that first needed it: this folds recursive types.
    behind: FxHashMap<(Object, Site), Object>,
    /// The pointers that an outside object held when the request began.
    initial: FxHashMap<Object, Vec<(Offsets, Object)>>,
    declared: FxHashSet<(Target, Option<Handle>)>,
    returned: cranelift_entity::SecondaryMap<FunctionId, &'p [Value]>,
}

pub fn solve(program: &Program, request: &Request) -> Graph {
    let start = Site { function: Program::root(), value: Value::from_u32(0) };
    let mut solver = Solver {
        program,
        graph: Graph {
            objects: PrimaryMap::new(),
            values: SiteMap::default(),
            movements: SiteMap::default(),
            allocated: SiteMap::default(),
        },
        current: (start, true),
        queue: program.instructions().map(|(site, _)| (site, true)).collect(),
        queued: SiteMap::default(),
        watchers: FxHashMap::default(),
        watching: FxHashSet::default(),
        behind: FxHashMap::default(),
        initial: FxHashMap::default(),
        declared: FxHashSet::default(),
        returned: Default::default(),
    };
    solver.seed_objects(request);
    solver.seed_values();
    while let Some((site, first)) = solver.queue.pop_front() {
        solver.queued[site] = false;
        solver.current = (site, first);
        solver.visit(site);
    }
    solver.graph
}

fn is_claim(fact: &Fact) -> bool {
    matches!(fact.what, What::Claim(..))
}

fn taint(taint: Taint, length: i64) -> Fact {
    Fact { at: Offsets::run(0, 1, length), what: What::Taint(taint) }
}

fn points(object: Object, at: Offsets) -> Fact {
    Fact { at: Offsets::ZERO, what: What::Points(Target { object, at }) }
}

fn claims(ty: &Type, why: Evidence) -> Vec<Fact> {
    declared(ty).into_iter().map(|(at, scalar)| Fact { at, what: What::Claim(scalar, why) }).collect()
}

/// What lies behind a pointer to `ty`, which may point at any number of them.
fn array_claims(ty: &Type) -> Vec<Fact> {
    claims(&Type::Array(FAR as u64 / ty.stride().max(1), ty.clone().into()), Evidence::Hint)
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
            duplicated_by,
            facts,
        })
    }

    fn seed_objects(&mut self, request: &Request) {
        let unknown = self.add_object(Origin::Unknown, None, None);
        self.graph.objects[unknown]
            .facts
            .insert(Fact { at: Offsets::ANY, what: What::Taint(Taint::Foreign) });
        let duplicated = |index: usize| {
            let activity = request.parameters[index].activity;
            (activity != Activity::Constant).then_some((index, activity))
        };
        for (id, global) in &self.program.globals {
            let passed =
                (0..request.parameters.len()).filter(|&index| request.parameters[index].is_whole(id, global));
            let size = Some(global.ty.size()).filter(|&size| size > 0);
            self.add_object(Origin::Global(id), size, passed.filter_map(duplicated).next());
        }
        for (id, global) in &self.program.globals {
            self.put(
                Place::Object(self.graph.global(id)),
                Offsets::ZERO,
                &claims(&global.ty, Evidence::Hint),
            );
        }
        let root = &self.program.functions[Program::root()];
        for ((index, parameter), value) in request.parameters.iter().enumerate().zip(root.parameters()) {
            self.current.0.value = value;
            let object = match parameter.identity {
                _ if !root[value].ty.is_pointer() => continue,
                Identity::Global(id, _)
                    if duplicated(index).is_some()
                        && self.graph.objects[self.graph.global(id)].duplicated_by == duplicated(index) =>
                {
                    self.graph.global(id)
                }
                _ => self.add_object(Origin::Argument(index), None, duplicated(index)),
            };
            self.put(Place::Value(self.current.0), Offsets::ZERO, &[points(object, Offsets::ZERO)]);
            for ty in &parameter.pointee {
                self.put(Place::Object(object), Offsets::ZERO, &array_claims(ty));
            }
        }
    }

    fn seed_values(&mut self) {
        for (id, function) in &self.program.functions {
            let site = |value| Site { function: id, value };
            self.returned[id] = function.returned();
            movement::find_movements(function, |value, movement| {
                self.graph.movements[site(value)] = Some(movement)
            });
            for (value, inst) in &function.values {
                self.queued[site(value)] = !inst.op.is_floating();
                let mut facts = if inst.ty.is_aggregate() { proven(&inst.ty) } else { Vec::new() };
                match &inst.op {
                    Op::Constant(Constant::Global(global)) => {
                        facts.push(points(self.graph.global(*global), Offsets::ZERO))
                    }
                    Op::Constant(Constant::Foreign(_, None)) => {
                        facts.push(taint(Taint::Foreign, inst.ty.size() as i64))
                    }
                    _ => {}
                }
                self.put(Place::Value(site(value)), Offsets::ZERO, &facts);
            }
        }
    }

    fn visit(&mut self, site: Site) {
        let (function, inst) = (&self.program.functions[site.function], &self.program[site]);
        let arg = |index: usize| site.with(inst.args[index]);
        if let Some(movement) = self.graph.movements[site].clone() {
            for step in movement.moves {
                self.relate((arg(step.operand as usize), step.from), (site, step.to), step.size);
            }
        }
        match &inst.op {
            Op::Integer(op) => self.arithmetic(site, *op),
            Op::Cast(Cast::IntToFloat) => self.is_integer(arg(0)),
            Op::Cast(Cast::FloatToInt) => self.is_integer(site),
            Op::Cast(Cast::Bits) if inst.ty.is_pointer() && function.is_constant(inst.args[0]) => {
                self.is_foreign(site)
            }
            Op::Cast(Cast::Bits) if inst.ty.is_pointer() && self.graph.values[arg(0)].any_floats() => {
                self.put(Place::Value(site), Offsets::ZERO, &[taint(Taint::Mangled, POINTER_BYTES as i64)]);
            }
            Op::Address(address) => self.address(site, address),
            Op::Alloca { element, .. } => {
                let count = function.int_constant(inst.args[0]);
                let object = self.allocate(
                    site,
                    Origin::Stack(site),
                    count.map(|count| count as u64 * element.stride()),
                );
                self.put(Place::Object(object), Offsets::ZERO, &array_claims(element));
            }
            Op::Load(access) => self.access(arg(0), site, access, false),
            Op::Store(access) => self.access(arg(1), arg(0), access, true),
            Op::Copy(record) => {
                let length = length_of(function, inst.args[2]);
                let (to, from) = (self.spans(arg(0), length), self.spans(arg(1), length));
                let mut moved = self.gather(&from, |_| true);
                moved.extend(record.iter().flat_map(|record| claims(record, Evidence::Field)));
                self.scatter(&to, &moved);
                let known = self.gather(&to, is_claim);
                self.scatter(&from, &known);
            }
            Op::Call(callee) => {
                for (index, value) in self.program.functions[*callee].parameters().enumerate() {
                    self.relate(
                        (arg(index), 0),
                        (Site { function: *callee, value }, 0),
                        function[inst.args[index]].ty.size(),
                    );
                }
            }
            Op::Result(index) => {
                if let Op::Call(callee) = function[inst.args[0]].op
                    && let Some(&value) = self.returned[callee].get(*index as usize)
                {
                    self.relate((Site { function: callee, value }, 0), (site, 0), inst.ty.size());
                }
            }
            Op::External(external) => self.external(site, &external.behaviour),
            Op::Caught => self.is_foreign(site),
            _ => {}
        }
    }

    fn allocate(&mut self, site: Site, origin: Origin, size: Option<u64>) -> Object {
        let object = self.graph.allocated[site].unwrap_or_else(|| self.add_object(origin, size, None));
        self.graph.allocated[site] = Some(object);
        self.put(Place::Value(site), Offsets::ZERO, &[points(object, Offsets::ZERO)]);
        object
    }

    fn is_integer(&mut self, site: Site) {
        self.put(Place::Value(site), Offsets::ZERO, &claims(&self.program[site].ty, Evidence::Hint));
    }

    fn is_foreign(&mut self, site: Site) {
        self.put(
            Place::Value(site),
            Offsets::ZERO,
            &[taint(Taint::Foreign, self.program[site].ty.size() as i64)],
        );
    }

    /// Arithmetic may move a pointer anywhere within its object, and spoils a float.
    fn arithmetic(&mut self, site: Site, op: IntegerOp) {
        let (function, inst) = (&self.program.functions[site.function], &self.program[site]);
        let constant = function.int_constant(inst.args[1]).map(|number| number as i64);
        let is_address = |value: Value| {
            function[value].op == Op::Cast(Cast::Bits) && function[function[value].args[0]].ty.is_pointer()
        };
        let keeps_pointers = inst.ty.size() >= POINTER_BYTES
            && match op {
                IntegerOp::Remainder => false,
                IntegerOp::And => !constant.is_some_and(|mask| (0..1 << 32).contains(&mask)),
                IntegerOp::Sub => !is_address(inst.args[1]),
                _ => true,
            };
        let computes = self.graph.movements[site].is_none();
        for operand in inst.args.iter().map(|&arg| site.with(arg)) {
            let mut derived = Vec::new();
            for fact in self.facts(operand) {
                match (fact.what, op, constant) {
                    (What::Points(_) | What::Taint(Taint::Foreign), ..) if !keeps_pointers => {}
                    (What::Points(to), IntegerOp::Add, Some(step)) => {
                        derived.push(points(to.object, to.at.shift(step)))
                    }
                    (What::Points(to), ..) if inst.ty.size() == POINTER_BYTES => {
                        derived.push(points(to.object, Offsets::ANY))
                    }
                    (What::Taint(Taint::Foreign), ..) => derived.push(fact),
                    _ => {}
                }
            }
            if derived.iter().any(|fact| matches!(fact.what, What::Points(_))) {
                derived.extend(proven(&Type::POINTER));
            }
            if computes && self.graph.values[operand].any_floats() {
                derived.push(taint(Taint::Mangled, inst.ty.size() as i64));
            }
            self.put(Place::Value(site), Offsets::ZERO, &derived);
            if computes {
                self.is_integer(operand);
            }
        }
        if computes {
            self.is_integer(site);
        }
    }

    fn address(&mut self, site: Site, address: &Address) {
        let inst = &self.program[site];
        let mut step = Offsets::exact(address.offset.clamp(-FAR, FAR));
        for term in &address.terms {
            let stride = term.scale.saturating_mul(term.multiple);
            step =
                step.plus(Offsets::multiples(stride, term.least / term.multiple, term.most / term.multiple));
            self.is_integer(site.with(inst.args[term.operand as usize]));
        }
        for fact in self.facts(site.with(inst.args[0])) {
            let What::Points(target) = fact.what else { continue };
            self.put(Place::Value(site), Offsets::ZERO, &[points(target.object, target.at.plus(step))]);
            if let Some(record @ Type::Struct(layout)) = &address.record
                && self.declared.insert((target, layout.handle))
            {
                self.put(Place::Object(target.object), target.at, &claims(record, Evidence::Field));
            }
        }
    }

    fn access(&mut self, pointer: Site, value: Site, access: &Access, stores: bool) {
        let ty = &self.program[value].ty;
        let spans = self.spans(pointer, ty.size() as i64);
        if ty.float_kind().is_some() {
            return self.scatter(&spans, &proven(ty));
        }
        let source = access.source.as_deref();
        if let Some(source) = source.filter(|source| source.scalar.size() == ty.size()) {
            self.put(Place::Value(value), Offsets::ZERO, &claims(&source.scalar, Evidence::Hint));
        }
        let held = self.facts(value);
        self.scatter(&spans, &held.into_iter().filter(|fact| stores || is_claim(fact)).collect::<Vec<_>>());
        if stores && ty.is_pointer() {
            return;
        }
        // An integer member is not what an array of floats of unknown length happens to be smeared over.
        let integer_member =
            source.is_some_and(|source| source.member && matches!(source.scalar, Type::Int(_)));
        for span in spans {
            let smeared = |fact: &Fact| {
                let (grain, period) = (fact.at.grain(), span.at.period());
                matches!(fact.what, What::Claim(scalar, _) if scalar.is_float() && grain > 0 && (period == 0 || grain % period != 0))
            };
            let found = self
                .gather(&[span], |fact| (!stores || is_claim(fact)) && !(integer_member && smeared(fact)));
            self.put(Place::Value(value), Offsets::ZERO, &found);
        }
        if let Some(pointee) = source.and_then(|source| source.pointee.as_ref()) {
            let outside =
                |target: &Target| matches!(self.graph.objects[target.object].origin, Origin::Behind(_));
            for target in self.graph.targets(value).filter(outside).collect::<Vec<_>>() {
                self.put(Place::Object(target.object), target.at, &array_claims(pointee));
            }
        }
    }

    fn external(&mut self, site: Site, behaviour: &Behaviour) {
        let (function, inst) = (&self.program.functions[site.function], &self.program[site]);
        let arg = |index: usize| site.with(inst.args[index]);
        match behaviour {
            Behaviour::Allocate { size, .. } => {
                let factors = size
                    .iter()
                    .map(|&index| function.int_constant(inst.args[index as usize]).map(|n| n as u64));
                let bytes =
                    factors.reduce(|a, b| a?.checked_mul(b?)).flatten().filter(|&bytes| bytes < FAR as u64);
                self.allocate(site, Origin::Heap(site), bytes);
            }
            Behaviour::Free | Behaviour::BlockSize => {}
            Behaviour::Arithmetic if inst.ty.element() == &Type::BOOL || inst.ty.size() == 0 => {}
            Behaviour::Arithmetic => {
                // A minimum or a rotation treats integers as any other arithmetic does.
                for operand in
                    (0..inst.args.len()).map(arg).filter(|&operand| self.program[operand].ty == inst.ty)
                {
                    let held = self.facts(operand);
                    let mut derived: Vec<_> =
                        held.into_iter().filter(|fact| matches!(fact.what, What::Points(_))).collect();
                    derived.extend(
                        self.graph.values[operand]
                            .any_floats()
                            .then(|| taint(Taint::Mangled, inst.ty.size() as i64)),
                    );
                    self.put(Place::Value(site), Offsets::ZERO, &derived);
                }
            }
            Behaviour::Declare(ty) if inst.args.len() > 1 => {
                let spans = self.spans(arg(0), length_of(function, inst.args[1]));
                let each = Type::Array(FAR as u64 / ty.stride(), ty.clone().into());
                let facts = if *ty == Type::BYTE {
                    vec![Fact {
                        at: Offsets::run(0, 1, FAR),
                        what: What::Claim(Scalar::Plain(1), Evidence::Use),
                    }]
                } else {
                    claims(&each, Evidence::Use)
                };
                self.scatter(&spans, &facts);
            }
            Behaviour::Declare(_) => {}
            Behaviour::Passive(writes) => {
                self.returns_anything(site);
                let written = match *writes {
                    Writes::Anything => return self.escape(site, true),
                    Writes::Object(size) if !inst.args.is_empty() => {
                        self.spans(arg(0), size.map_or(FAR, |size| size as i64))
                    }
                    _ => return,
                };
                let owned: Vec<_> = self.gather(&written, |fact| !is_claim(fact));
                self.scatter(&written, &[taint(Taint::Foreign, FAR)]);
                self.scatter(&[Span::whole(Object::UNKNOWN)], &owned);
            }
            Behaviour::Unknown { writes, .. } => {
                self.returns_anything(site);
                self.escape(site, *writes);
            }
        }
    }

    /// A pointer that a call returns may be one of its arguments, or lead to the library's own memory.
    fn returns_anything(&mut self, site: Site) {
        self.is_foreign(site);
        if !self.program[site].ty.is_pointer() {
            return;
        }
        for &arg in &self.program[site].args {
            let held = self.facts(site.with(arg));
            let anywhere = |fact: Fact| {
                if let What::Points(to) = fact.what { Some(points(to.object, Offsets::ANY)) } else { None }
            };
            self.put(
                Place::Value(site),
                Offsets::ZERO,
                &held.into_iter().filter_map(anywhere).collect::<Vec<_>>(),
            );
        }
    }

    fn escape(&mut self, site: Site, writes: bool) {
        let args = &self.program[site].args;
        args.iter().for_each(|&arg| self.watch(Place::Value(site.with(arg))));
        for object in self.graph.reachable_from(site, args) {
            self.watch(Place::Object(object));
            self.graph.objects[object].escaped = true;
            if writes {
                self.put(Place::Object(object), Offsets::ANY, &[taint(Taint::Foreign, 1)]);
            }
        }
    }

    /// The same bytes are in both values.
    fn relate(&mut self, from: (Site, u64), to: (Site, u64), length: u64) {
        if [from, to].iter().all(|end| self.program[end.0].ty.float_kind().is_some()) {
            return;
        }
        for ((source, start), (sink, end), all) in [(from, to, true), (to, from, false)] {
            let mut seen = Vec::new();
            for fact in self.facts(source).into_iter().filter(|fact| all || is_claim(fact)) {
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
            let fitting =
                facts.iter().filter_map(|fact| Some(Fact { at: fact.at.clip(0, span.length - 1)?, ..*fact }));
            self.put(Place::Object(span.object), span.at, &fitting.collect::<Vec<_>>());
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
                (_, What::Claim(scalar, Evidence::Use)) if ty.is_aggregate() && own == Some(scalar) => {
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

    /// An outside object turns out to hold a pointer, which led somewhere when the request began.
    fn add_initial_pointer(&mut self, holder: Object, at: Offsets) {
        let data = &self.graph.objects[holder];
        let root = if let Origin::Behind(root) = data.origin { root } else { holder };
        let duplicated_by = data.duplicated_by.map(|(index, _)| (index, Activity::Duplicated));
        let known = self.initial.get(&holder).into_iter().flatten();
        let overlapping = known.filter(|(other, _)| other.overlaps(1, at, 1)).map(|known| known.1);
        let mut pointees: Vec<Object> = overlapping.collect();
        pointees.sort_unstable();
        pointees.dedup();
        if pointees.is_empty() {
            let key = (root, self.current.0);
            let existing = self.behind.get(&key).copied();
            let pointee =
                existing.unwrap_or_else(|| self.add_object(Origin::Behind(root), None, duplicated_by));
            self.behind.insert(key, pointee);
            pointees.push(pointee);
        }
        for pointee in pointees {
            self.initial.entry(holder).or_default().push((at, pointee));
            self.graph.objects[holder].facts.insert(Fact { at, ..points(pointee, Offsets::ZERO) });
        }
    }
}
