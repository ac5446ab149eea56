//! What is known before any instruction is visited.

use super::*;
use crate::flow::{Flow, Scope};

impl Solver<'_> {
    pub(super) fn seed_objects(&mut self, request: &Request) {
        for kind in [Taint::Foreign, Taint::Unseen] {
            self.graph.objects[Object::UNKNOWN]
                .facts
                .insert(Fact { at: Offsets::ANY, what: What::Taint(kind) });
        }
        let duplicated = |index: usize| duplication(request, index);
        for (id, global) in &self.program.globals {
            let object = self.graph.global(id);
            if self.graph.objects[object].duplicated_by.is_some() {
                self.put(Place::Object(object), Offsets::ANY, &[taint(Taint::Input, 1)]);
            } else if global.address_stored && !global.inactive {
                self.alias(object);
            }
            self.give_type(object, Offsets::ZERO, &global.ty);
        }

        let root = &self.program.functions[Program::root()];
        for ((index, parameter), value) in request.parameters.iter().enumerate().zip(root.parameters()) {
            self.current.0.value = value;
            let object = match parameter.identity {
                _ if !root[value].ty.is_pointer() => continue,
                Identity::Global(id, _)
                    if duplicated(index).is_some()
                        && self.graph.objects[self.graph.global(id)].duplicated_by == duplicated(index) =>
                {
                    self.graph.global(id)
                }
                _ => self.add_object(Origin::Argument(index), None, duplicated(index)),
            };
            if duplicated(index).is_none() && !parameter.is_by_value {
                self.alias(object);
            }
            self.tell(self.current.0, &[points(object, Offsets::ZERO)]);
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
        for (id, function) in &self.program.functions {
            let site = |value| Site { function: id, value };
            self.returned[id] = function.returned();
            for (value, inst) in &function.values {
                self.queued[site(value)] = !inst.op.is_floating();
                let mut facts = if inst.ty.is_aggregate() { proven(&inst.ty) } else { Vec::new() };
                match &inst.op {
                    Op::Constant(Constant::Global(global)) => {
                        facts.push(points(self.graph.global(*global), Offsets::ZERO))
                    }
                    Op::Constant(Constant::Foreign(_, None)) => {
                        facts.push(taint(Taint::Foreign, inst.ty.size() as i64))
                    }
                    _ => {}
                }
                self.tell(site(value), &facts);
            }
        }
    }
}
