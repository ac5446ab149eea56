//! The transfer functions of calls without a body, by their [`Behaviour`].
//!
//! An unknown call lets all that its operands reach escape. What it writes or returns may point anywhere.

use super::{Node, Solver, objects_in};
use crate::analysis::memory::facts::{Fact, Property, Scalar};
use crate::analysis::memory::{FAR, Object, Offsets, Origin, Span, Taint, extent_of, length_of};
use crate::ir::external::{Behaviour, Hook, Role, Writes};
use crate::ir::{POINTER_BYTES, Site, Type};

impl Solver<'_> {
    pub(super) fn external(&mut self, site: Site, behaviour: &Behaviour) {
        let (function, inst) = (&self.program.functions[site.function], &self.program[site]);
        match behaviour {
            Behaviour::Allocate { size, .. } => {
                let factors = size.iter().map(|&index| function.int_constant(inst.args[index as usize]));
                let bytes =
                    factors.reduce(|a, b| a?.checked_mul(b?)).flatten().filter(|&bytes| bytes < FAR as u128);
                self.allocate(site, Origin::Heap(site), bytes.map(|bytes| bytes as u64));
            }
            Behaviour::Rule(rule) if rule.returns_pointer => self.returns_block_or_argument(site),
            Behaviour::Rule(rule) if rule.is_launch => self.launch(site),
            Behaviour::Free(_) | Behaviour::BlockSize | Behaviour::Rule(_) => {}
            Behaviour::Tape { mark, .. } => {
                self.graph.allocated[site] = self.tapes.get(mark).copied();
                let object = self.allocate(site, Origin::Heap(site), None);
                self.tapes.insert(*mark, object);
            }
            Behaviour::Hooked(hook) => self.hooked(site, hook),
            Behaviour::Mark(_)
            | Behaviour::Cover
            | Behaviour::Barrier { .. }
            | Behaviour::Lock { .. }
            | Behaviour::Share { .. } => {}
            Behaviour::Arithmetic => self.other_arithmetic(site),
            Behaviour::Declare(ty) => self.declare(site, ty),
            Behaviour::Exception { is_caught } => {
                let thrown = self.thrown.unwrap_or_else(|| self.add_object(Origin::Thrown, None, None));
                self.thrown = Some(thrown);
                // A handler may ask for a base class.
                let most = if *is_caught { i64::MAX } else { 0 };
                self.add_to_value(
                    site,
                    &[Fact::points_to(thrown, Offsets::multiples(POINTER_BYTES as i64, 0, most))],
                );
            }
            Behaviour::Passive(writes) => self.passive(site, *writes),
            Behaviour::Unknown { writes, .. } => {
                self.returns_anything(site);
                if !inst.ty.is_pointer() && inst.ty.size() > 1 {
                    self.taint_whole(site, Taint::Unseen);
                }
                self.escape(site, writes.then_some(Taint::Foreign));
            }
        }
    }

    fn passive(&mut self, site: Site, writes: Writes) {
        let inst = &self.program[site];
        match writes {
            // The text within a short string counts as the library's, like that of a long one.
            Writes::Object(Some(_)) | Writes::Text(_) => self.taint_whole(site, Taint::Foreign),
            // Of the integers that a library writes, only those of atomic operations may be addresses.
            Writes::Integer(size) if size > POINTER_BYTES => {}
            _ => self.returns_anything(site),
        }
        match writes {
            Writes::Anything | Writes::Bytes { .. } => self.escape(site, Some(Taint::Foreign)),
            Writes::Described(index) => {
                self.library_object(site.with(inst.args[index as usize]), POINTER_BYTES as i64)
            }
            Writes::Integer(size) => self.atomic_update(site, size as i64),
            Writes::Items { buffer, .. } => {
                let spans = self.spans(site.with(inst.args[buffer as usize]), FAR);
                self.add_to_spans(&spans, &[Fact::taint(Taint::Unseen, FAR)]);
            }
            Writes::Character(_) => self.taint_whole(site, Taint::Unseen),
            Writes::Object(_) | Writes::Text(_) => self.library_object(
                site.with(inst.args[0]),
                writes.size_of_object().map_or(FAR, |size| size as i64),
            ),
            _ => {}
        }
    }

    fn hooked(&mut self, call: Site, hook: &Hook) {
        for (&role, &arg) in hook.roles.iter().zip(&self.program[call].args) {
            let Role::Numbers(numbers) = role else {
                continue;
            };
            let fact = match numbers.kind {
                Some(kind) => {
                    let at = Offsets::multiples(kind.stride() as i64, 0, i64::MAX);
                    Some(Fact { at, property: Property::Type(Scalar::Float(kind)) })
                }
                // A message of any type may bring derivatives, as the caller's memory does.
                None => (numbers.writes && !numbers.are_integers).then_some(Fact::taint(Taint::Input, FAR)),
            };
            let spans = self.spans(call.with(arg), extent_of(numbers));
            let align = numbers.kind.map_or(1, |kind| kind.size() as u32);
            let spans: Vec<Span> = spans.into_iter().map(|span| Span { align, ..span }).collect();
            self.add_to_spans(&spans, fact.as_slice());
        }
    }

    /// A kernel may leave floats in any memory that its arguments point at. The stack slots that the launch
    /// reaches only hold those arguments.
    fn launch(&mut self, call: Site) {
        for object in self.reachable_from(call) {
            self.watch(Node::Object(object));
            if !matches!(self.graph.objects[object].origin, Origin::Stack(_)) {
                self.taint_object(object, Taint::Input);
            }
        }
    }

    /// All that the call's operands lead to. The operands are watched.
    fn reachable_from(&mut self, call: Site) -> Vec<Object> {
        let args = &self.program[call].args;
        for &arg in args {
            self.watch(Node::Value(call.with(arg)));
        }
        self.graph.reachable_from(call, args)
    }

    /// The pointer that a custom rule returns, behind its last argument, leads to a new block or into an
    /// argument.
    fn returns_block_or_argument(&mut self, call: Site) {
        let [arguments @ .., result, _callee] = &self.program[call].args[..] else { return };
        let block =
            self.graph.allocated[call].unwrap_or_else(|| self.add_object(Origin::Heap(call), None, None));
        self.graph.allocated[call] = Some(block);
        self.graph.objects[block].escaped = true;
        let mut targets = vec![Fact::points_to(block, Offsets::ZERO)];
        for argument in arguments.iter().map(|&argument| call.with(argument)) {
            self.watch(Node::Value(argument));
            targets.extend(
                self.graph.targets(argument).map(|target| Fact::points_to(target.object, Offsets::ANY)),
            );
        }
        let spans = self.spans(call.with(*result), POINTER_BYTES as i64);
        self.add_to_spans(&spans, &targets);
    }

    /// An intrinsic such as a minimum or a rotation keeps pointers and mangles floats, as other arithmetic
    /// does.
    fn other_arithmetic(&mut self, site: Site) {
        let inst = &self.program[site];
        for operand in inst.args.iter().map(|&arg| site.with(arg)) {
            let mut held = self.facts(operand);
            held.retain(|fact| {
                matches!(fact.property, Property::PointsTo(_)) && self.program[operand].ty == inst.ty
            });
            self.add_to_value(site, &held);
            if self.graph.values[operand].has(Taint::Unseen) {
                self.taint_whole(site, Taint::Unseen);
            }
            if self.graph.values[operand].any_floats() {
                self.taint_whole(site, Taint::Mangled);
            }
        }
    }

    /// An atomic operation may change an address or a float's bits as well as a counter.
    fn atomic_update(&mut self, site: Site, size: i64) {
        let spans = self.spans(site.with(self.program[site].args[0]), size);
        let held = self.facts_in(&spans, |_| true);
        if held.iter().any(Fact::is_float) {
            self.taint_whole(site, Taint::Mangled);
        }
        let moved: Vec<Fact> =
            objects_in(&held).into_iter().map(|object| Fact::points_to(object, Offsets::ANY)).collect();
        if size == POINTER_BYTES as i64 && !moved.is_empty() {
            self.add_to_spans(&spans, &moved);
            self.add_to_value(site, &[&moved[..], &[Fact::taint(Taint::Lost, size)]].concat());
        }
    }

    /// The user has named the type of some bytes, as with `__enzyme_double`.
    fn declare(&mut self, call: Site, ty: &Type) {
        let (&[pointer, length, _callee], Some(scalar)) = (&self.program[call].args[..], Scalar::of(ty))
        else {
            return;
        };
        let spans = self.spans(call.with(pointer), length_of(&self.program.functions[call.function], length));
        let at = Offsets::multiples(ty.stride() as i64, 0, i64::MAX);
        self.add_to_spans(&spans, &[Fact { at, property: Property::Type(scalar) }]);
    }

    /// The pointer leads to an object such as a string. The library may replace and free what that points at.
    fn library_object(&mut self, pointer: Site, size: i64) {
        let object = self.spans(pointer, size);
        let owned = self.facts_in(&object, |fact| !fact.is_type());
        self.add_to_spans(&object, &[Fact::taint(Taint::Foreign, FAR)]);
        for fact in owned {
            if let Property::PointsTo(target) = fact.property {
                self.graph.objects[target.object].escaped = true;
            }
        }
    }

    /// A pointer that a call returns may be one of its arguments, or lead to the library's own memory.
    fn returns_anything(&mut self, site: Site) {
        self.taint_whole(site, Taint::Foreign);
        let inst = &self.program[site];
        if !inst.ty.is_pointer() {
            return;
        }
        for operand in inst.args.iter().map(|&arg| site.with(arg)) {
            self.watch(Node::Value(operand));
            let anywhere: Vec<_> =
                self.graph.targets(operand).map(|to| Fact::points_to(to.object, Offsets::ANY)).collect();
            self.add_to_value(site, &anywhere);
        }
    }

    /// All that the call can reach escapes. If the call writes there, `written` is the taint of those bytes.
    fn escape(&mut self, call: Site, written: Option<Taint>) {
        for object in self.reachable_from(call) {
            self.watch(Node::Object(object));
            self.graph.objects[object].escaped = true;
            if let Some(taint) = written {
                self.taint_object(object, taint);
            }
        }
    }
}
