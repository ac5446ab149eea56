//! The dependence graph, along whose edges a derivative may flow.
//!
//! Every value that may hold the bytes of a float takes part, whatever its type. A store or a call is a node
//! too, between the values that it takes and the objects that it writes. A derivative ends only where the
//! result is a step function of its operand: at a comparison, a conversion to an integer, an index, or the
//! extraction of an exponent.
//!
//! The matches on operations and behaviours have no catch-all, so that a new one cannot drop a derivative
//! unnoticed.

use crate::analysis::memory::{Aliasing, FAR, Graph, Leak, Object, Origin, Regions, Taint};
use crate::analysis::passed_values;
use crate::flow::Flow;
use crate::ir::external::{Behaviour, Opacity, Writes};
use crate::ir::{Cast, FunctionId, IntegerOp, Op, Program, Site, Type};
use crate::request::Request;
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    Value(Site),
    Object(Object),
    /// All that is written to the members of a pool of aliases.
    Pool(usize),
    /// What code without a body keeps in its own memory.
    Library,
    /// The contents of all files.
    Files,
    /// What the program itself writes to a library's memory, which may be the text of a string.
    Strings,
}

pub struct Dependence<'a> {
    program: &'a Program,
    request: &'a Request,
    graph: &'a Graph,
    regions: &'a Regions,
    successors: Edges,
    predecessors: Edges,
}

impl<'a> Dependence<'a> {
    pub fn new(
        program: &'a Program,
        request: &'a Request,
        graph: &'a Graph,
        regions: &'a Regions,
        aliasing: &Aliasing,
    ) -> Self {
        let mut dependence = Dependence {
            program,
            request,
            graph,
            regions,
            successors: Edges::default(),
            predecessors: Edges::default(),
        };
        for (index, members) in aliasing.pools.iter().enumerate() {
            for &member in members {
                dependence.link(Node::Object(member), Node::Pool(index));
                dependence.link(Node::Pool(index), Node::Object(member));
            }
        }
        for &Leak { from, to } in &aliasing.leaks {
            dependence.link(Node::Object(from), Node::Object(to));
        }
        dependence
    }

    /// The memory through which the caller gives and takes derivatives, and the calls through which other
    /// processes do.
    pub fn interface(&self) -> Vec<Node> {
        let duplicated = self.graph.objects.iter().filter(|(_, data)| data.duplicated_by.is_some());
        let messages = self.program.instructions().filter(|(_, inst)| inst.op.communicates());
        let reached = self.graph.reachable(duplicated.map(|(object, _)| object));
        let has_shadow =
            |&object: &Object| self.can_be_active(object) && !self.graph.objects[object].is_unshadowable();
        let objects = reached.into_iter().filter(has_shadow).map(Node::Object);
        objects.chain(messages.map(|(site, _)| Node::Value(site))).collect()
    }

    /// The nodes that may depend on these.
    pub fn downstream(&self, from: &[Node]) -> FxHashSet<Node> {
        reach(&self.successors, from, |_, all| all.to_vec())
    }

    /// The nodes on which these may depend.
    pub fn upstream(&self, from: &[Node]) -> FxHashSet<Node> {
        self.upstream_by(from, |_, all| all.to_vec())
    }

    /// Like [`Self::upstream`], but goes from each node to the nodes that `choose` picks, given its inputs.
    pub fn upstream_by(&self, from: &[Node], choose: impl Fn(Node, &[Node]) -> Vec<Node>) -> FxHashSet<Node> {
        reach(&self.predecessors, from, choose)
    }

    /// The successors of a node, except those that are values.
    pub fn memory_fed_by(&self, node: Node) -> impl Iterator<Item = Node> {
        self.successors.get(&node).into_iter().flatten().copied().filter(|fed| !matches!(fed, Node::Value(_)))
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
        self.successors.entry(from).or_default().push(to);
        self.predecessors.entry(to).or_default().push(from);
    }

    /// Adds an edge, unless `from` cannot hold a derivative.
    fn link_values(&mut self, from: Site, to: Site) {
        if !self.program.functions[from.function].is_constant(from.value)
            && self.graph.holds_floats(self.program, from)
        {
            self.link(Node::Value(from), Node::Value(to));
        }
    }

    fn link_operands(&mut self, site: Site, is_chosen: impl Fn(usize) -> bool) {
        for (index, &arg) in self.program[site].args.iter().enumerate() {
            if is_chosen(index) {
                self.link_values(site.with(arg), site);
            }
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
            for &value in &function.blocks[block].insts {
                // What a library does on the way to ending the program cannot change a derivative.
                if flow.returns_from(block) || function[value].op.behaviour().is_none() {
                    self.add_instruction(Site { function: id, value });
                }
            }
        }
    }

    fn add_instruction(&mut self, site: Site) {
        let (program, graph, regions) = (self.program, self.graph, self.regions);
        let (function, inst) = (&program.functions[site.function], &program[site]);
        let arg = |index: usize| site.with(inst.args[index]);
        if let Some(movement) = graph.movement(site) {
            for step in &movement.moves {
                self.link_values(arg(step.operand as usize), site);
            }
            return;
        }
        match &inst.op {
            Op::Math(math) => self.link_operands(site, |index| math.depends_on(index)),
            Op::Integer(_) if extracts_exponent(program, graph, site) => {}
            Op::Cast(Cast::Bits | Cast::SignExtend) if inst.ty.element() == &Type::BOOL => {}
            Op::Integer(_) | Op::Cast(Cast::Float | Cast::IntToFloat | Cast::Bits | Cast::SignExtend) => {
                self.link_operands(site, |_| true)
            }
            // These have a movement, unless they work on integers that are no whole number of bytes.
            Op::Phi(_)
            | Op::Identity
            | Op::Select
            | Op::Extract(_)
            | Op::Insert(_)
            | Op::ExtractLane
            | Op::InsertLane
            | Op::Shuffle(_)
            | Op::SwapBytes
            | Op::Exchange(_) => self.link_operands(site, |_| true),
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
            Op::Call(_) | Op::Result(_) => {
                for (source, destination) in passed_values(program, site) {
                    self.link_values(source, destination);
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
        match *behaviour {
            Behaviour::Arithmetic => {
                self.link_operands(site, |index| !program[site.with(inst.args[index])].ty.has_floats());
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
                    let objects = regions.objects(regions.of_operand(site, index));
                    let objects = objects.filter(|&object| may_hold_floats(graph, object));
                    if numbers.reads {
                        self.link_reads(site, objects.clone());
                    }
                    if numbers.writes {
                        self.link_writes(site, objects);
                    }
                }
            }
            Behaviour::Unknown { why, .. } => self.add_unknown(site, why),
            Behaviour::Passive(writes) => self.add_passive(site, writes),
            Behaviour::Allocate { .. }
            | Behaviour::Free(_)
            | Behaviour::BlockSize
            | Behaviour::Exception { .. } => {}
            Behaviour::Tape { .. } | Behaviour::Mark(_) | Behaviour::Cover | Behaviour::Declare(_) => {}
            Behaviour::Barrier { .. } | Behaviour::Lock { .. } | Behaviour::Share { .. } => {}
        }
    }

    fn add_unknown(&mut self, call: Site, why: Opacity) {
        let (program, graph, regions) = (self.program, self.graph, self.regions);
        let inst = &program[call];
        let ignores_types = why == Opacity::Assembly && self.request.assembly_may_take_integers_for_floats();
        for operand in inst.args.iter().map(|&arg| call.with(arg)) {
            self.link_values(operand, call);
            if ignores_types && graph.is_tainted(operand, Taint::Input) && !program[operand].ty.is_pointer() {
                self.link(Node::Value(operand), Node::Value(call));
            }
        }
        let matters = |&object: &Object| ignores_types || may_hold_floats(graph, object);
        self.link_reads(call, regions.objects(inst.effects.reads).filter(matters));
        let written = regions.objects(inst.effects.writes).filter(matters);
        if written.clone().any(|object| object == Object::UNKNOWN) {
            self.link(Node::Value(call), Node::Library);
        }
        // In a coarse graph, the unknown object is also the user's memory.
        self.link_writes(call, written.filter(|&object| object != Object::UNKNOWN || graph.is_coarse));
        if why == Opacity::Input {
            self.link(Node::Files, Node::Value(call));
        }
    }

    /// A passive call computes no derivative, but it may move bytes that have one.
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
    pub fn add_holders(&self, shadowed: &mut EntitySet<Object>) {
        let mut holders: SecondaryMap<Object, Vec<Object>> = SecondaryMap::new();
        for (holder, data) in self.graph.objects.iter().filter(|(holder, _)| self.can_be_active(*holder)) {
            for pointee in data.pointees() {
                holders[pointee].push(holder);
            }
        }
        let mut pending: Vec<Object> = shadowed.iter().collect();
        while let Some(object) = pending.pop() {
            if !self.graph.objects[object].is_unshadowable() {
                pending.extend(holders[object].iter().filter(|&&holder| shadowed.insert(holder)));
            }
        }
    }
}

fn may_hold_floats(graph: &Graph, object: Object) -> bool {
    let data = &graph.objects[object];
    (data.is_aliased && graph.has_unseen_floats) || !data.holds_no_floats()
}

/// Whether the instruction is a shift that leaves no more than the sign and the exponent of a float, or of a
/// double's upper half.
fn extracts_exponent(program: &Program, graph: &Graph, shift: Site) -> bool {
    let (function, inst) = (&program.functions[shift.function], &program[shift]);
    let drops_mantissa = matches!(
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
        && drops_mantissa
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
