//! The invariant of storage classes, as a graph from what has tags to what must then have them too.

use super::{Cause, Classes, can_have_tags};
use crate::analysis::activity::Activity;
use crate::analysis::memory::{Aliasing, Graph, Leak, Object, Origin, Regions, Taint};
use crate::analysis::passed_values;
use crate::ir::external::{Behaviour, Writes};
use crate::ir::{Cast, Inst, MemoryEffects, Op, Program, Region, Site, Space};
use crate::request;
use crate::request::{Parameter, Request};
use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Object(Object),
    /// The value has tags. A float also has a tangent, so its tags need not reach the floats that copy it.
    Value(Site),
    /// The value has a float type, but its bytes may be no number. Its tags must then go wherever it goes.
    RawFloat(Site),
    /// Stands for all members of a pool of aliases.
    Pool(usize),
    /// Stands for all that the caller's duplicated arguments point at through further pointers.
    BehindArguments,
}

pub struct Constraints<'a> {
    program: &'a Program,
    request: &'a Request,
    graph: &'a Graph,
    regions: &'a Regions,
    activity: &'a Activity,
    edges: FxHashMap<Node, Vec<Node>>,
    /// The objects whose shadow the caller may give, or may come to see.
    shadowed_by_caller: EntitySet<Object>,
}

impl<'a> Constraints<'a> {
    pub fn new(
        program: &'a Program,
        request: &'a Request,
        graph: &'a Graph,
        regions: &'a Regions,
        aliasing: &Aliasing,
        activity: &'a Activity,
    ) -> Self {
        let mut constraints = Constraints {
            program,
            request,
            graph,
            regions,
            activity,
            edges: FxHashMap::default(),
            shadowed_by_caller: EntitySet::new(),
        };
        let duplicated: Vec<Object> =
            graph.objects.keys().filter(|&object| graph.objects[object].duplicated_by.is_some()).collect();
        let reached = graph.reachable(duplicated.iter().copied());
        constraints
            .shadowed_by_caller
            .extend(reached.into_iter().filter(|&object| !graph.objects[object].is_unshadowable()));

        for (object, data) in &graph.objects {
            for pointee in data.pointees() {
                constraints.link(Node::Object(object), Node::Object(pointee));
                if constraints.shadowed_by_caller.contains(pointee) {
                    constraints.link(Node::Object(pointee), Node::Object(object));
                }
            }
        }
        for (index, pool) in aliasing.pools.iter().enumerate() {
            for &member in pool.iter().filter(|&&member| activity.has_shadow(member)) {
                constraints.link_both_ways(Node::Object(member), Node::Pool(index));
            }
        }
        for &Leak { from, to } in aliasing.leaks.iter().filter(|leak| activity.has_shadow(leak.from)) {
            constraints.link(Node::Object(from), Node::Object(to));
        }
        constraints.join_aliased_shadows(&duplicated);
        for (function, body) in &program.functions {
            for value in body.values.keys() {
                constraints.add_value(Site { function, value });
            }
        }
        for (site, _) in program.instructions() {
            constraints.add_instruction(site);
        }
        constraints
    }

    fn link(&mut self, from: Node, to: Node) {
        self.edges.entry(from).or_default().push(to);
    }

    fn link_both_ways(&mut self, one: Node, other: Node) {
        self.link(one, other);
        self.link(other, one);
    }

    /// The caller's arguments may overlap, and then so do their shadows.
    fn join_aliased_shadows(&mut self, duplicated: &[Object]) {
        let is_behind = |object: &Object| matches!(self.graph.objects[*object].origin, Origin::Behind(_));
        let (behind, named): (Vec<Object>, Vec<Object>) = duplicated.iter().copied().partition(is_behind);
        for &object in &behind {
            self.link_both_ways(Node::Object(object), Node::BehindArguments);
        }
        for (index, &object) in named.iter().enumerate() {
            for &other in named[..index].iter().chain(behind.first()) {
                if self.graph.may_alias(self.request, Space::Primal, [object, other]) {
                    self.link_both_ways(Node::Object(object), Node::Object(other));
                }
            }
        }
    }

    /// The node that says that all the value's bytes travel with tags.
    fn bytes_of(&self, site: Site) -> Node {
        if self.program[site].ty.is_all_floats() { Node::RawFloat(site) } else { Node::Value(site) }
    }

    fn add_value(&mut self, site: Site) {
        let node = self.bytes_of(site);
        for object in self.graph.target_objects(site) {
            self.link(node, Node::Object(object));
            if self.shadowed_by_caller.contains(object) {
                self.link(Node::Object(object), node);
            }
        }
        if node == Node::RawFloat(site) && self.program[site].ty.size() > 0 {
            self.link(node, Node::Value(site));
        }
    }

    /// Bytes go from one value to another.
    fn add_flow(&mut self, from: Site, to: Site) {
        let [source, sink] = [from, to].map(|site| &self.program[site]);
        if !can_have_tags(&source.ty) || !can_have_tags(&sink.ty) {
            return;
        }
        match (self.bytes_of(from), self.bytes_of(to)) {
            (source_node @ Node::RawFloat(_), sink_node @ Node::RawFloat(_)) => {
                if !matches!(source.op, Op::Constant(_)) {
                    self.link_both_ways(source_node, sink_node);
                }
            }
            (source_node @ Node::RawFloat(_), sink_node) => self.link(source_node, sink_node),
            (source_node, sink_node @ Node::RawFloat(_)) => {
                self.link(source_node, Node::Value(to));
                self.link(sink_node, source_node);
            }
            (source_node, sink_node) => {
                self.link(source_node, sink_node);
                // Tags can be made from tangents, but only a load is sure to have one for each float within
                // it.
                if self.activity.is_active(from) && !matches!(source.op, Op::Load(_) | Op::Constant(_)) {
                    self.link(sink_node, source_node);
                }
            }
        }
    }

    /// Gives all the objects behind one pointer the same class. Returns a node that stands for them, if any
    /// can be tagged.
    fn unite(&mut self, objects: impl Iterator<Item = Object>) -> Option<Node> {
        let objects: Vec<Node> =
            objects.filter(|&object| !self.is_read_only(object)).map(Node::Object).collect();
        for pair in objects.windows(2) {
            self.link_both_ways(pair[0], pair[1]);
        }
        objects.first().copied()
    }

    fn is_read_only(&self, object: Object) -> bool {
        self.graph.objects[object].is_read_only(self.program)
    }

    fn add_instruction(&mut self, site: Site) {
        let (program, regions) = (self.program, self.regions);
        let inst = &program[site];
        let arg = |index: usize| site.with(inst.args[index]);
        if let Some(movement) = self.graph.movement(site)
            && !matches!(inst.op, Op::Integer(_))
        {
            for step in &movement.moves {
                self.add_flow(arg(step.operand as usize), site);
            }
            return;
        }
        match &inst.op {
            Op::Integer(_) | Op::Phi(_) | Op::Identity | Op::Cast(Cast::Bits | Cast::SignExtend) => {
                for &operand in &inst.args {
                    self.add_flow(site.with(operand), site);
                }
            }
            Op::Select => {
                self.add_flow(arg(1), site);
                self.add_flow(arg(2), site);
            }
            Op::Cast(Cast::IntToFloat) if self.activity.is_active(site) => self.add_flow(arg(0), site),
            Op::Address(_) => self.link(Node::Value(arg(0)), Node::Value(site)),
            Op::Load(_) => {
                if let Some(memory) = self.unite(regions.objects(inst.effects.reads))
                    && can_have_tags(&inst.ty)
                {
                    self.link_both_ways(memory, Node::Value(site));
                }
            }
            Op::Store(_) => self.add_store(arg(0), inst.effects.writes),
            Op::Copy(_) => self.add_copy(inst.effects),
            Op::Fill => {
                self.unite(regions.objects(inst.effects.writes));
            }
            Op::Call(_) | Op::Result(_) => {
                for (source, destination) in passed_values(program, site) {
                    self.add_flow(source, destination);
                }
            }
            Op::External(external) => self.add_external(site, &external.behaviour),
            _ => {}
        }
    }

    fn add_store(&mut self, stored: Site, written: Option<Region>) {
        let Some(memory) = self.unite(self.regions.objects(written)) else { return };
        let is_floats = self.program[stored].ty.is_all_floats();
        if !is_floats && !self.activity.is_active(stored) {
            return;
        }
        if self.activity.any_has_shadow(self.regions.objects(written)) {
            self.link(self.bytes_of(stored), memory);
        }
        // Floats and loaded values get their tags from their tangents.
        if !is_floats && !matches!(self.program[stored].op, Op::Load(_)) {
            self.link(memory, Node::Value(stored));
        }
    }

    fn add_copy(&mut self, effects: MemoryEffects) {
        let (reads, writes) = (self.regions.objects(effects.reads), self.regions.objects(effects.writes));
        if let (Some(source), Some(destination)) = (self.unite(reads.clone()), self.unite(writes.clone()))
            && self.activity.any_has_shadow(reads)
        {
            self.link(destination, source);
            if self.activity.any_has_shadow(writes) {
                self.link(source, destination);
            }
        }
    }

    fn add_external(&mut self, call: Site, behaviour: &Behaviour) {
        let (program, graph, regions) = (self.program, self.graph, self.regions);
        let inst = &program[call];
        let objects_behind = |operand: u32| graph.target_objects(call.with(inst.args[operand as usize]));
        match *behaviour {
            Behaviour::Arithmetic => {
                for operand in inst.args.iter().map(|&arg| call.with(arg)) {
                    if !program[operand].ty.has_floats() {
                        self.add_flow(operand, call);
                    }
                }
            }
            Behaviour::Free(_) => {
                self.unite(regions.objects(inst.effects.writes));
            }
            Behaviour::Passive(Writes::Integer(_)) => {
                if let Some(memory) = self.unite(regions.objects(inst.effects.writes))
                    && self.activity.is_active(call)
                {
                    self.link_both_ways(memory, Node::Value(call));
                }
            }
            Behaviour::Passive(
                Writes::Items { buffer, .. }
                | Writes::Bytes { buffer, .. }
                | Writes::File { source: buffer, .. },
            ) => {
                self.unite(objects_behind(buffer));
            }
            Behaviour::Passive(Writes::Values(first, last)) => {
                for operand in first..=last.min(inst.args.len() as u32 - 1) {
                    self.unite(objects_behind(operand));
                }
            }
            Behaviour::Hooked(ref hook) => {
                for (operand, _) in hook.arrays() {
                    self.unite(regions.objects(regions.of_operand(call, operand)));
                }
            }
            _ => {}
        }
    }

    /// Whether the user's wish to tag all active memory can be granted. Nested marked loops, custom rules and the
    /// caller's own team need direct shadows, and tags need the primal memory to exist.
    pub fn can_tag_everything(&self) -> bool {
        let (program, request) = (self.program, self.request);
        let needs_shadows = |(site, inst): (Site, &Inst)| match inst.op.behaviour() {
            Some(Behaviour::Cover) => true,
            Some(Behaviour::Mark(mark)) => mark.marks_loop() && request.is_nested,
            Some(Behaviour::Rule(rule)) => rule.has_pointers && self.activity.is_active(site),
            Some(Behaviour::Barrier { .. } | Behaviour::Lock { .. }) => request.is_in_team,
            _ => false,
        };
        let may_be_absent = |parameter: &Parameter| {
            parameter.activity == request::Activity::ShadowOnly && !parameter.is_by_value
        };
        request.can_tag()
            && !request.parameters.iter().any(may_be_absent)
            && !program.instructions().any(needs_shadows)
    }

    /// The classes in which all that the causes reach has tags.
    pub fn close(&self, causes: Vec<Cause>) -> Classes {
        let mut classes = Classes::default();
        let mut seen = FxHashSet::default();
        for (index, cause) in causes.iter().enumerate() {
            let mut pending = self.roots(cause);
            while let Some(node) = pending.pop() {
                if matches!(node, Node::Object(object) if self.is_read_only(object)) || !seen.insert(node) {
                    continue;
                }
                match node {
                    Node::Object(object) => classes.objects[object] = Some(index),
                    Node::Value(site) => classes.values[site] = can_have_tags(&self.program[site].ty),
                    Node::RawFloat(_) | Node::Pool(_) | Node::BehindArguments => {}
                }
                pending.extend(self.edges.get(&node).into_iter().flatten());
            }
        }
        Classes { causes, ..classes }
    }

    /// What a cause itself demands tags for.
    fn roots(&self, cause: &Cause) -> Vec<Node> {
        match *cause {
            Cause::TooLarge => self.roots_of_coarse_graph(),
            Cause::Asked => self.all_active_objects(),
            Cause::Fault(site, _) => self.roots_of_fault(site),
        }
    }

    /// A coarse graph does not say which integers hold floats, so each that is cast from a float gets tags.
    fn roots_of_coarse_graph(&self) -> Vec<Node> {
        let mut roots = Vec::new();
        for (site, inst) in self.program.instructions() {
            if inst.op == Op::Cast(Cast::Bits)
                && !inst.ty.is_all_floats()
                && self.program[site.with(inst.args[0])].ty.has_floats()
            {
                roots.push(Node::Value(site));
            }
        }
        roots.push(Node::Object(Object::UNKNOWN));
        roots
    }

    /// All objects with a shadow, except those that a custom rule is handed.
    fn all_active_objects(&self) -> Vec<Node> {
        let mut handed_to_rules = EntitySet::new();
        for (site, inst) in self.program.instructions() {
            if let Some(Behaviour::Rule(_)) = inst.op.behaviour() {
                handed_to_rules.extend(self.graph.reachable_from(site, &inst.args));
            }
        }
        let is_wanted =
            |&object: &Object| self.activity.has_shadow(object) && !handed_to_rules.contains(object);
        self.graph.objects.keys().filter(is_wanted).map(Node::Object).collect()
    }

    /// The memory that the instruction accesses, and the value that it yields or the address that it stores.
    fn roots_of_fault(&self, site: Site) -> Vec<Node> {
        let (graph, inst) = (self.graph, &self.program[site]);
        let accessed = match (&inst.op, inst.op.behaviour()) {
            (_, Some(Behaviour::Hooked(hook))) => {
                hook.arrays().map(|(index, _)| self.regions.of_operand(site, index)).collect()
            }
            (_, Some(Behaviour::Unknown { .. })) => Vec::new(),
            (Op::Load(_), _) => vec![inst.effects.reads],
            _ => vec![inst.effects.writes],
        };
        let objects = accessed.into_iter().flat_map(|region| self.regions.objects(region));
        let mut roots: Vec<Node> = objects.map(Node::Object).collect();
        match inst.op {
            Op::Store(_) if graph.targets(site.with(inst.args[0])).next().is_some() => {
                roots.push(self.bytes_of(site.with(inst.args[0])));
            }
            Op::Load(_) if inst.ty.is_all_floats() => {}
            _ if inst.ty.size() > 0 => roots.push(self.bytes_of(site)),
            _ => {}
        }
        if graph.is_tainted(site, Taint::Lost) {
            roots.extend(graph.target_objects(site).map(Node::Object));
        }
        roots
    }
}
