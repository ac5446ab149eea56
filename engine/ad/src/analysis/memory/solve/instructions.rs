//! What each instruction says about its operands, its result and the memory that it touches.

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
            Op::Cast(Cast::IntToFloat) => self.conversion(site, arg(0)),
            Op::Cast(Cast::FloatToInt) => self.conversion(site, site),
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
                self.give_array_type(object, Offsets::ZERO, element);
            }
            Op::Load(access) => self.access(site, site, access),
            Op::Store(access) => self.access(site, arg(0), access),
            Op::Copy(copied) => {
                let [to, from] = [0, 1].map(|operand| self.spans_of(site, operand));
                let mut moved = self.gather(&from, |_| true);
                moved.extend(copied.record.iter().flat_map(claims));
                self.scatter(&to, &moved);
                let known = self.gather(&to, Fact::is_claim);
                self.scatter(&from, &known);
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
        self.tell(site, &claims(&self.program[site].ty));
    }

    /// Between a float and this integer. A `double` holds any address exactly, as a handle.
    fn conversion(&mut self, site: Site, integer: Site) {
        self.is_integer(integer);
        let operand = site.with(self.program[site].args[0]);
        let facts = self.facts(operand);
        let may_be_address = operand == integer || self.graph.values[operand].has(Taint::Lost);
        if may_be_address
            && [site, operand].iter().all(|&value| self.program[value].ty.size() == POINTER_BYTES)
        {
            for object in objects_in(&facts) {
                self.tell(site, &[points(object, Offsets::ANY), taint(Taint::Lost, POINTER_BYTES as i64)]);
            }
        }
    }

    /// Arithmetic may move a pointer anywhere within its object, and spoils a float.
    fn arithmetic(&mut self, site: Site, op: IntegerOp) {
        let (function, inst) = (&self.program.functions[site.function], &self.program[site]);
        let operands = [0, 1].map(|index| site.with(inst.args[index]));
        let constant = function.int_constant(inst.args[1]).map(|number| number as i64);
        let is_address = |value: Value| {
            function[value].op == Op::Cast(Cast::Bits) && function[function[value].args[0]].ty.is_pointer()
        };
        let keeps_pointers = inst.ty.size() >= POINTER_BYTES
            && match op {
                IntegerOp::Remainder => false,
                IntegerOp::And => !constant.is_some_and(|mask| (0..1 << 32).contains(&mask)),
                IntegerOp::Sub => !is_address(inst.args[1]) || function.is_constant(inst.args[0]),
                _ => true,
            };
        let computes = self.graph.movements[site].is_none();
        let size = inst.ty.size() as i64;
        let facts = operands.map(|operand| self.facts(operand));
        let mut derived = Vec::new();
        for fact in facts.iter().flatten() {
            match (fact.what, op, constant) {
                (What::Taint(Taint::Unseen), ..) if computes => derived.push(taint(Taint::Unseen, size)),
                (What::Distance(_), IntegerOp::Add, _) => derived.push(*fact),
                _ if !keeps_pointers => {}
                (What::Points(to), IntegerOp::Add, Some(step)) => {
                    derived.push(points(to.object, to.at.shift(step)))
                }
                (What::Points(to), ..) if computes => derived.push(points(to.object, Offsets::ANY)),
                (What::Taint(Taint::Foreign | Taint::Lost), ..) => derived.push(*fact),
                _ => {}
            }
        }
        let [left, right] = facts.each_ref().map(|facts| objects_in(facts));
        match op {
            IntegerOp::Add => {
                derived.extend([crossings(&left, &facts[1]), crossings(&right, &facts[0])].concat())
            }
            IntegerOp::Sub => derived.extend(self.distances(&right, &left)),
            _ => {}
        }
        if !objects_in(&derived).is_empty() {
            derived.extend(proven(&Type::POINTER));
            let is_an_offset = match op {
                IntegerOp::Add | IntegerOp::And | IntegerOp::Or => left.is_empty() || right.is_empty(),
                IntegerOp::Sub => right.is_empty(),
                IntegerOp::Xor => constant.is_some(),
                _ => false,
            };
            if computes && !(is_an_offset && inst.ty == Type::WORD) {
                derived.push(taint(Taint::Lost, size));
            }
        }
        if computes && operands.iter().any(|&operand| self.graph.values[operand].any_floats()) {
            derived.push(taint(Taint::Mangled, size));
        }
        self.tell(site, &derived);
        if computes {
            operands.into_iter().chain([site]).for_each(|value| self.is_integer(value));
        }
    }

    /// A difference of addresses leads from one object to another, unless it is known to stay within one.
    fn distances(&self, from: &[Object], to: &[Object]) -> Vec<Fact> {
        let is_single = |object: Object| match self.graph.objects[object].origin {
            Origin::Global(_) | Origin::Argument(_) => true,
            Origin::Stack(site) | Origin::Heap(site) => {
                site.function == Program::root() && self.runs_once.contains(site.value)
            }
            Origin::Unknown | Origin::Thrown | Origin::Behind(_) => false,
        };
        let pairs = from.iter().flat_map(|&from| to.iter().map(move |&to| [from, to]));
        let crossing = pairs.filter(|&[from, to]| from != to || !is_single(from));
        crossing.map(|ends| Fact { at: Offsets::ZERO, what: What::Distance(ends) }).collect()
    }

    fn address(&mut self, site: Site, address: &Address) {
        let inst = &self.program[site];
        let base = self.facts(site.with(inst.args[0]));
        let mut step = Offsets::exact(address.offset.clamp(-FAR, FAR));
        for term in &address.terms {
            let (stride, index) =
                (term.scale.saturating_mul(term.multiple), site.with(inst.args[term.operand as usize]));
            step =
                step.plus(Offsets::multiples(stride, term.least / term.multiple, term.most / term.multiple));
            self.is_integer(index);
            if term.scale == 1 {
                let offset = self.facts(index);
                self.tell(site, &crossings(&objects_in(&base), &offset));
            }
        }
        for fact in base {
            match fact.what {
                What::Points(target) => {
                    self.tell(site, &[points(target.object, target.at.plus(step))]);
                    if let Some(record @ Type::Struct(layout)) = &address.record
                        && self.named.insert((target, layout.handle))
                    {
                        self.give_type(target.object, target.at, record);
                    }
                }
                What::Taint(Taint::Lost) => self.tell(site, &[fact]),
                _ => {}
            }
        }
    }

    /// `value` is what the load yields, or what the store writes.
    fn access(&mut self, site: Site, value: Site, access: &Access) {
        let (ty, stores) = (&self.program[value].ty, site != value);
        let mut spans = self.spans_of(site, usize::from(stores));
        if let Some(kind) = ty.float_kind() {
            // An array that is read by unaligned vectors still has aligned elements.
            if ty.lanes() > 1 {
                spans.iter_mut().for_each(|span| span.align = span.align.max(kind.size() as u32));
            }
            let mut held = proven(ty);
            if stores {
                held.extend(self.facts(value).into_iter().filter(is_of_address));
            } else {
                let addresses = self.gather(&spans, is_of_address);
                self.tell(value, &addresses);
            }
            return self.scatter(&spans, &held);
        }
        let source = access.source.as_deref();
        if let Some(source) = source.filter(|source| source.scalar.size() == ty.size()) {
            self.tell(value, &claims(&source.scalar));
        }
        let mut held = self.facts(value);
        held.retain(|fact| stores || fact.is_claim());
        self.scatter(&spans, &held);
        if stores && ty.is_pointer() {
            return;
        }
        let found = self.gather(&spans, |fact| !stores || fact.is_claim());
        self.tell(value, &found);
        // The caller's word may be the distance from where it is kept to some other memory.
        for span in spans.iter().filter(|_| !stores && *ty == Type::WORD) {
            if !self.graph.objects[span.object].is_internal() {
                self.tell(
                    value,
                    &[Fact { at: Offsets::ZERO, what: What::Distance([span.object, Object::UNKNOWN]) }],
                );
            }
        }
        if let Some(pointee) = source.and_then(|source| source.pointee.as_ref()) {
            let outside =
                |target: &Target| matches!(self.graph.objects[target.object].origin, Origin::Behind(_));
            for target in self.graph.targets(value).filter(outside).collect::<Vec<_>>() {
                self.give_array_type(target.object, target.at, pointee);
            }
        }
    }
}

pub(super) fn objects_in(facts: &[Fact]) -> Vec<Object> {
    facts
        .iter()
        .filter_map(|fact| if let What::Points(target) = fact.what { Some(target.object) } else { None })
        .collect()
}

/// Where else an offset may lead from these objects, if it is the distance from one of them.
fn crossings(from: &[Object], offset: &[Fact]) -> Vec<Fact> {
    let mut found = Vec::new();
    for fact in offset {
        if let What::Distance([start, end]) = fact.what
            && from.contains(&start)
        {
            found.extend([points(end, Offsets::ANY), taint(Taint::Lost, POINTER_BYTES as i64)]);
        }
    }
    found
}
