//! The transfer functions of instructions: what each says about its operands, its result and the memory it
//! accesses.

use super::{Solver, implied_types, is_about_address};
use crate::analysis::memory::facts::{Fact, Property, declared_types};
use crate::analysis::memory::{Object, Offsets, Origin, Span, Taint, Target};
use crate::analysis::passed_values;
use crate::ir::{Cast, FloatKind, Move, Op, Site, Type};

/// No memory lies up to this address. Rust's empty collections point there, as C's null does.
const FIRST_PAGE: u64 = 4096;

impl Solver<'_> {
    pub(super) fn visit(&mut self, site: Site) {
        let (function, inst) = (&self.program.functions[site.function], &self.program[site]);
        let arg = |index: usize| site.with(inst.args[index]);
        if let Some(movement) = self.graph.movements[site].clone() {
            for step in movement.moves {
                self.copy_facts(arg(step.operand as usize), site, step);
            }
        }
        match &inst.op {
            Op::Integer(op) => self.arithmetic(site, *op),
            Op::Cast(Cast::IntToFloat) => self.conversion(site, arg(0)),
            Op::Cast(Cast::FloatToInt) => self.conversion(site, site),
            Op::Cast(Cast::Bits)
                if inst.ty.is_pointer()
                    && function.is_constant(inst.args[0])
                    && function.int_constant(inst.args[0]).is_none_or(|it| it as u64 > FIRST_PAGE) =>
            {
                self.taint_whole(site, Taint::Foreign)
            }
            Op::Address(address) => self.address(site, address),
            Op::Alloca { element, .. } => {
                let size = function.int_constant(inst.args[0]).map(|count| count as u64 * element.stride());
                let object = self.allocate(site, Origin::Stack(site), size);
                self.give_array_type(object, Offsets::ZERO, element);
            }
            Op::Load(_) | Op::Store(_) => self.access(site),
            Op::Copy(copied) => {
                let [to, from] = [0, 1].map(|operand| self.spans_of(site, operand));
                let mut moved = self.facts_in(&from, |_| true);
                moved.extend(copied.record.iter().flat_map(declared_types));
                self.add_to_spans(&to, &moved);
                let types = self.facts_in(&to, Fact::is_type);
                self.add_to_spans(&from, &types);
            }
            Op::Call(_) | Op::Result(_) => {
                for (source, destination) in passed_values(self.program, site) {
                    let size = self.program[source].ty.size();
                    self.copy_facts(source, destination, Move { operand: 0, from: 0, to: 0, size });
                }
            }
            Op::External(external) => self.external(site, &external.behaviour),
            Op::Caught => self.taint_whole(site, Taint::Foreign),
            _ => {}
        }
    }

    /// Makes the instruction point at its own object, which the first visit creates.
    pub(super) fn allocate(&mut self, site: Site, origin: Origin, size: Option<u64>) -> Object {
        let object = self.graph.allocated[site].unwrap_or_else(|| self.add_object(origin, size, None));
        self.graph.allocated[site] = Some(object);
        self.add_to_value(site, &[Fact::points_to(object, Offsets::ZERO)]);
        object
    }

    fn access(&mut self, site: Site) {
        let inst = &self.program[site];
        let (access, value, is_store) = match &inst.op {
            Op::Load(access) => (access, site, false),
            Op::Store(access) => (access, site.with(inst.args[0]), true),
            other => unreachable!("{other:?} is no load or store"),
        };
        let ty = &self.program[value].ty;
        let spans = self.spans_of(site, if is_store { 1 } else { 0 });
        let source_type = access.source.as_deref();
        if let Some(kind) = ty.float_kind() {
            self.access_floats(value, kind, spans, is_store);
            return;
        }
        if let Some(source_type) = source_type.filter(|source_type| source_type.scalar.size() == ty.size()) {
            self.add_to_value(value, &declared_types(&source_type.scalar));
        }
        if is_store {
            let stored = self.facts(value);
            self.add_to_spans(&spans, &stored);
            if ty.is_pointer() {
                return;
            }
            let types = self.facts_in(&spans, Fact::is_type);
            self.add_to_value(value, &types);
        } else {
            self.load(value, &spans);
        }
        // Only the source's type says what the caller's pointers lead to, if the request just passes that on.
        if let Some(pointee) = source_type.and_then(|source_type| source_type.pointee.as_ref()) {
            let is_outside =
                |target: &Target| matches!(self.graph.objects[target.object].origin, Origin::Behind(_));
            let outside: Vec<Target> = self.graph.targets(value).filter(is_outside).collect();
            for target in outside {
                self.give_array_type(target.object, target.at, pointee);
            }
        }
    }

    /// A load or a store of floats gives the memory their type. Of all other facts, only addresses pass.
    fn access_floats(&mut self, value: Site, kind: FloatKind, mut spans: Vec<Span>, is_store: bool) {
        let ty = &self.program[value].ty;
        // An array that is accessed by unaligned vectors still has aligned elements.
        if ty.lanes() > 1 {
            for span in &mut spans {
                span.align = span.align.max(kind.size() as u32);
            }
        }
        let mut facts = implied_types(ty);
        if is_store {
            facts.extend(self.facts(value).into_iter().filter(is_about_address));
        } else {
            let addresses = self.facts_in(&spans, is_about_address);
            self.add_to_value(value, &addresses);
        }
        self.add_to_spans(&spans, &facts);
    }

    /// A load of anything but floats.
    fn load(&mut self, load: Site, spans: &[Span]) {
        let mut types = self.facts(load);
        types.retain(Fact::is_type);
        self.add_to_spans(spans, &types);
        let loaded = self.facts_in(spans, |_| true);
        self.add_to_value(load, &loaded);
        if self.program[load].ty != Type::WORD {
            return;
        }
        // A word of the caller's may be a relative pointer: the distance from its own object to some other
        // memory.
        for span in spans {
            if !self.graph.objects[span.object].is_internal() {
                let property = Property::Distance([span.object, Object::UNKNOWN]);
                self.add_to_value(load, &[Fact { at: Offsets::ZERO, property }]);
            }
        }
    }
}
