//! The graph along which derivatives may flow.

use super::{Borrowing, shifts};
use crate::flow::Flow;
use crate::ir::external::Behaviour;
use crate::ir::*;
use crate::memory::{Graph, Object, Origin, Regions, Span, Taint, length_of};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    Value(Site),
    Object(Object),
    /// Bytes that are written in memory that cannot have a shadow.
    Written(Span),
}

pub struct Dependence<'a> {
    program: &'a Program,
    graph: &'a Graph,
    regions: &'a Regions,
    borrowing: &'a Borrowing,
    feeds: Edges,
    fed_by: Edges,
    written: SecondaryMap<Object, Vec<Span>>,
}

impl<'a> Dependence<'a> {
    pub fn new(
        program: &'a Program,
        graph: &'a Graph,
        regions: &'a Regions,
        borrowing: &'a Borrowing,
    ) -> Self {
        let mut written: SecondaryMap<Object, Vec<Span>> = SecondaryMap::new();
        for span in program.instructions().flat_map(|(_, inst)| regions.spans(inst.touch.writes)) {
            if !written[span.object].contains(span) {
                written[span.object].push(*span);
            }
        }
        let (feeds, fed_by) = Default::default();
        let mut dependence = Dependence { program, graph, regions, borrowing, feeds, fed_by, written };
        for [one, other] in borrowing.aliases.iter().map(|pair| pair.map(Node::Object)) {
            dependence.link(one, other);
            dependence.link(other, one);
        }
        dependence
    }

    /// The memory through which the caller gives and takes derivatives, and the calls through which other processes do.
    pub fn interface(&self) -> Vec<Node> {
        let duplicated = self.graph.objects.iter().filter(|(_, data)| data.duplicated_by.is_some());
        let messages = self.program.instructions().filter(|(_, inst)| inst.op.communicates());
        let reached = self.graph.reachable(duplicated.map(|(object, _)| object));
        reached
            .into_iter()
            .filter(|&object| self.can_have_shadow(object) && !self.borrowing.objects.contains(object))
            .map(Node::Object)
            .chain(messages.map(|(site, _)| Node::Value(site)))
            .collect()
    }

    pub fn downstream(&self, from: &[Node]) -> FxHashSet<Node> {
        reach(&self.feeds, from, |_, all| all.to_vec())
    }

    pub fn upstream(&self, from: &[Node]) -> FxHashSet<Node> {
        self.upstream_by(from, |_, all| all.to_vec())
    }

    /// Follows, from each node, those of its inputs that `choose` gives.
    pub fn upstream_by(&self, from: &[Node], choose: impl Fn(Node, &[Node]) -> Vec<Node>) -> FxHashSet<Node> {
        reach(&self.fed_by, from, choose)
    }

    fn can_have_shadow(&self, object: Object) -> bool {
        let data = &self.graph.objects[object];
        match data.origin {
            _ if data.duplicated_by.is_some() || self.borrowing.objects.contains(object) => true,
            Origin::Global(id) => !self.program.globals[id].constant && !self.program.globals[id].inactive,
            _ => data.is_internal(),
        }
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
        self.link_regions(site, self.program[site].touch, skipped);
    }

    fn link_regions(&mut self, site: Site, touch: Touch, skipped: impl Fn(Object) -> bool) {
        let (program, graph) = (self.program, self.graph);
        let skipped = |object: Object| match graph.objects[object].origin {
            Origin::Global(id)
                if program.globals[id].inactive && graph.objects[object].duplicated_by.is_none() =>
            {
                true
            }
            _ => skipped(object),
        };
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
            } else {
                self.link(Node::Value(site), Node::Written(*span));
            }
        }
    }

    pub fn add_function(&mut self, id: FunctionId, flow: &Flow) {
        let function = &self.program.functions[id];
        for &block in &flow.order {
            // What a library does on the way to ending the program cannot change a derivative.
            let matters =
                |&&value: &&Value| flow.returns_from(block) || function[value].op.behaviour().is_none();
            for &value in function.blocks[block].insts.iter().filter(matters) {
                self.add_instruction(Site { function: id, value });
            }
        }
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
            Op::Integer(IntegerOp::ShiftRight | IntegerOp::ShiftRightSigned)
                if shifts::ends_derivative(program, graph, site) => {}
            Op::Cast(Cast::Float) | Op::Integer(_) => {
                all.for_each(|index| self.link_values(arg(index), site))
            }
            Op::Load(_) => self.link_memory(site, |_| false),
            Op::Store(_) if program[arg(0)].ty.is_pointer() => {}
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
                Behaviour::Rule(_) => {
                    for object in graph
                        .reachable_from(site, &inst.args)
                        .into_iter()
                        .filter(|&object| self.can_have_shadow(object))
                        .collect::<Vec<_>>()
                    {
                        self.link(Node::Object(object), Node::Value(site));
                        // What the caller says is constant stays so.
                        if graph.objects[object].is_internal() || !self.borrowing.objects.contains(object) {
                            self.link(Node::Value(site), Node::Object(object));
                        }
                    }
                }
                Behaviour::Hooked(ref hook) => {
                    for (index, numbers) in hook.arrays() {
                        let region = self.regions.of_operand(site, index);
                        let [reads, writes] =
                            [numbers.reads, numbers.writes].map(|does| region.filter(|_| does));
                        let touch = Touch { reads, writes, ..Touch::default() };
                        self.link_regions(site, touch, |object| graph.objects[object].holds_no_floats());
                    }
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
    pub fn shadow_holders(&self, shadowed: &mut EntitySet<Object>) {
        let mut holders: SecondaryMap<Object, Vec<Object>> = SecondaryMap::new();
        for (holder, data) in self.graph.objects.iter().filter(|(holder, _)| self.can_have_shadow(*holder)) {
            data.pointees().for_each(|pointee| holders[pointee].push(holder));
        }
        let mut pending: Vec<Object> = shadowed.iter().collect();
        while let Some(object) = pending.pop() {
            if !self.borrowing.objects.contains(object) {
                pending.extend(holders[object].iter().filter(|&&holder| shadowed.insert(holder)));
            }
        }
        // What is stored in one of these may be loaded from the other.
        while let Some(pair) = self
            .borrowing
            .aliases
            .iter()
            .find(|pair| shadowed.contains(pair[0]) != shadowed.contains(pair[1]))
        {
            shadowed.extend(*pair);
        }
    }
}

type Edges = FxHashMap<Node, Vec<Node>>;

fn reach(edges: &Edges, from: &[Node], choose: impl Fn(Node, &[Node]) -> Vec<Node>) -> FxHashSet<Node> {
    let mut pending = from.to_vec();
    let mut seen: FxHashSet<Node> = pending.iter().copied().collect();
    while let Some(node) = pending.pop() {
        let neighbours = edges.get(&node).map_or(&[][..], Vec::as_slice);
        pending.extend(choose(node, neighbours).into_iter().filter(|&next| seen.insert(next)));
    }
    seen
}
