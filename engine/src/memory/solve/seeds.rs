//! What is known before any instruction is visited.

use super::*;

impl Solver<'_> {
    pub(super) fn seed_objects(&mut self, request: &Request) {
        let unknown = self.add_object(Origin::Unknown, None, None);
        self.graph.objects[unknown]
            .facts
            .insert(Fact { at: Offsets::ANY, what: What::Taint(Taint::Foreign) });
        let duplicated = |index: usize| {
            let activity = request.parameters[index].activity;
            (activity != Activity::Constant).then_some((index, activity))
        };
        for (id, global) in &self.program.globals {
            let passed =
                (0..request.parameters.len()).filter(|&index| request.parameters[index].is_whole(id, global));
            let size = Some(global.ty.size()).filter(|&size| size > 0);
            self.add_object(Origin::Global(id), size, passed.filter_map(duplicated).next());
        }
        for (id, global) in &self.program.globals {
            self.give_type(self.graph.global(id), Offsets::ZERO, &global.ty, Basis::Variable);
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
            self.tell(self.current.0, &[points(object, Offsets::ZERO)]);
            for ty in &parameter.pointee {
                self.give_array_type(object, Offsets::ZERO, ty, Basis::Pointer);
            }
        }
    }

    pub(super) fn seed_values(&mut self) {
        for (id, function) in &self.program.functions {
            let site = |value| Site { function: id, value };
            self.returned[id] = function.returned();
            movement::find_movements(function, |value, movement| {
                self.graph.movements[site(value)] = Some(movement)
            });
            for (value, inst) in &function.values {
                self.queued[site(value)] = !inst.op.is_floating();
                let mut facts =
                    if inst.ty.is_aggregate() { self.proven_firmly(&inst.ty) } else { Vec::new() };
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
