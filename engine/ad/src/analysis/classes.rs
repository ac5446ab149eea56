//! Which memory is tagged, and which values carry tags.
//!
//! Memory is *passive* if no derivative passes through it, *direct* if it has a shadow of its own shape, and else
//! *tagged*. Direct is the fast case, and needs a proof: linearising tries it, and whatever it cannot do exactly is
//! demoted to tags, which need none. The classes are then the closure of those demotions under these rules:
//!
//! - The targets of one access are all tagged or none is, and so are objects that may be the same memory.
//! - Tagged memory and values with tags lead only to tagged memory.
//! - Only values with tags, and only tagged memory, lead to tagged memory that has a shadow of the caller's.
//! - Tags follow the bytes: out of tagged memory, through registers, and into any memory that is not passive.

use crate::analysis::activity::Activity;
use crate::analysis::memory::{Aliasing, Graph, Object, Origin, Regions, Taint};
use crate::diagnose::refusal::Reason;
use crate::diagnose::remarks::{Remark, Topic};
use crate::ir::external::{Behaviour, Writes};
use crate::ir::*;
use crate::request::{self, Mode, Request};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

/// Why something has tags.
#[derive(Clone)]
pub enum Cause {
    Asked,
    TooLarge,
    /// This instruction cannot be differentiated without them.
    Fault(Site, Reason),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Object(Object),
    Value(Site),
    /// A float whose tags must go wherever it goes, because it may be no number.
    Raw(Site),
    Pool(usize),
}

#[derive(Default)]
pub struct Classes {
    causes: Vec<Cause>,
    /// Each with the index of its first cause.
    objects: SecondaryMap<Object, Option<usize>>,
    values: SiteMap<bool>,
}

impl Classes {
    pub fn is_tagged(&self, object: Object) -> bool {
        self.objects[object].is_some()
    }

    pub fn has_tags(&self, value: Site) -> bool {
        self.values[value]
    }

    pub fn are_all_direct(&self) -> bool {
        self.causes.is_empty()
    }

    /// Says which memory is tagged, where it is allocated or first accessed, and why.
    pub fn remarks(&self, program: &Program, graph: &Graph, regions: &Regions) -> Vec<Remark> {
        let (mut told, mut remarks) = (EntitySet::new(), Vec::new());
        let mut blamed = FxHashSet::default();
        for (site, inst) in program.instructions().filter(|(_, inst)| inst.source.location.is_some()) {
            let touched = regions.objects(inst.effects.writes).chain(regions.objects(inst.effects.reads));
            let accessed = touched.filter(|_| inst.op.behaviour().is_none());
            for object in graph.allocated_at(site).into_iter().chain(accessed) {
                let Some(cause) = self.objects[object].filter(|_| told.insert(object)) else { continue };
                let why = match &self.causes[cause] {
                    Cause::Asked => "the setting `shadows` asks for that",
                    Cause::TooLarge => "the program is too large for the analysis of its pointers",
                    Cause::Fault(site, reason) => {
                        if blamed.insert(cause) {
                            let text = format!("this needs tags: {}", reason.why_tagged());
                            remarks.push(Remark::new(program[*site].source.location, Topic::Tagged, text));
                        }
                        reason.why_tagged()
                    }
                };
                let text = format!("{} is tagged: {why}", name_of(program, graph, object));
                remarks.push(Remark::new(inst.source.location, Topic::Tagged, text));
            }
        }
        remarks
    }
}

fn name_of(program: &Program, graph: &Graph, object: Object) -> String {
    match graph.objects[object].origin {
        Origin::Unknown if graph.is_coarse => "all memory".into(),
        Origin::Unknown => "a library's memory".into(),
        Origin::Stack(_) => "a local variable".into(),
        Origin::Heap(_) => "this heap block".into(),
        Origin::Global(id) => format!("`{}`", program.globals[id].name),
        Origin::Argument(index) => format!("the memory of argument {}", index + 1),
        Origin::Thrown => "an exception".into(),
        Origin::Behind(root) => match graph.objects[root].origin {
            Origin::Argument(index) => format!("what argument {} leads to", index + 1),
            _ => format!("what {} leads to", name_of(program, graph, root)),
        },
    }
}

/// The rules, as edges from what has tags to what must then have them too.
pub struct Constraints<'a> {
    program: &'a Program,
    request: &'a Request,
    graph: &'a Graph,
    regions: &'a Regions,
    activity: &'a Activity,
    edges: FxHashMap<Node, Vec<Node>>,
    /// The objects that the caller's shadows may have a counterpart of.
    given: EntitySet<Object>,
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
        let mut rules = Constraints {
            program,
            request,
            graph,
            regions,
            activity,
            edges: Default::default(),
            given: EntitySet::new(),
        };
        let duplicated: Vec<Object> =
            graph.objects.keys().filter(|&it| graph.objects[it].duplicated_by.is_some()).collect();
        let reached = graph.reachable(duplicated.iter().copied());
        rules.given.extend(reached.into_iter().filter(|&object| !graph.objects[object].is_unshadowable()));

        for (object, data) in &graph.objects {
            for pointee in data.pointees() {
                rules.link(Node::Object(object), Node::Object(pointee));
                if rules.given.contains(pointee) {
                    rules.link(Node::Object(pointee), Node::Object(object));
                }
            }
        }
        for (index, pool) in aliasing.pools.iter().enumerate() {
            for &member in pool.iter().filter(|&&member| activity.has_shadow(member)) {
                rules.join(Node::Object(member), Node::Pool(index));
            }
        }
        for &[from, to] in aliasing.leaks.iter().filter(|leak| activity.has_shadow(leak[0])) {
            rules.link(Node::Object(from), Node::Object(to));
        }
        rules.join_aliased_shadows(&duplicated, aliasing.pools.len());
        for (function, body) in &program.functions {
            body.values.keys().for_each(|value| rules.add_value(Site { function, value }));
        }
        program.instructions().for_each(|(site, _)| rules.add_instruction(site));
        rules
    }

    fn link(&mut self, from: Node, to: Node) {
        self.edges.entry(from).or_default().push(to);
    }

    fn join(&mut self, one: Node, other: Node) {
        self.link(one, other);
        self.link(other, one);
    }

    /// The caller's arguments may overlap, and then so do their shadows. `spare` numbers no pool of aliases.
    fn join_aliased_shadows(&mut self, duplicated: &[Object], spare: usize) {
        let is_behind = |object: &Object| matches!(self.graph.objects[*object].origin, Origin::Behind(_));
        let (behind, named): (Vec<Object>, Vec<Object>) = duplicated.iter().copied().partition(is_behind);
        behind.iter().for_each(|&object| self.join(Node::Object(object), Node::Pool(spare)));
        for (index, &object) in named.iter().enumerate() {
            for &other in named[..index].iter().chain(behind.first()) {
                if self.graph.may_alias(self.request, Space::Primal, [object, other]) {
                    self.join(Node::Object(object), Node::Object(other));
                }
            }
        }
    }

    fn add_value(&mut self, site: Site) {
        let is_floats = self.program[site].ty.is_all_floats();
        let node = if is_floats { Node::Raw(site) } else { Node::Value(site) };
        for target in self.graph.targets(site) {
            self.link(node, Node::Object(target.object));
            if self.given.contains(target.object) {
                self.link(Node::Object(target.object), node);
            }
        }
        if is_floats && self.program[site].ty.size() > 0 {
            self.link(Node::Raw(site), Node::Value(site));
        }
    }

    /// Bytes go from one value to another.
    fn flow(&mut self, from: Site, to: Site) {
        let [source, sink] = [from, to].map(|site| &self.program[site]);
        if !can_have_tags(&source.ty) || !can_have_tags(&sink.ty) {
            return;
        }
        if source.ty.is_all_floats() && sink.ty.is_all_floats() {
            if !matches!(source.op, Op::Constant(_)) {
                self.join(Node::Raw(from), Node::Raw(to));
            }
            return;
        }
        if source.ty.is_all_floats() {
            return self.link(Node::Raw(from), Node::Value(to));
        }
        self.link(Node::Value(from), Node::Value(to));
        if sink.ty.is_all_floats() {
            self.link(Node::Raw(to), Node::Value(from));
        } else if self.activity.is_active(from) && !matches!(source.op, Op::Load(_) | Op::Constant(_)) {
            // Only a load is sure to have a tangent for each float within it.
            self.link(Node::Value(to), Node::Value(from));
        }
    }

    /// The memory behind one pointer, which is all of one class. Returns a node that stands for that.
    fn access(&mut self, objects: impl Iterator<Item = Object>) -> Option<Node> {
        let objects: Vec<Node> =
            objects.filter(|&object| !self.is_read_only(object)).map(Node::Object).collect();
        objects.windows(2).for_each(|pair| self.join(pair[0], pair[1]));
        objects.first().copied()
    }

    fn is_read_only(&self, object: Object) -> bool {
        matches!(self.graph.objects[object].origin, Origin::Global(id) if self.program.globals[id].constant)
    }

    fn add_instruction(&mut self, site: Site) {
        let (program, graph, regions, activity) = (self.program, self.graph, self.regions, self.activity);
        let (function, inst) = (&program.functions[site.function], &program[site]);
        let arg = |index: usize| site.with(inst.args[index]);
        let targets = |index: u32| graph.targets(arg(index as usize)).map(|target| target.object);
        let [reads, writes] = [inst.effects.reads, inst.effects.writes].map(|region| regions.objects(region));
        if let Some(movement) = graph.movement(site).filter(|_| !matches!(inst.op, Op::Integer(_))) {
            return movement.moves.iter().for_each(|step| self.flow(arg(step.operand as usize), site));
        }
        match &inst.op {
            Op::Integer(_) | Op::Phi(_) | Op::Identity | Op::Cast(Cast::Bits | Cast::SignExtend) => {
                (0..inst.args.len()).for_each(|index| self.flow(arg(index), site));
            }
            Op::Select => (1..3).for_each(|index| self.flow(arg(index), site)),
            Op::Cast(Cast::IntToFloat) if activity.is_active(site) => self.flow(arg(0), site),
            Op::Address(_) => self.link(Node::Value(arg(0)), Node::Value(site)),
            Op::Load(_) => {
                if let Some(memory) = self.access(reads).filter(|_| can_have_tags(&inst.ty)) {
                    self.join(memory, Node::Value(site));
                }
            }
            Op::Store(_) => {
                let is_passive = !writes.clone().any(|object| activity.has_shadow(object));
                let Some(memory) = self.access(writes) else { return };
                let stored = arg(0);
                if program[stored].ty.is_all_floats() {
                    if !is_passive {
                        self.link(Node::Raw(stored), memory);
                    }
                } else if activity.is_active(stored) {
                    if !is_passive {
                        self.link(Node::Value(stored), memory);
                    }
                    if !matches!(program[stored].op, Op::Load(_)) {
                        self.link(memory, Node::Value(stored));
                    }
                }
            }
            Op::Copy(_) => {
                let [is_active, is_kept] =
                    [&reads, &writes].map(|all| all.clone().any(|it| activity.has_shadow(it)));
                if let (Some(source), Some(destination)) = (self.access(reads), self.access(writes)) {
                    if is_active {
                        self.link(destination, source);
                    }
                    if is_active && is_kept {
                        self.link(source, destination);
                    }
                }
            }
            Op::Fill => _ = self.access(writes),
            Op::Call(callee) => {
                for (index, value) in program.functions[*callee].parameters().enumerate() {
                    self.flow(arg(index), Site { function: *callee, value });
                }
            }
            Op::Result(index) => {
                if let Op::Call(callee) = function[inst.args[0]].op
                    && let Some(&value) = program.functions[callee].returned().get(*index as usize)
                {
                    let returned = Site { function: callee, value };
                    self.flow(returned, site);
                }
            }
            Op::External(external) => match external.behaviour {
                Behaviour::Arithmetic => {
                    let integers = (0..inst.args.len()).map(arg).filter(|&it| !program[it].ty.has_floats());
                    integers.for_each(|operand| self.flow(operand, site));
                }
                Behaviour::Free(_) => _ = self.access(writes),
                Behaviour::Passive(Writes::Integer(_)) => {
                    if let Some(memory) = self.access(writes).filter(|_| activity.is_active(site)) {
                        self.join(memory, Node::Value(site));
                    }
                }
                Behaviour::Passive(
                    Writes::Items { buffer, .. }
                    | Writes::Bytes { buffer, .. }
                    | Writes::File { source: buffer, .. },
                ) => {
                    self.access(targets(buffer));
                }
                Behaviour::Passive(Writes::Values(first, last)) => {
                    (first..=last.min(inst.args.len() as u32 - 1))
                        .for_each(|index| _ = self.access(targets(index)));
                }
                Behaviour::Hooked(ref hook) => {
                    for (index, _) in hook.arrays() {
                        self.access(regions.objects(regions.of_operand(site, index)));
                    }
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// What has tags from the start, if the user asks for that. Some requests need shadows of the primal's shape.
    pub fn can_tag_everything(&self) -> bool {
        let (program, request) = (self.program, self.request);
        let needs_shadows = |(site, inst): (Site, &Inst)| match inst.op.behaviour() {
            Some(Behaviour::Checkpoint) => request.mode == Mode::Reverse,
            Some(Behaviour::Rule(rule)) => rule.has_pointers && self.activity.is_active(site),
            Some(Behaviour::Barrier { .. } | Behaviour::Lock { .. }) => request.is_in_team,
            _ => false,
        };
        let may_be_absent =
            |it: &request::Parameter| it.activity == request::Activity::ShadowOnly && !it.is_by_value;
        request.can_tag()
            && !request.parameters.iter().any(may_be_absent)
            && !program.instructions().any(needs_shadows)
    }

    /// The closure of the causes.
    pub fn close(&self, causes: Vec<Cause>) -> Classes {
        let mut classes = Classes::default();
        let mut seen = FxHashSet::default();
        for (index, cause) in causes.iter().enumerate() {
            let mut pending = self.seeds(cause);
            while let Some(node) = pending.pop() {
                match node {
                    Node::Object(object) if self.is_read_only(object) => continue,
                    _ if !seen.insert(node) => continue,
                    Node::Object(object) => classes.objects[object] = Some(index),
                    Node::Value(site) => classes.values[site] = can_have_tags(&self.program[site].ty),
                    Node::Raw(_) | Node::Pool(_) => {}
                }
                pending.extend(self.edges.get(&node).into_iter().flatten());
            }
        }
        Classes { causes, ..classes }
    }

    fn seeds(&self, cause: &Cause) -> Vec<Node> {
        let (program, graph) = (self.program, self.graph);
        match *cause {
            Cause::TooLarge => {
                // Nothing says which integers hold floats.
                let takes_bits =
                    |(_, inst): &(Site, &Inst)| inst.op == Op::Cast(Cast::Bits) && !inst.ty.is_all_floats();
                let casts = program.instructions().filter(takes_bits);
                let bits = casts.filter(|(site, inst)| program[site.with(inst.args[0])].ty.has_floats());
                bits.map(|(site, _)| Node::Value(site)).chain([Node::Object(Object::UNKNOWN)]).collect()
            }
            Cause::Asked => {
                let mut of_rules = EntitySet::new();
                for (site, inst) in program.instructions() {
                    if let Some(Behaviour::Rule(_)) = inst.op.behaviour() {
                        of_rules.extend(graph.reachable_from(site, &inst.args));
                    }
                }
                let is_wanted =
                    |&object: &Object| self.activity.has_shadow(object) && !of_rules.contains(object);
                graph.objects.keys().filter(is_wanted).map(Node::Object).collect()
            }
            Cause::Fault(site, _) => {
                let inst = &program[site];
                let of_value = |value: Site| match program[value].ty.is_all_floats() {
                    true => Node::Raw(value),
                    false => Node::Value(value),
                };
                let regions = match (&inst.op, inst.op.behaviour()) {
                    (_, Some(Behaviour::Hooked(hook))) => {
                        hook.arrays().map(|(index, _)| self.regions.of_operand(site, index)).collect()
                    }
                    (_, Some(Behaviour::Unknown { .. })) => Vec::new(),
                    (Op::Load(_), _) => vec![inst.effects.reads],
                    _ => vec![inst.effects.writes],
                };
                let mut seeds: Vec<Node> =
                    regions.into_iter().flat_map(|it| self.regions.objects(it)).map(Node::Object).collect();
                match inst.op {
                    Op::Store(_) if graph.targets(site.with(inst.args[0])).next().is_some() => {
                        seeds.push(of_value(site.with(inst.args[0])))
                    }
                    Op::Load(_) if inst.ty.is_all_floats() => {}
                    _ if inst.ty.size() > 0 => seeds.push(of_value(site)),
                    _ => {}
                }
                if graph.is_tainted(site, Taint::Lost) {
                    seeds.extend(graph.targets(site).map(|target| Node::Object(target.object)));
                }
                seeds
            }
        }
    }
}

/// A truth value is a comparison's, and carries nothing.
pub fn can_have_tags(ty: &Type) -> bool {
    ty.size() > 0 && ty.element() != &Type::BOOL
}
