//! Marks each instruction with the memory it reads and writes, and says which marks may overlap.

use super::*;
use crate::ir::external::{Behaviour, Opacity, Role, Writes};
use cranelift_entity::{EntitySet, SecondaryMap};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

/// An object that is accessed in more ways than this counts as one stretch, so that comparing
/// regions stays cheap.
const MOST_SPANS: usize = 64;

#[derive(Clone, PartialEq, Eq, Hash)]
struct RegionData {
    spans: Vec<Span>,
    /// Which accesses it may meet in other objects that turn out to be the same memory.
    reach: Reach,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Reach {
    Any,
    /// Strict aliasing keeps accesses of other scalar types away.
    Type(Type),
    /// A number or a pointer, of any type.
    Scalar,
    /// A library's own object. The user's pointers only lead to its text.
    Text,
}

impl Reach {
    fn meets(&self, other: &Reach) -> bool {
        match (self, other) {
            (Reach::Text, Reach::Type(_) | Reach::Scalar) | (Reach::Type(_) | Reach::Scalar, Reach::Text) => {
                false
            }
            (Reach::Type(own), Reach::Type(other)) => own == other,
            _ => true,
        }
    }
}

pub struct Regions {
    regions: PrimaryMap<Region, RegionData>,
    /// For a region that is read, the written ones that may overlap it.
    overwritten_by: SecondaryMap<Region, Vec<Region>>,
    /// Those that some write may reach, even against the aliasing rules.
    changed: EntitySet<Region>,
    /// The alias classes of the primal and of the shadow.
    classes: SecondaryMap<Region, [Option<u32>; 2]>,
    /// For the arrays of calls with hooks.
    of_operands: FxHashMap<(Site, usize), Region>,
    /// What the reverse half of each rule reads.
    of_rules: FxHashMap<Site, Region>,
}

impl Regions {
    /// Sets the `touch` of every instruction.
    pub fn mark(program: &mut Program, request: &Request, graph: &Graph) -> Regions {
        let touched: Vec<_> =
            program.instructions().map(|(site, _)| (site, touched(program, graph, site))).collect();
        let all_spans =
            touched.iter().flat_map(|(_, both)| both.iter().flatten()).flat_map(|data| &data.spans);
        let mut ways: SecondaryMap<Object, usize> = SecondaryMap::new();
        all_spans.collect::<FxHashSet<_>>().into_iter().for_each(|span| ways[span.object] += 1);

        let mut regions = PrimaryMap::new();
        let mut known: FxHashMap<RegionData, Region> = FxHashMap::default();
        let mut intern = |mut data: RegionData| {
            let crowded = data.spans.iter_mut().filter(|span| ways[span.object] > MOST_SPANS);
            crowded.for_each(|span| *span = Span::whole(span.object));
            *known.entry(data).or_insert_with_key(|data| regions.push(data.clone()))
        };
        for (site, both) in touched {
            let [reads, writes] = both.map(|data| data.map(&mut intern));
            program.functions[site.function][site.value].effects =
                MemoryEffects { reads, writes, ..MemoryEffects::default() };
        }
        let (mut of_operands, mut of_rules) = (FxHashMap::default(), FxHashMap::default());
        for (site, inst) in program.instructions() {
            if let Some(Behaviour::Rule(rule)) = inst.op.behaviour() {
                let reread: Vec<Value> =
                    rule.rereads.iter().map(|&index| inst.args[index as usize]).collect();
                let spans = graph.reachable_from(site, &reread).into_iter().map(Span::whole).collect();
                of_rules.insert(site, intern(RegionData { spans, reach: Reach::Any }));
            }
            let Some(Behaviour::Hooked(hook)) = inst.op.behaviour() else { continue };
            for (index, numbers) in hook.arrays() {
                let spans = through(program, graph, site, index, extent_of(numbers));
                of_operands.insert((site, index), intern(RegionData { spans, reach: Reach::Any }));
            }
        }
        let mut regions = Regions {
            regions,
            of_operands,
            of_rules,
            overwritten_by: SecondaryMap::new(),
            changed: EntitySet::new(),
            classes: SecondaryMap::new(),
        };
        regions.find_overlaps(program, request, graph);
        regions.find_classes(program, request, graph);
        for inst in program.functions.values_mut().flat_map(|function| function.values.values_mut()) {
            inst.effects = regions.in_space(inst.effects, Space::Primal);
        }
        regions
    }

    pub fn count(&self) -> usize {
        self.regions.len()
    }

    pub fn spans(&self, region: Option<Region>) -> &[Span] {
        region.map_or(&[], |region| &self.regions[region].spans)
    }

    pub fn objects(&self, region: Option<Region>) -> impl Iterator<Item = Object> + Clone {
        self.spans(region).iter().map(|span| span.object)
    }

    pub fn of_operand(&self, call: Site, index: usize) -> Option<Region> {
        self.of_operands.get(&(call, index)).copied()
    }

    pub fn reread_by(&self, rule: Site) -> Option<Region> {
        self.of_rules.get(&rule).copied().filter(|&region| !self.spans(Some(region)).is_empty())
    }

    pub fn overwritten_by(&self, read: Region) -> &[Region] {
        &self.overwritten_by[read]
    }

    pub fn is_never_written(&self, read: Option<Region>) -> bool {
        read.is_some_and(|read| !self.changed.contains(read))
    }

    /// The same bytes, of the primal or of the shadow.
    pub fn in_space(&self, effects: MemoryEffects, space: Space) -> MemoryEffects {
        let region = effects.writes.or(effects.reads);
        MemoryEffects {
            space,
            class: region.and_then(|region| self.classes[region][usize::from(space == Space::Shadow)]),
            ..effects
        }
    }

    fn find_overlaps(&mut self, program: &Program, request: &Request, graph: &Graph) {
        // Objects that may be each other share the bucket of the unknown one. Constants have none.
        let bucket = |span: &Span| match graph.objects[span.object].origin {
            Origin::Global(id) if program.globals[id].constant => None,
            _ => Some(if graph.objects[span.object].exposed { Object::UNKNOWN } else { span.object }),
        };
        let mut written = EntitySet::new();
        written.extend(program.instructions().filter_map(|(_, inst)| inst.effects.writes));
        let mut writes: SecondaryMap<Object, Vec<(Region, Span)>> = SecondaryMap::new();
        for region in written.iter() {
            for span in &self.regions[region].spans {
                bucket(span).into_iter().for_each(|bucket| writes[bucket].push((region, *span)));
            }
        }
        for (region, read) in &self.regions {
            let mut found = EntitySet::new();
            for (span, bucket) in read.spans.iter().filter_map(|span| Some((span, bucket(span)?))) {
                for (other, write) in &writes[bucket] {
                    let may_be_same = || match span.object == write.object {
                        // One such object stands for many, and a pointer may lead into the middle of another.
                        true => {
                            matches!(graph.objects[span.object].origin, Origin::Behind(_) | Origin::Unknown)
                        }
                        false => graph.may_alias(request, Space::Primal, [span.object, write.object]),
                    };
                    if found.contains(*other) || !(span.overlaps(write) || may_be_same()) {
                        continue;
                    }
                    self.changed.insert(region);
                    if span.overlaps(write) || read.reach.meets(&self.regions[*other].reach) {
                        found.insert(*other);
                    }
                }
            }
            self.overwritten_by[region] = found.iter().collect();
        }
    }

    fn find_classes(&mut self, program: &Program, request: &Request, graph: &Graph) {
        let accesses =
            program.instructions().filter(|(_, inst)| matches!(inst.op, Op::Load(_) | Op::Store(_)));
        let accessed: FxHashSet<Region> =
            accesses.filter_map(|(_, inst)| inst.effects.writes.or(inst.effects.reads)).collect();
        let mut exposed: Vec<Object> =
            accessed.iter().flat_map(|&region| self.objects(Some(region))).collect();
        exposed.retain(|&object| graph.objects[object].exposed);
        exposed.sort_unstable();
        exposed.dedup();
        let mut accessed: Vec<Region> = accessed.into_iter().collect();
        accessed.sort_unstable();
        for (index, space) in [Space::Primal, Space::Shadow].into_iter().enumerate() {
            let mut sets = UnionFind::<u32>::new(graph.objects.len());
            for pair in accessed.iter().flat_map(|&region| self.regions[region].spans.windows(2)) {
                sets.union(pair[0].object.as_u32(), pair[1].object.as_u32());
            }
            let has_space = |object: &&Object| {
                let data = &graph.objects[**object];
                space == Space::Primal || data.is_internal() || data.duplicated_by.is_some()
            };
            for (at, &left) in exposed.iter().enumerate().filter(|(_, object)| has_space(object)) {
                for &right in exposed[..at].iter().filter(has_space) {
                    if graph.may_alias(request, space, [left, right]) {
                        sets.union(left.as_u32(), right.as_u32());
                    }
                }
            }
            let mut numbers = FxHashMap::default();
            for &region in &accessed {
                let next = numbers.len() as u32;
                let first = self.objects(Some(region)).next();
                self.classes[region][index] =
                    first.map(|object| *numbers.entry(sets.find(object.as_u32())).or_insert(next));
            }
        }
    }
}

/// What so many bytes behind an operand may be.
fn through(program: &Program, graph: &Graph, site: Site, index: usize, length: i64) -> Vec<Span> {
    let (function, inst) = (&program.functions[site.function], &program[site]);
    let Some(&pointer) = inst.args.get(index).filter(|&&arg| function[arg].ty.is_pointer()) else {
        return Vec::new();
    };
    let mut spans = graph.spans(site.with(pointer), length);
    // An access beyond all that is known, such as an array that is declared too short, still happens.
    if spans.is_empty()
        && !matches!(function[pointer].op, Op::Constant(Constant::Zero | Constant::Foreign(..)))
    {
        let objects = graph.targets(site.with(pointer)).map(|target| target.object);
        spans.extend(objects.chain([Object::UNKNOWN]).map(Span::whole));
    }
    spans
}

/// What the instruction reads and what it writes.
fn touched(program: &Program, graph: &Graph, site: Site) -> [Option<RegionData>; 2] {
    let (function, inst) = (&program.functions[site.function], &program[site]);
    let through = |index: usize, length: i64| through(program, graph, site, index, length);
    let region = |spans: Vec<Span>, reach: Reach| Some(RegionData { spans, reach });
    let any = |spans: Vec<Span>| region(spans, Reach::Any);
    let typed = |index: usize, ty: &Type, access: &Access| {
        let strict = access.source.as_ref().filter(|source| source.strict);
        region(
            through(index, ty.size() as i64),
            strict.map_or(if ty.size() > 1 { Reach::Scalar } else { Reach::Any }, |source| {
                Reach::Type(source.scalar.clone())
            }),
        )
    };
    let reachable =
        || graph.reachable_from(site, &inst.args).into_iter().map(Span::whole).collect::<Vec<_>>();
    let everything = || {
        let globals =
            program.globals.iter().filter(|(_, global)| !global.constant).map(|(id, _)| graph.global(id));
        let pointed =
            inst.args.iter().flat_map(|&arg| graph.targets(site.with(arg))).map(|target| target.object);
        // A task finds its data through memory of the runtime's.
        let is_task = matches!(inst.op.behaviour(), Some(Behaviour::Unknown { why: Opacity::Threads, .. }));
        let escaped = graph.objects.iter().filter(|(_, data)| is_task && data.escaped).map(|object| object.0);
        any(graph
            .reachable(globals.chain(pointed).chain(escaped).chain([Object::UNKNOWN]))
            .into_iter()
            .map(Span::whole)
            .collect())
    };
    match &inst.op {
        Op::Load(access) => [typed(0, &inst.ty, access), None],
        Op::Store(access) => [None, typed(1, &function[inst.args[0]].ty, access)],
        Op::Copy(_) => [1, 0].map(|index| any(through(index, length_of(function, inst.args[2])))),
        Op::Fill => [None, any(through(0, length_of(function, inst.args[2])))],
        Op::External(external) => match external.behaviour {
            Behaviour::Free(_) => [None, region(through(0, FAR), Reach::Any)],
            Behaviour::Tape { .. } => [any(through(0, FAR)), None],
            Behaviour::Lock { .. } => [any(reachable()), None],
            Behaviour::Rule(_) => [everything(), everything()],
            Behaviour::Hooked(ref hook) => [false, true].map(|is_write| {
                let spans = |(index, role): (usize, &Role)| match role {
                    Role::Numbers(numbers) if numbers.writes || !is_write => {
                        through(index, extent_of(*numbers))
                    }
                    Role::Input | Role::Output if !is_write || *role == Role::Output => through(index, FAR),
                    _ => Vec::new(),
                };
                any(hook.roles.iter().enumerate().flat_map(spans).collect())
            }),
            Behaviour::Unknown { why: Opacity::Runtime | Opacity::Message { .. }, .. } => {
                [any(reachable()), any(reachable())]
            }
            Behaviour::Unknown { reads, writes, .. } => {
                [reads, writes].map(|does| does.then(everything).flatten())
            }
            Behaviour::Passive(writes) => {
                let written = match writes {
                    Writes::Nothing | Writes::Character(_) | Writes::File { .. } => None,
                    Writes::Anything => everything(),
                    Writes::Integer(size) => {
                        region(through(0, size as i64), Reach::Type(Type::of_bytes(size)))
                    }
                    Writes::Described(index) => {
                        let elements = graph.pointees(&through(index as usize, POINTER_BYTES as i64));
                        any(through(index as usize, FAR)
                            .into_iter()
                            .chain(elements.into_iter().map(Span::whole))
                            .collect())
                    }
                    Writes::Handles | Writes::Environment => {
                        any((0..inst.args.len()).flat_map(|index| through(index, FAR)).collect())
                    }
                    Writes::Items { buffer, .. } | Writes::Bytes { buffer, .. } => {
                        any(through(buffer as usize, FAR))
                    }
                    Writes::Values(first, last) => {
                        let written = first as usize..=inst.args.len().min(last as usize);
                        any(written.flat_map(|index| through(index, FAR)).collect())
                    }
                    Writes::Object(_) | Writes::Text(_) => {
                        let mut spans = through(0, writes.size_of_object().map_or(FAR, |size| size as i64));
                        let owned = graph.pointees(&spans);
                        spans.extend(owned.into_iter().chain([Object::UNKNOWN]).map(Span::whole));
                        region(spans, Reach::Text)
                    }
                };
                [any(reachable()), written]
            }
            _ => [None, None],
        },
        _ => [None, None],
    }
}
