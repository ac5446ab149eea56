//! What calls without a body do to pointers and types.

use super::instructions::objects_in;
use super::*;
use crate::ir::external::{Behaviour, Hook, Role, Writes};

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
            Behaviour::Checkpoint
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
                self.tell(site, &[points(thrown, Offsets::multiples(POINTER_BYTES as i64, 0, most))]);
            }
            Behaviour::Passive(writes) => {
                match writes {
                    // The text within a short string counts as the library's, like that of a long one.
                    Writes::Object(Some(_)) | Writes::Text(_) => self.taint_whole(site, Taint::Foreign),
                    // Only an atomic word may be an address.
                    Writes::Integer(size) if *size > POINTER_BYTES => {}
                    _ => self.returns_anything(site),
                }
                match *writes {
                    Writes::Anything | Writes::Bytes { .. } => self.escape(site, true),
                    Writes::Described(index) => {
                        self.lend(site.with(inst.args[index as usize]), POINTER_BYTES as i64)
                    }
                    Writes::Integer(size) => self.count(site, size as i64),
                    Writes::Items { buffer, .. } => {
                        let spans = self.spans(site.with(inst.args[buffer as usize]), FAR);
                        self.scatter(&spans, &[taint(Taint::Unseen, FAR)]);
                    }
                    Writes::Character(_) => self.taint_whole(site, Taint::Unseen),
                    Writes::Object(_) | Writes::Text(_) => self.lend(
                        site.with(inst.args[0]),
                        writes.size_of_object().map_or(FAR, |size| size as i64),
                    ),
                    _ => {}
                }
            }
            Behaviour::Unknown { writes, .. } => {
                self.returns_anything(site);
                if !inst.ty.is_pointer() && inst.ty.size() > 1 {
                    self.taint_whole(site, Taint::Unseen);
                }
                self.escape(site, *writes);
            }
        }
    }

    fn hooked(&mut self, call: Site, hook: &Hook) {
        for (&role, &arg) in hook.roles.iter().zip(&self.program[call].args) {
            let Role::Numbers(numbers) = role else {
                continue;
            };
            let fact = numbers.kind.map_or(numbers.writes.then_some(taint(Taint::Input, FAR)), |kind| {
                let at = Offsets::multiples(kind.stride() as i64, 0, i64::MAX);
                Some(Fact { at, what: What::Claim(Scalar::Float(kind)) })
            });
            let spans = self.spans(call.with(arg), extent_of(numbers));
            let align = numbers.kind.map_or(1, |kind| kind.size() as u32);
            let spans: Vec<Span> = spans.into_iter().map(|span| Span { align, ..span }).collect();
            self.scatter(&spans, fact.as_slice());
        }
    }

    /// A kernel may leave floats in any memory that an argument points at. It gets the address of each argument.
    fn launch(&mut self, call: Site) {
        let args = &self.program[call].args;
        args.iter().for_each(|&arg| self.watch(Place::Value(call.with(arg))));
        for object in self.graph.reachable_from(call, args) {
            self.watch(Place::Object(object));
            if !matches!(self.graph.objects[object].origin, Origin::Stack(_)) {
                self.put(Place::Object(object), Offsets::ANY, &[taint(Taint::Input, 1)]);
            }
        }
    }

    fn returns_block_or_argument(&mut self, call: Site) {
        let [arguments @ .., result, _callee] = &self.program[call].args[..] else { return };
        let block =
            self.graph.allocated[call].unwrap_or_else(|| self.add_object(Origin::Heap(call), None, None));
        (self.graph.allocated[call], self.graph.objects[block].escaped) = (Some(block), true);
        let mut targets = vec![points(block, Offsets::ZERO)];
        for argument in arguments.iter().map(|&argument| call.with(argument)) {
            self.watch(Place::Value(argument));
            targets.extend(self.graph.targets(argument).map(|target| points(target.object, Offsets::ANY)));
        }
        let spans = self.spans(call.with(*result), POINTER_BYTES as i64);
        self.scatter(&spans, &targets);
    }

    /// A minimum or a rotation keeps pointers and spoils floats, as any other arithmetic does.
    fn other_arithmetic(&mut self, site: Site) {
        let inst = &self.program[site];
        for operand in inst.args.iter().map(|&arg| site.with(arg)) {
            let mut held = self.facts(operand);
            held.retain(|fact| matches!(fact.what, What::Points(_)) && self.program[operand].ty == inst.ty);
            self.tell(site, &held);
            if self.graph.values[operand].has(Taint::Unseen) {
                self.taint_whole(site, Taint::Unseen);
            }
            if self.graph.values[operand].any_floats() {
                self.taint_whole(site, Taint::Mangled);
            }
        }
    }

    /// An atomic operation may change an address or a float's bits as well as a counter.
    fn count(&mut self, site: Site, size: i64) {
        let spans = self.spans(site.with(self.program[site].args[0]), size);
        let held = self.gather(&spans, |_| true);
        if held.iter().any(Fact::is_float) {
            self.taint_whole(site, Taint::Mangled);
        }
        let moved: Vec<Fact> =
            objects_in(&held).into_iter().map(|object| points(object, Offsets::ANY)).collect();
        if size == POINTER_BYTES as i64 && !moved.is_empty() {
            self.scatter(&spans, &moved);
            self.tell(site, &[&moved[..], &[taint(Taint::Lost, size)]].concat());
        }
    }

    fn declare(&mut self, call: Site, ty: &Type) {
        let (&[pointer, length, _callee], Some(scalar)) = (&self.program[call].args[..], Scalar::of(ty))
        else {
            return;
        };
        let spans = self.spans(call.with(pointer), length_of(&self.program.functions[call.function], length));
        let at = Offsets::multiples(ty.stride() as i64, 0, i64::MAX);
        self.scatter(&spans, &[Fact { at, what: What::Claim(scalar) }]);
    }

    /// The library may replace and free what its own object points at.
    fn lend(&mut self, pointer: Site, size: i64) {
        let object = self.spans(pointer, size);
        let owned = self.gather(&object, |fact| !fact.is_claim());
        self.scatter(&object, &[taint(Taint::Foreign, FAR)]);
        for fact in owned {
            if let What::Points(target) = fact.what {
                self.graph.objects[target.object].escaped = true;
            }
        }
    }

    /// A pointer that a call returns may be one of its arguments, or lead to the library's own memory.
    fn returns_anything(&mut self, site: Site) {
        self.taint_whole(site, Taint::Foreign);
        let inst = &self.program[site];
        for operand in inst.args.iter().map(|&arg| site.with(arg)).filter(|_| inst.ty.is_pointer()) {
            self.watch(Place::Value(operand));
            let anywhere: Vec<_> =
                self.graph.targets(operand).map(|to| points(to.object, Offsets::ANY)).collect();
            self.tell(site, &anywhere);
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
}
