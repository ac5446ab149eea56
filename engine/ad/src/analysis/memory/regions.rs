//! Mod/ref analysis: marks each instruction with the memory that it reads and writes, and says which marks
//! may overlap.
//!
//! A [`Region`] is an interned set of spans. Regions are stored in the instructions' [`MemoryEffects`], so
//! they survive as later passes copy and move instructions, and those passes need not know about pointers.
//!
//! There are two alias queries, both computed once:
//!
//! - [`Regions::overwritten_by`] lists the writes that may change what a read has seen. Reverse mode asks it
//!   whether a load can be repeated instead of taped. It uses strict aliasing, if the user has enabled that.
//! - *Alias classes* partition the loads and stores, by union-find over objects. Accesses in different
//!   classes never overlap. Shadows have classes of their own, because the caller's shadows need not overlap
//!   as their primals do.
//!
//! Invariant: an instruction's regions cover all that it may access. Regions overlap unless the graph proves
//! that they do not, and an instruction without a class may overlap any other.

use super::effects::{Effects, Footprint};
use super::{Graph, Object, Origin, Span, extent_of};
use crate::ir::external::Behaviour;
use crate::ir::{Inst, MemoryEffects, Op, Program, Region, Site, Space, Value};
use crate::request::Request;
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// An object that is accessed through more different spans than this counts as accessed whole, so that
/// comparing regions stays cheap.
const MOST_SPANS: usize = 64;

#[derive(Default)]
pub struct Regions {
    footprints: PrimaryMap<Region, Footprint>,
    /// For each region, the written ones that may overlap it.
    overwritten_by: SecondaryMap<Region, Vec<Region>>,
    /// The regions that some write may reach, even in a program that breaks the rules of strict aliasing.
    changed: EntitySet<Region>,
    primal_classes: SecondaryMap<Region, Option<u32>>,
    shadow_classes: SecondaryMap<Region, Option<u32>>,
    /// The region of each array of a call of BLAS or MPI, by the call and the operand's index.
    of_operands: FxHashMap<(Site, usize), Region>,
    /// What the reverse half of each custom rule reads.
    of_rules: FxHashMap<Site, Region>,
}

impl Regions {
    /// Sets the `effects` of every instruction.
    pub fn mark(program: &mut Program, request: &Request, graph: &Graph) -> Regions {
        let mut regions = Regions::intern_footprints(program, graph);
        regions.find_overlaps(program, request, graph);
        regions.primal_classes = regions.alias_classes(program, request, graph, Space::Primal);
        regions.shadow_classes = regions.alias_classes(program, request, graph, Space::Shadow);
        for inst in program.functions.values_mut().flat_map(|function| function.values.values_mut()) {
            inst.effects = regions.in_space(inst.effects, Space::Primal);
        }
        regions
    }

    pub fn count(&self) -> usize {
        self.footprints.len()
    }

    pub fn spans(&self, region: Option<Region>) -> &[Span] {
        region.map_or(&[], |region| &self.footprints[region].spans)
    }

    pub fn objects(&self, region: Option<Region>) -> impl Iterator<Item = Object> + Clone {
        self.spans(region).iter().map(|span| span.object)
    }

    /// The objects that an access writes, or else those that it reads.
    pub fn accessed_objects(&self, access: &Inst) -> impl Iterator<Item = Object> + Clone + use<'_> {
        self.objects(access.effects.writes.or(access.effects.reads))
    }

    /// The region of one array of a call of BLAS or MPI.
    pub fn of_operand(&self, call: Site, index: usize) -> Option<Region> {
        self.of_operands.get(&(call, index)).copied()
    }

    /// The primal memory that the reverse half of a custom rule reads, if there is any.
    pub fn reread_by(&self, rule: Site) -> Option<Region> {
        self.of_rules.get(&rule).copied().filter(|&region| !self.spans(Some(region)).is_empty())
    }

    /// The written regions that may overlap this one.
    pub fn overwritten_by(&self, read: Region) -> &[Region] {
        &self.overwritten_by[read]
    }

    /// Whether the request leaves the region as it is. The answer does not rely on strict aliasing.
    pub fn is_never_written(&self, read: Option<Region>) -> bool {
        read.is_some_and(|read| !self.changed.contains(read))
    }

    /// The same effects on the primal or on the shadow, with the alias class that they have there.
    pub fn in_space(&self, effects: MemoryEffects, space: Space) -> MemoryEffects {
        let classes = if space == Space::Shadow { &self.shadow_classes } else { &self.primal_classes };
        let class = effects.writes.or(effects.reads).and_then(|region| classes[region]);
        MemoryEffects { space, class, ..effects }
    }

    /// Makes a region of each different footprint, and gives the instructions theirs.
    fn intern_footprints(program: &mut Program, graph: &Graph) -> Regions {
        let mut accesses = Vec::new();
        for (site, _) in program.instructions() {
            let effects = Effects { program, graph, site };
            accesses.push((site, effects.reads(), effects.writes()));
        }
        let footprints = accesses.iter().flat_map(|(_, reads, writes)| reads.iter().chain(writes));
        let spans: FxHashSet<&Span> = footprints.flat_map(|footprint| &footprint.spans).collect();
        let mut span_counts: SecondaryMap<Object, usize> = SecondaryMap::new();
        for span in spans {
            span_counts[span.object] += 1;
        }

        let mut regions = Regions::default();
        let mut known: FxHashMap<Footprint, Region> = FxHashMap::default();
        let mut intern = |mut footprint: Footprint| {
            for span in footprint.spans.iter_mut().filter(|span| span_counts[span.object] > MOST_SPANS) {
                *span = Span::whole(span.object);
            }
            *known.entry(footprint).or_insert_with_key(|footprint| regions.footprints.push(footprint.clone()))
        };
        for (site, reads, writes) in accesses {
            let (reads, writes) = (reads.map(&mut intern), writes.map(&mut intern));
            program.functions[site.function][site.value].effects =
                MemoryEffects { reads, writes, ..MemoryEffects::default() };
        }
        for (site, inst) in program.instructions() {
            match inst.op.behaviour() {
                Some(Behaviour::Rule(rule)) => {
                    let reread: Vec<Value> =
                        rule.rereads.iter().map(|&index| inst.args[index as usize]).collect();
                    let footprint = Footprint::of_objects(graph.reachable_from(site, &reread));
                    regions.of_rules.insert(site, intern(footprint));
                }
                Some(Behaviour::Hooked(hook)) => {
                    for (index, numbers) in hook.arrays() {
                        let footprint = Effects { program, graph, site }.untyped(index, extent_of(numbers));
                        regions.of_operands.insert((site, index), intern(footprint));
                    }
                }
                _ => {}
            }
        }
        regions
    }

    fn find_overlaps(&mut self, program: &Program, request: &Request, graph: &Graph) {
        // Only spans in one bucket are compared. Exposed objects may be each other, so they share the unknown
        // one's.
        let bucket_of = |span: &Span| {
            let data = &graph.objects[span.object];
            if data.is_read_only(program) {
                return None;
            }
            Some(if data.exposed { Object::UNKNOWN } else { span.object })
        };
        let may_be_same_memory = |read: Object, written: Object| {
            if read != written {
                return graph.may_alias(request, Space::Primal, [read, written]);
            }
            // Such an object stands for many blocks, and the pointer to one may lead into the middle of
            // another.
            matches!(graph.objects[read].origin, Origin::Behind(_) | Origin::Unknown)
        };
        let mut written = EntitySet::new();
        written.extend(program.instructions().filter_map(|(_, inst)| inst.effects.writes));
        let mut buckets: SecondaryMap<Object, Vec<(Region, Span)>> = SecondaryMap::new();
        for region in written.iter() {
            for span in &self.footprints[region].spans {
                if let Some(bucket) = bucket_of(span) {
                    buckets[bucket].push((region, *span));
                }
            }
        }
        for (region, footprint) in &self.footprints {
            let mut writers = EntitySet::new();
            for read in &footprint.spans {
                let Some(bucket) = bucket_of(read) else { continue };
                for &(writer, ref write) in &buckets[bucket] {
                    if writers.contains(writer) {
                        continue;
                    }
                    let overlaps = read.overlaps(write);
                    if !overlaps && !may_be_same_memory(read.object, write.object) {
                        continue;
                    }
                    self.changed.insert(region);
                    if overlaps || footprint.access_type.may_alias(&self.footprints[writer].access_type) {
                        writers.insert(writer);
                    }
                }
            }
            self.overwritten_by[region] = writers.iter().collect();
        }
    }

    /// Numbers the regions of loads and stores, so that those with different numbers never overlap in this
    /// space.
    fn alias_classes(
        &self,
        program: &Program,
        request: &Request,
        graph: &Graph,
        space: Space,
    ) -> SecondaryMap<Region, Option<u32>> {
        let accesses =
            program.instructions().filter(|(_, inst)| matches!(inst.op, Op::Load(_) | Op::Store(_)));
        let accessed: BTreeSet<Region> =
            accesses.filter_map(|(_, inst)| inst.effects.writes.or(inst.effects.reads)).collect();
        let mut sets = UnionFind::<u32>::new(graph.objects.len());
        for pair in accessed.iter().flat_map(|&region| self.footprints[region].spans.windows(2)) {
            sets.union(pair[0].object.as_u32(), pair[1].object.as_u32());
        }

        let may_have_aliases = |&object: &Object| {
            let data = &graph.objects[object];
            data.exposed && (space == Space::Primal || data.is_internal() || data.duplicated_by.is_some())
        };
        let objects = accessed.iter().flat_map(|&region| self.objects(Some(region)));
        let candidates: BTreeSet<Object> = objects.filter(may_have_aliases).collect();
        for &object in &candidates {
            for &earlier in candidates.range(..object) {
                if graph.may_alias(request, space, [object, earlier]) {
                    sets.union(object.as_u32(), earlier.as_u32());
                }
            }
        }

        let mut numbers = FxHashMap::default();
        let mut classes = SecondaryMap::new();
        for region in accessed {
            if let Some(object) = self.objects(Some(region)).next() {
                let next = numbers.len() as u32;
                classes[region] = Some(*numbers.entry(sets.find(object.as_u32())).or_insert(next));
            }
        }
        classes
    }
}
