//! What each instruction says about its operands, its result and the memory that it touches.

use super::members::is_smeared;
use super::*;

impl Solver<'_> {
    pub(super) fn visit(&mut self, site: Site) {
        let (function, inst) = (&self.program.functions[site.function], &self.program[site]);
        let arg = |index: usize| site.with(inst.args[index]);
        if let Some(movement) = self.graph.movements[site].clone() {
            for step in movement.moves {
                self.relate((arg(step.operand as usize), step.from), (site, step.to), step.size);
            }
        }
        match &inst.op {
            Op::Integer(op) => self.arithmetic(site, *op),
            Op::Cast(Cast::IntToFloat) => self.is_integer(arg(0)),
            Op::Cast(Cast::FloatToInt) => self.is_integer(site),
            Op::Cast(Cast::Bits) if inst.ty.is_pointer() && function.is_constant(inst.args[0]) => {
                self.taint_whole(site, Taint::Foreign)
            }
            Op::Address(address) => self.address(site, address),
            Op::Alloca { element, .. } => {
                let count = function.int_constant(inst.args[0]);
                let object = self.allocate(
                    site,
                    Origin::Stack(site),
                    count.map(|count| count as u64 * element.stride()),
                );
                self.give_array_type(object, Offsets::ZERO, element, Basis::Variable);
            }
            Op::Load(access) => self.access(arg(0), site, access, false),
            Op::Store(access) => self.access(arg(1), arg(0), access, true),
            Op::Copy(copied) => {
                let length = length_of(function, inst.args[2]);
                let (to, from) = (self.spans(arg(0), length), self.spans(arg(1), length));
                let mut moved = self.gather(&from, |_| true);
                if let Copied::Record(record) = copied {
                    moved.extend(claims(record, Evidence::Field));
                }
                self.move_to(arg(0), &to, moved);
                let known = self.gather(&to, is_claim);
                self.move_to(arg(1), &from, known);
            }
            Op::Call(callee) => {
                for (index, value) in self.program.functions[*callee].parameters().enumerate() {
                    self.relate(
                        (arg(index), 0),
                        (Site { function: *callee, value }, 0),
                        function[inst.args[index]].ty.size(),
                    );
                }
            }
            Op::Result(index) => {
                if let Op::Call(callee) = function[inst.args[0]].op
                    && let Some(&value) = self.returned[callee].get(*index as usize)
                {
                    self.relate((Site { function: callee, value }, 0), (site, 0), inst.ty.size());
                }
            }
            Op::External(external) => self.external(site, &external.behaviour),
            Op::Caught => self.taint_whole(site, Taint::Foreign),
            _ => {}
        }
    }

    pub(super) fn allocate(&mut self, site: Site, origin: Origin, size: Option<u64>) -> Object {
        let object = self.graph.allocated[site].unwrap_or_else(|| self.add_object(origin, size, None));
        self.graph.allocated[site] = Some(object);
        self.tell(site, &[points(object, Offsets::ZERO)]);
        object
    }

    fn is_integer(&mut self, site: Site) {
        self.tell(site, &claims(&self.program[site].ty, Evidence::Hint));
    }

    /// Arithmetic may move a pointer anywhere within its object, and spoils a float.
    fn arithmetic(&mut self, site: Site, op: IntegerOp) {
        let (function, inst) = (&self.program.functions[site.function], &self.program[site]);
        let constant = function.int_constant(inst.args[1]).map(|number| number as i64);
        let is_address = |value: Value| {
            function[value].op == Op::Cast(Cast::Bits) && function[function[value].args[0]].ty.is_pointer()
        };
        let keeps_pointers = inst.ty.size() >= POINTER_BYTES
            && match op {
                IntegerOp::Remainder => false,
                IntegerOp::And => !constant.is_some_and(|mask| (0..1 << 32).contains(&mask)),
                IntegerOp::Sub => !is_address(inst.args[1]),
                _ => true,
            };
        let computes = self.graph.movements[site].is_none();
        for operand in inst.args.iter().map(|&arg| site.with(arg)) {
            let mut derived = Vec::new();
            for fact in self.facts(operand) {
                match (fact.what, op, constant) {
                    (What::Points(_) | What::Taint(Taint::Foreign), ..) if !keeps_pointers => {}
                    (What::Points(to), IntegerOp::Add, Some(step)) => {
                        derived.push(points(to.object, to.at.shift(step)))
                    }
                    (What::Points(to), ..) if inst.ty.size() == POINTER_BYTES => {
                        derived.push(points(to.object, Offsets::ANY))
                    }
                    (What::Taint(Taint::Foreign), ..) => derived.push(fact),
                    _ => {}
                }
            }
            if derived.iter().any(|fact| matches!(fact.what, What::Points(_))) {
                derived.extend(proven(&Type::POINTER));
            }
            if computes && self.graph.values[operand].any_floats() {
                derived.push(taint(Taint::Mangled, inst.ty.size() as i64));
            }
            self.tell(site, &derived);
            if computes {
                self.is_integer(operand);
            }
        }
        if computes {
            self.is_integer(site);
        }
    }

    fn address(&mut self, site: Site, address: &Address) {
        let inst = &self.program[site];
        let mut step = Offsets::exact(address.offset.clamp(-FAR, FAR));
        for term in &address.terms {
            let stride = term.scale.saturating_mul(term.multiple);
            step =
                step.plus(Offsets::multiples(stride, term.least / term.multiple, term.most / term.multiple));
            self.is_integer(site.with(inst.args[term.operand as usize]));
        }
        for fact in self.facts(site.with(inst.args[0])) {
            let What::Points(target) = fact.what else { continue };
            let home =
                if self.relaxed_aliasing { target.home.after(address, target.at) } else { target.home };
            let what = What::Points(Target { at: target.at.plus(step), home, ..target });
            self.tell(site, &[Fact { at: Offsets::ZERO, what }]);
            if let Some(record @ Type::Struct(layout)) = &address.record
                && self.named.insert((target, layout.handle))
            {
                self.give_type(target.object, target.at, record, Basis::Members);
                self.confirm_members(target, record);
            }
        }
    }

    fn access(&mut self, pointer: Site, value: Site, access: &Access, stores: bool) {
        let ty = &self.program[value].ty;
        let spans = self.spans(pointer, ty.size() as i64);
        if ty.float_kind().is_some() {
            if ty.lanes() == 1 && u64::from(access.align) < ty.size().min(8) {
                spans.iter().for_each(|span| self.graph.objects[span.object].is_packed = true);
            }
            return self.use_as(pointer, &spans, &proven(ty));
        }
        if access.is_of_class {
            let is_callers = |&object: &Object| self.graph.objects[object].duplicated_by.is_some();
            self.polymorphic.extend(spans.iter().map(|span| span.object).filter(is_callers));
        }
        let source = access.source.as_deref();
        if let Some(source) = source.filter(|source| source.scalar.size() == ty.size()) {
            self.tell(value, &claims(&source.scalar, Evidence::Hint));
        }
        let fits = |fact: &Fact| {
            !ty.is_pointer() || !(is_float_claim(fact) || fact.what == What::Taint(Taint::Mangled))
        };
        let mut held = self.facts(value);
        held.retain(|fact| (stores || is_claim(fact)) && fits(fact));
        self.move_to(pointer, &spans, held);
        if stores && ty.is_pointer() {
            return;
        }
        for span in spans {
            let is_deaf = self.is_deaf(source, span);
            let found = self.gather(&[span], |fact| {
                (!stores || is_claim(fact)) && fits(fact) && !(is_deaf && is_smeared(fact, span))
            });
            self.tell(value, &found);
        }
        if let Some(pointee) = source.and_then(|source| source.pointee.as_ref()) {
            let outside =
                |target: &Target| matches!(self.graph.objects[target.object].origin, Origin::Behind(_));
            for target in self.graph.targets(value).filter(outside).collect::<Vec<_>>() {
                self.give_array_type(target.object, target.at, pointee, Basis::Pointer);
            }
        }
    }
}
