//! Which values and objects carry a derivative, and which pointers need a shadow.
//!
//! A value is *varied* if it may depend on an input, and *useful* if an output may depend on it.
//! It is *active* if both hold. Whatever is active and cannot be differentiated is a fault.

use crate::flow::Flow;
use crate::ir::*;
use crate::library::Behaviour;
use crate::memory::{Graph, Object, Origin, Regions, Span, Taint, length_of};
use crate::refusal::Reason;
use crate::request::{Identity, Request};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(Site),
    Object(Object),
    /// Bytes that are written in memory that cannot have a shadow.
    Written(Span),
}

pub struct Activity {
    active: SiteMap<bool>,
    /// Values that may be computed and then not selected, so that their adjoint is exactly zero.
    unselected: SiteMap<bool>,
    shadowed: EntitySet<Object>,
    /// Writes whose value is needed later, and that may turn out to go to memory without a shadow.
    doubtful: FxHashSet<Site>,
}

impl Activity {
    pub fn is_active(&self, site: Site) -> bool {
        self.active[site]
    }

    pub fn may_go_unselected(&self, site: Site) -> bool {
        self.unselected[site]
    }

    pub fn has_shadow(&self, object: Object) -> bool {
        self.shadowed.contains(object)
    }

    pub fn needs_shadow_at_run_time(&self, write: Site) -> bool {
        self.doubtful.contains(&write)
    }
}

pub fn analyse(
    program: &Program,
    request: &Request,
    graph: &Graph,
    regions: &Regions,
    faults: &mut Vec<(Site, Reason)>,
) -> Activity {
    let mut flow = Dependence::new(program, graph, regions);
    program.functions.keys().for_each(|function| flow.add_function(function));

    let duplicated =
        graph.objects.iter().filter(|(_, data)| data.duplicated_by.is_some()).map(|(object, _)| object);
    let mut interface = graph.reachable(duplicated);
    interface.retain(|&object| flow.can_have_shadow(object));
    let ends = interface.iter().map(|&object| Node::Object(object));
    let varied = reach(&flow.feeds, ends.clone());
    let useful = reach(&flow.fed_by, ends);
    let is_active = |node: Node| varied.contains(&node) && useful.contains(&node);

    let mut activity = Activity {
        active: SiteMap::default(),
        unselected: SiteMap::default(),
        shadowed: EntitySet::new(),
        doubtful: FxHashSet::default(),
    };
    activity.shadowed.extend(graph.objects.keys().filter(|&object| is_active(Node::Object(object))));
    flow.shadow_holders(&mut activity.shadowed);
    for node in reach(
        &flow.fed_by,
        flow.choices.iter().map(|&site| Node::Value(site)).filter(|&node| is_active(node)),
    ) {
        if let Node::Value(site) = node {
            activity.unselected[site] = true;
        }
    }
    for &node in &varied {
        if let Node::Value(site) = node {
            activity.active[site] = useful.contains(&node);
        }
    }
    Audit { flow: &flow, request, varied: &varied, useful: &useful, activity: &mut activity, faults }.run();
    activity
}

fn reach(edges: &FxHashMap<Node, Vec<Node>>, from: impl Iterator<Item = Node>) -> FxHashSet<Node> {
    let mut pending: Vec<Node> = from.collect();
    let mut seen: FxHashSet<Node> = pending.iter().copied().collect();
    while let Some(node) = pending.pop() {
        pending.extend(edges.get(&node).into_iter().flatten().filter(|&&next| seen.insert(next)));
    }
    seen
}

/// The graph along which derivatives may flow.
struct Dependence<'a> {
    program: &'a Program,
    graph: &'a Graph,
    regions: &'a Regions,
    feeds: FxHashMap<Node, Vec<Node>>,
    fed_by: FxHashMap<Node, Vec<Node>>,
    written: SecondaryMap<Object, Vec<Span>>,
    /// Values of which only some are used, by a choice made after they were computed.
    choices: Vec<Site>,
}

impl<'a> Dependence<'a> {
    fn new(program: &'a Program, graph: &'a Graph, regions: &'a Regions) -> Self {
        let mut written: SecondaryMap<Object, Vec<Span>> = SecondaryMap::new();
        for span in program.instructions().flat_map(|(_, inst)| regions.spans(inst.touch.writes)) {
            if !written[span.object].contains(span) {
                written[span.object].push(*span);
            }
        }
        let (feeds, fed_by) = Default::default();
        Dependence { program, graph, regions, feeds, fed_by, written, choices: Vec::new() }
    }

    fn can_have_shadow(&self, object: Object) -> bool {
        let data = &self.graph.objects[object];
        match data.origin {
            _ if data.duplicated_by.is_some() => true,
            Origin::Global(id) => !self.program.globals[id].constant && !self.program.globals[id].inactive,
            _ => data.is_internal(),
        }
    }

    fn is_declared_inactive(&self, object: Object) -> bool {
        matches!(self.graph.objects[object].origin, Origin::Global(id) if self.program.globals[id].inactive)
    }

    fn link(&mut self, from: Node, to: Node) {
        self.feeds.entry(from).or_default().push(to);
        self.fed_by.entry(to).or_default().push(from);
    }

    fn link_values(&mut self, from: Site, to: Site) {
        if !self.program.functions[from.function].is_constant(from.value)
            && self.graph.holds_floats(self.program, from)
        {
            self.link(Node::Value(from), Node::Value(to));
        }
    }

    /// Links an instruction with the memory that it reads and writes.
    fn link_memory(&mut self, site: Site, skipped: impl Fn(Object) -> bool) {
        let touch = self.program[site].touch;
        for span in self.regions.spans(touch.reads).iter().filter(|span| !skipped(span.object)) {
            if self.can_have_shadow(span.object) {
                self.link(Node::Object(span.object), Node::Value(site));
                continue;
            }
            for written in
                self.written[span.object].clone().into_iter().filter(|written| written.overlaps(span))
            {
                self.link(Node::Written(written), Node::Value(site));
            }
        }
        for span in self.regions.spans(touch.writes).iter().filter(|span| !skipped(span.object)) {
            if self.can_have_shadow(span.object) {
                self.link(Node::Value(site), Node::Object(span.object));
            } else if !self.is_declared_inactive(span.object) {
                self.link(Node::Value(site), Node::Written(*span));
            }
        }
    }

    fn add_function(&mut self, id: FunctionId) {
        let function = &self.program.functions[id];
        let flow = Flow::new(function);
        let mut always_used = EntitySet::new();
        for &block in &flow.order {
            for &value in &function.blocks[block].insts {
                // What a path does on its way to ending the program cannot change a derivative.
                if flow.returns_from(block) || function[value].op.behaviour().is_none() {
                    self.add_instruction(Site { function: id, value });
                }
                let inst = &function[value];
                let chooses = inst.op == Op::Select || matches!(inst.op, Op::Math(math) if math.chooses());
                always_used.extend(inst.args.iter().copied().filter(|&arg| match inst.op {
                    Op::Phi(_) => inst.incoming().any(|edge| {
                        edge == (flow.block_of(arg), arg) && follows(function, &flow, edge.0, block)
                    }),
                    Op::Compare(_) => false,
                    _ => !chooses && follows(function, &flow, flow.block_of(arg), block),
                }));
            }
        }
        always_used.extend(
            function
                .returned()
                .iter()
                .copied()
                .filter(|&value| Some(flow.block_of(value)) == function.return_block()),
        );
        let sometimes = function
            .instructions()
            .filter(|&value| function[value].ty.size() > 0 && !always_used.contains(value));
        self.choices.extend(sometimes.map(|value| Site { function: id, value }));
    }

    fn add_instruction(&mut self, site: Site) {
        let (program, graph) = (self.program, self.graph);
        let (function, inst) = (&program.functions[site.function], &program[site]);
        let arg = |index: usize| site.with(inst.args[index]);
        let all = 0..inst.args.len();
        if let Some(movement) = graph.movement(site) {
            return movement.moves.iter().for_each(|step| self.link_values(arg(step.operand as usize), site));
        }
        match &inst.op {
            Op::Math(math) => all
                .filter(|&index| math.depends_on(index))
                .for_each(|index| self.link_values(arg(index), site)),
            Op::Cast(Cast::Float) | Op::Integer(_) => {
                all.for_each(|index| self.link_values(arg(index), site))
            }
            Op::Load(_) => self.link_memory(site, |_| false),
            Op::Store(_) if graph.holds_floats(program, arg(0)) || graph.is_tainted(arg(0), Taint::Input) => {
                self.link_values(arg(0), site);
                self.link_memory(site, |_| false);
            }
            Op::Copy(_) if graph.may_hold_floats(&graph.spans(arg(1), length_of(function, inst.args[2]))) => {
                self.link_memory(site, |_| false);
            }
            Op::Call(callee) => {
                let parameters = program.functions[*callee].parameters();
                all.zip(parameters).for_each(|(index, value)| {
                    self.link_values(arg(index), Site { function: *callee, value })
                });
            }
            Op::Result(index) => {
                if let Op::Call(callee) = function[inst.args[0]].op
                    && let Some(&value) = program.functions[callee].returned().get(*index as usize)
                {
                    self.link_values(Site { function: callee, value }, site);
                }
            }
            Op::External(external) => match external.behaviour {
                Behaviour::Arithmetic if graph.is_tainted(site, Taint::Mangled) => {
                    all.for_each(|index| self.link_values(arg(index), site))
                }
                Behaviour::Unknown { .. } => {
                    all.for_each(|index| self.link_values(arg(index), site));
                    self.link_memory(site, |object| graph.objects[object].holds_no_floats());
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// An object that holds a pointer to one with a shadow needs a shadow too, to hold the shadow pointer.
    fn shadow_holders(&self, shadowed: &mut EntitySet<Object>) {
        let mut holders: SecondaryMap<Object, Vec<Object>> = SecondaryMap::new();
        for (holder, data) in self.graph.objects.iter().filter(|(holder, _)| self.can_have_shadow(*holder)) {
            data.pointees().for_each(|pointee| holders[pointee].push(holder));
        }
        let mut pending: Vec<Object> = shadowed.iter().collect();
        while let Some(object) = pending.pop() {
            pending.extend(holders[object].iter().filter(|&&holder| shadowed.insert(holder)));
        }
    }
}

/// Whether `later` runs whenever `earlier` has: the same block, or one that plain jumps and loops lead to.
fn follows(function: &Function, flow: &Flow, mut earlier: Block, later: Block) -> bool {
    const FARTHEST: usize = 8;
    for _ in 0..FARTHEST {
        let scope = &flow.scopes[flow.scope_of[earlier]];
        let mut next = function.blocks[earlier].exit.successors();
        if earlier == later || (earlier == scope.latch && next.contains(&later) && later == scope.header) {
            return true;
        }
        next.retain(|&mut block| {
            flow.returns_from(block) && !(earlier == scope.latch && block == scope.header)
        });
        let [only] = next[..] else { return false };
        earlier = only;
    }
    false
}

/// Finds what is active but cannot be differentiated.
struct Audit<'a> {
    flow: &'a Dependence<'a>,
    request: &'a Request,
    varied: &'a FxHashSet<Node>,
    useful: &'a FxHashSet<Node>,
    activity: &'a mut Activity,
    faults: &'a mut Vec<(Site, Reason)>,
}

impl Audit<'_> {
    fn run(&mut self) {
        let Dependence { program, graph, regions, .. } = *self.flow;
        let mut read_usefully = EntitySet::new();
        let mut read_for_pointers = EntitySet::new();
        for (site, inst) in program.instructions() {
            let may_be_shadowed = |object| object == Object::UNKNOWN || self.activity.has_shadow(object);
            let loads_shadow =
                matches!(inst.op, Op::Load(_)) && graph.targets(site).any(|to| may_be_shadowed(to.object));
            if loads_shadow || matches!(inst.op, Op::Copy(_)) {
                read_for_pointers.extend(regions.objects(inst.touch.reads));
            }
            if self.useful.contains(&Node::Value(site)) {
                read_usefully.extend(regions.objects(inst.touch.reads));
            }
        }
        let mut opaque = Vec::new();
        for (site, inst) in program.instructions() {
            let active = self.activity.is_active(site);
            match &inst.op {
                Op::External(external) if active => match external.behaviour {
                    Behaviour::Unknown { why, .. } => {
                        opaque.push((site, Reason::Opaque { name: external.name.clone(), why }))
                    }
                    _ => self.faults.push((site, Reason::BitArithmetic)),
                },
                Op::Integer(_) if active && graph.movement(site).is_none() => {
                    self.faults.push((site, Reason::BitArithmetic))
                }
                Op::Store(_) | Op::Copy(_) => self.check_write(site, &read_usefully, &read_for_pointers),
                _ => {}
            }
            if self.useful.contains(&Node::Value(site)) && matches!(inst.op, Op::Load(_) | Op::Copy(_)) {
                self.check_globals(site);
            }
        }
        // Opaque calls may pass values among themselves. Blame those that are handed one, if any are.
        let is_handed_one = |site: Site| {
            let args = &program[site].args;
            args.iter().any(|&arg| self.varied.contains(&Node::Value(site.with(arg))))
                || graph
                    .reachable_from(site, args)
                    .iter()
                    .any(|&object| self.varied.contains(&Node::Object(object)))
        };
        if opaque.iter().any(|fault| is_handed_one(fault.0)) {
            opaque.retain(|fault| is_handed_one(fault.0));
        }
        if !opaque.is_empty() {
            *self.faults = opaque;
        }
    }

    fn check_write(
        &mut self,
        site: Site,
        read_usefully: &EntitySet<Object>,
        read_for_pointers: &EntitySet<Object>,
    ) {
        let Dependence { program, graph, regions, .. } = *self.flow;
        let inst = &program[site];
        let spans = regions.spans(inst.touch.writes);
        let shadowed = |object| self.activity.has_shadow(object);
        let pointees: Vec<Object> =
            match inst.op {
                Op::Store(_) => graph.targets(site.with(inst.args[0])).map(|target| target.object).collect(),
                _ => graph.pointees(&graph.spans(
                    site.with(inst.args[1]),
                    length_of(&program.functions[site.function], inst.args[2]),
                )),
            };
        let varied = self.varied.contains(&Node::Value(site));
        let loses_value = varied && spans.iter().any(|span| self.useful.contains(&Node::Written(*span)));
        let loses_pointer = pointees.into_iter().any(shadowed)
            && spans.iter().any(|span| !shadowed(span.object) && read_for_pointers.contains(span.object));
        if !spans.iter().any(|span| shadowed(span.object)) {
            let reasons =
                [(loses_value, Reason::StoredInConstant), (loses_pointer, Reason::PointerInConstant)];
            self.faults.extend(reasons.into_iter().filter(|found| found.0).map(|found| (site, found.1)));
        } else if loses_value
            || loses_pointer
            || (varied && spans.iter().any(|span| read_usefully.contains(span.object)))
        {
            self.activity.doubtful.insert(site);
        }
    }

    /// A global may be active under one name, and be read under another that has no shadow.
    fn check_globals(&mut self, site: Site) {
        let Dependence { program, graph, regions, .. } = *self.flow;
        for span in regions.spans(program[site].touch.reads) {
            let hidden = match graph.objects[span.object].origin {
                Origin::Behind(root)
                    if matches!(graph.objects[root].origin, Origin::Global(_))
                        && !self.activity.has_shadow(span.object) =>
                {
                    let varied = |id| self.varied.contains(&Node::Object(graph.global(id)));
                    program
                        .globals
                        .iter()
                        .find(|(id, global)| global.address_stored && varied(*id))
                        .map(|found| found.0)
                }
                Origin::Global(id) => {
                    let passed = self.request.parameters.iter().enumerate().any(|(index, parameter)| {
                        parameter.activity != crate::request::Activity::Constant
                            && graph.objects[span.object].duplicated_by.is_none_or(|by| by.0 != index)
                            && matches!(parameter.identity, Identity::Global(global, start) if global == id && span.at.last() >= start)
                    });
                    passed.then_some(id)
                }
                _ => None,
            };
            self.faults.extend(
                hidden.map(|id| (site, Reason::GlobalThroughPointer(program.globals[id].name.clone()))),
            );
        }
    }
}
