//! The facts that hold before any instruction is visited: those of globals, of the root's parameters and of
//! constants.

use super::{Solver, implied_types};
use crate::analysis::memory::facts::{Fact, Property};
use crate::analysis::memory::{Duplication, Object, Offsets, Origin, Taint};
use crate::flow::{Flow, Scope};
use crate::ir::{Constant, Op, Program, Site};
use crate::request::{Identity, Request};

impl Solver<'_> {
    pub(super) fn seed_objects(&mut self, request: &Request) {
        for taint in [Taint::Foreign, Taint::Unseen] {
            let fact = Fact { at: Offsets::ANY, property: Property::Taint(taint) };
            self.graph.objects[Object::UNKNOWN].facts.insert(fact);
        }
        for (id, global) in &self.program.globals {
            let object = self.graph.global(id);
            if self.graph.objects[object].duplicated_by.is_some() {
                self.taint_object(object, Taint::Input);
            } else if global.address_stored && !global.inactive {
                self.mark_aliased(object);
            }
            self.give_type(object, Offsets::ZERO, &global.ty);
        }

        let root = &self.program.functions[Program::root()];
        for ((index, parameter), value) in request.parameters.iter().enumerate().zip(root.parameters()) {
            self.current.site.value = value;
            if !root[value].ty.is_pointer() {
                continue;
            }
            let duplication = Duplication::of(request, index);
            let object = if let Identity::Global(id, _) = parameter.identity
                && duplication.is_some()
                && self.graph.objects[self.graph.global(id)].duplicated_by == duplication
            {
                self.graph.global(id)
            } else {
                self.add_object(Origin::Argument(index), None, duplication)
            };
            if duplication.is_none() && !parameter.is_by_value {
                self.mark_aliased(object);
            }
            self.add_to_value(self.current.site, &[Fact::points_to(object, Offsets::ZERO)]);
            for ty in &parameter.pointee {
                self.give_array_type(object, Offsets::ZERO, ty);
            }
        }
    }

    pub(super) fn seed_values(&mut self) {
        let root = &self.program.functions[Program::root()];
        let flow = Flow::new(root);
        self.runs_once
            .extend(flow.returning_instructions(root).filter(|&value| flow.scope(value) == Scope::BODY));
        for (function, body) in &self.program.functions {
            for (value, inst) in &body.values {
                let site = Site { function, value };
                self.is_queued[site] = !inst.op.is_floating();
                let mut facts = if inst.ty.is_aggregate() { implied_types(&inst.ty) } else { Vec::new() };
                match inst.op {
                    Op::Constant(Constant::Global(global)) => {
                        facts.push(Fact::points_to(self.graph.global(global), Offsets::ZERO));
                    }
                    Op::Constant(Constant::Foreign(_, None)) => {
                        facts.push(Fact::taint(Taint::Foreign, inst.ty.size() as i64));
                    }
                    _ => {}
                }
                self.add_to_value(site, &facts);
            }
        }
    }
}
