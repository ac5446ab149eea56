//! The graph along which derivatives may flow.
//!
//! Every value that may hold the bytes of a float takes part, whatever its type. A derivative ends only where the
//! result is a step function of its operand: at a comparison, a conversion to an integer, an index, or an exponent.

use crate::analysis::memory::{Aliasing, FAR, Graph, Object, Origin, Regions, Taint};
use crate::flow::Flow;
use crate::ir::external::{Behaviour, Opacity, Writes};
use crate::ir::*;
use crate::request::Request;
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    Value(Site),
    Object(Object),
    /// All that is written to the members of a pool of aliases.
    Pool(usize),
    /// What code that we cannot see keeps in its own memory.
    Library,
    Files,
    /// What the program itself writes to a library's memory, which may be the text of a string.
    Strings,
}

pub struct Dependence<'a> {
    program: &'a Program,
    request: &'a Request,
    graph: &'a Graph,
    regions: &'a Regions,
    feeds: Edges,
    fed_by: Edges,
}

impl<'a> Dependence<'a> {
    pub fn new(
        program: &'a Program,
        request: &'a Request,
        graph: &'a Graph,
        regions: &'a Regions,
        aliasing: &Aliasing,
    ) -> Self {
        let (feeds, fed_by) = Default::default();
        let mut dependence = Dependence { program, request, graph, regions, feeds, fed_by };
        for (index, members) in aliasing.pools.iter().enumerate() {
            for &member in members {
                dependence.link(Node::Object(member), Node::Pool(index));
                dependence.link(Node::Pool(index), Node::Object(member));
            }
        }
        for &[from, to] in &aliasing.leaks {
            dependence.link(Node::Object(from), Node::Object(to));
        }
        dependence
    }

    /// The memory through which the caller gives and takes derivatives, and the calls through which other processes do.
    pub fn interface(&self) -> Vec<Node> {
        let duplicated = self.graph.objects.iter().filter(|(_, data)| data.duplicated_by.is_some());
        let messages = self.program.instructions().filter(|(_, inst)| inst.op.communicates());
        let reached = self.graph.reachable(duplicated.map(|(object, _)| object));
        let has_shadow = |&object: &Object| {
            let data = &self.graph.objects[object];
            self.can_be_active(object)
                && (data.duplicated_by.is_some()
                    || data.is_internal()
                    || matches!(data.origin, Origin::Global(_)))
        };
        let objects = reached.into_iter().filter(has_shadow).map(Node::Object);
        objects.chain(messages.map(|(site, _)| Node::Value(site))).collect()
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

    /// All but the values that a node feeds.
    pub fn memory_fed_by(&self, node: Node) -> impl Iterator<Item = Node> {
        self.feeds.get(&node).into_iter().flatten().copied().filter(|fed| !matches!(fed, Node::Value(_)))
    }

    fn can_be_active(&self, object: Object) -> bool {
        let data = &self.graph.objects[object];
        match data.origin {
            Origin::Global(id) if data.duplicated_by.is_none() => {
                !self.program.globals[id].constant && !self.program.globals[id].inactive
            }
            _ => true,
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

    fn link_reads(&mut self, site: Site, objects: impl Iterator<Item = Object>) {
        for object in objects {
            if self.can_be_active(object) {
                self.link(Node::Object(object), Node::Value(site));
            }
            if object == Object::UNKNOWN {
                self.link(Node::Library, Node::Value(site));
            }
        }
    }

    fn link_writes(&mut self, site: Site, objects: impl Iterator<Item = Object>) {
        for object in objects {
            if self.can_be_active(object) {
                self.link(Node::Value(site), Node::Object(object));
            }
            if object == Object::UNKNOWN {
                self.link(Node::Value(site), Node::Strings);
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
        let (program, graph, regions) = (self.program, self.graph, self.regions);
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
            Op::Integer(_) if leaves_exponent(program, graph, site) => {}
            Op::Cast(Cast::Bits | Cast::SignExtend) if inst.ty.element() == &Type::BOOL => {}
            Op::Integer(_) | Op::Cast(Cast::Float | Cast::IntToFloat | Cast::Bits | Cast::SignExtend) => {
                all.for_each(|index| self.link_values(arg(index), site))
            }
            // Of integers that are no whole number of bytes.
            Op::Phi(_)
            | Op::Identity
            | Op::Select
            | Op::Extract(_)
            | Op::Insert(_)
            | Op::ExtractLane
            | Op::InsertLane
            | Op::Shuffle(_)
            | Op::SwapBytes
            | Op::Exchange(_) => all.for_each(|index| self.link_values(arg(index), site)),
            Op::Load(_) => self.link_reads(site, regions.objects(inst.effects.reads)),
            Op::Store(_) => {
                let is_untyped = graph.is_tainted(arg(0), Taint::Input) && !program[arg(0)].ty.is_pointer();
                if graph.holds_floats(program, arg(0)) || is_untyped {
                    self.link_values(arg(0), site);
                    self.link_writes(site, regions.objects(inst.effects.writes));
                }
            }
            Op::Copy(_) => {
                if graph.may_hold_floats(&graph.spans_of(program, site, 1)) {
                    self.link_reads(site, regions.objects(inst.effects.reads));
                    self.link_writes(site, regions.objects(inst.effects.writes));
                }
            }
            Op::Fill => {
                if !function.is_constant(inst.args[1]) {
                    self.link_values(arg(1), site);
                    self.link_writes(site, regions.objects(inst.effects.writes));
                }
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
            Op::External(external) => self.add_external(site, &external.behaviour),
            Op::Compare(_) | Op::Cast(Cast::FloatToInt) | Op::Address(_) | Op::Alloca { .. } => {}
            Op::Register(_) | Op::Repeats(_) | Op::Threw | Op::Caught | Op::Runtime(_) => {}
            Op::Parameter(_) | Op::Constant(_) | Op::Variable(_) | Op::Relaxed(_) | Op::Linear(_) => {
                unreachable!("{:?} stands in no block of a lifted program", inst.op)
            }
        }
    }

    fn add_external(&mut self, site: Site, behaviour: &Behaviour) {
        let (program, graph, regions) = (self.program, self.graph, self.regions);
        let inst = &program[site];
        let operands = inst.args.iter().map(|&arg| site.with(arg));
        let may_hold_floats = |&object: &Object| {
            let data = &graph.objects[object];
            (data.is_aliased && graph.has_unseen_floats) || !data.holds_no_floats()
        };
        match *behaviour {
            Behaviour::Arithmetic => {
                let integers = operands.filter(|&operand| !program[operand].ty.has_floats());
                integers.for_each(|operand| self.link_values(operand, site));
            }
            Behaviour::Rule(_) => {
                let reached = graph.reachable_from(site, &inst.args);
                self.link_reads(site, reached.iter().copied());
                // What the caller marks as constant stays so.
                let is_marked = |&object: &Object| {
                    let data = &graph.objects[object];
                    data.duplicated_by.is_none()
                        && matches!(data.origin, Origin::Argument(_) | Origin::Behind(_) | Origin::Unknown)
                };
                self.link_writes(site, reached.into_iter().filter(|object| !is_marked(object)));
            }
            Behaviour::Hooked(ref hook) => {
                for (index, numbers) in hook.arrays() {
                    let objects = regions.objects(regions.of_operand(site, index)).filter(may_hold_floats);
                    self.link_reads(site, objects.clone().filter(|_| numbers.reads));
                    self.link_writes(site, objects.filter(|_| numbers.writes));
                }
            }
            Behaviour::Unknown { why, .. } => {
                // It may take the caller's integers for floats, as CUDA's assembly for `__half` does.
                let ignores_types = why == Opacity::Assembly && self.request.kernel.is_some();
                for operand in operands {
                    self.link_values(operand, site);
                    if ignores_types
                        && graph.is_tainted(operand, Taint::Input)
                        && !program[operand].ty.is_pointer()
                    {
                        self.link(Node::Value(operand), Node::Value(site));
                    }
                }
                let is_seen = |object: &Object| ignores_types || may_hold_floats(object);
                self.link_reads(site, regions.objects(inst.effects.reads).filter(is_seen));
                let written = regions.objects(inst.effects.writes).filter(is_seen);
                if written.clone().any(|object| object == Object::UNKNOWN) {
                    self.link(Node::Value(site), Node::Library);
                }
                self.link_writes(
                    site,
                    written.filter(|&object| object != Object::UNKNOWN || graph.is_coarse),
                );
                if why == Opacity::Input {
                    self.link(Node::Files, Node::Value(site));
                }
            }
            Behaviour::Passive(writes) => self.add_passive(site, writes),
            Behaviour::Allocate { .. }
            | Behaviour::Free(_)
            | Behaviour::BlockSize
            | Behaviour::Exception { .. } => {}
            Behaviour::Tape { .. } | Behaviour::Checkpoint | Behaviour::Declare(_) => {}
            Behaviour::Barrier { .. } | Behaviour::Lock { .. } | Behaviour::Share { .. } => {}
        }
    }

    /// Such a call adds no derivative, but it may move bytes that have one.
    fn add_passive(&mut self, site: Site, writes: Writes) {
        let (program, graph, regions) = (self.program, self.graph, self.regions);
        let inst = &program[site];
        let arg = |index: u32| site.with(inst.args[index as usize]);
        match writes {
            Writes::Integer(_) => {
                if graph.is_tainted(site, Taint::Mangled) || graph.may_be_unseen_floats(site) {
                    self.link_reads(site, regions.objects(inst.effects.writes));
                    self.link_writes(site, regions.objects(inst.effects.writes));
                }
            }
            Writes::File { source, factors, .. } => {
                let spans = graph.spans(arg(source), FAR);
                if factors[0].is_none() {
                    self.link_values(arg(source), site);
                } else if graph.may_hold_floats(&spans) {
                    self.link_reads(site, spans.iter().map(|span| span.object));
                }
                self.link(Node::Value(site), Node::Files);
            }
            Writes::Items { .. } | Writes::Character(_) => {
                self.link(Node::Files, Node::Value(site));
                self.link_writes(site, regions.objects(inst.effects.writes));
            }
            Writes::Text(_) => {
                for source in (1..inst.args.len() as u32).map(arg) {
                    let spans = graph.spans(source, 1);
                    if program[source].ty == Type::BYTE {
                        self.link_values(source, site);
                    } else if graph.are_used_as_floats(&spans) {
                        self.link_reads(site, spans.iter().map(|span| span.object));
                    }
                }
                self.link(Node::Strings, Node::Value(site));
            }
            Writes::Nothing | Writes::Object(_) | Writes::Described(_) | Writes::Values(..) => {}
            Writes::Bytes { .. } | Writes::Environment | Writes::Handles | Writes::Anything => {}
        }
    }

    /// An object that holds a pointer to one with a shadow needs a shadow too, to hold the shadow pointer.
    pub fn shadow_holders(&self, shadowed: &mut EntitySet<Object>) {
        let mut holders: SecondaryMap<Object, Vec<Object>> = SecondaryMap::new();
        for (holder, data) in self.graph.objects.iter().filter(|(holder, _)| self.can_be_active(*holder)) {
            data.pointees().for_each(|pointee| holders[pointee].push(holder));
        }
        let mut pending: Vec<Object> = shadowed.iter().collect();
        while let Some(object) = pending.pop() {
            if !self.graph.objects[object].is_unshadowable() {
                pending.extend(holders[object].iter().filter(|&&holder| shadowed.insert(holder)));
            }
        }
    }
}

/// Whether it is a shift that leaves no more than the sign and the exponent of a float, or of a double's upper half.
fn leaves_exponent(program: &Program, graph: &Graph, shift: Site) -> bool {
    let (function, inst) = (&program.functions[shift.function], &program[shift]);
    let is_long = matches!(
        (inst.ty.element(), function.int_constant(inst.args[1])),
        (Type::Int(64), Some(52..)) | (Type::Int(32), Some(20..))
    );
    let mut bits = inst.args[0];
    while let (Op::Integer(IntegerOp::And), &[masked, mask]) = (&function[bits].op, &function[bits].args[..])
        && function.is_constant(mask)
    {
        bits = masked;
    }
    matches!(inst.op, Op::Integer(IntegerOp::ShiftRight | IntegerOp::ShiftRightSigned))
        && is_long
        && !graph.is_tainted(shift.with(bits), Taint::Mangled)
        && !graph.may_be_unseen_floats(shift.with(bits))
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
