//! Finds what is active but cannot be differentiated.

use super::Activity;
use super::dependence::Node;
use crate::ir::external::{Behaviour, Hook, Opacity};
use crate::ir::*;
use crate::memory::{Graph, Object, Origin, Regions, Span, length_of};
use crate::refusal::Reason;
use crate::request::{self, Identity, Request};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

pub struct Audit<'a> {
    pub program: &'a Program,
    pub request: &'a Request,
    pub graph: &'a Graph,
    pub regions: &'a Regions,
    pub varied: &'a FxHashSet<Node>,
    pub useful: &'a FxHashSet<Node>,
    pub activity: &'a mut Activity,
}

/// The objects from which something that matters may be read.
#[derive(Default)]
struct Reads {
    values: EntitySet<Object>,
    pointers: EntitySet<Object>,
}

impl Audit<'_> {
    /// An opaque call makes much else look active, so it is reported alone.
    pub fn run(mut self) -> Vec<(Site, Reason)> {
        let opaque = self.opaque_calls();
        if !opaque.is_empty() {
            return opaque;
        }
        let reads = self.reads();
        let mut faults = Vec::new();
        for (site, inst) in self.program.instructions() {
            let found = [
                matches!(inst.op, Op::Store(_) | Op::Copy(_))
                    .then(|| self.check_write(site, &reads))
                    .flatten(),
                matches!(inst.op, Op::Load(_) | Op::Copy(_)).then(|| self.check_read(site)).flatten(),
            ];
            if let Some(Behaviour::Hooked(hook)) = inst.op.behaviour() {
                faults.extend(self.check_hook(site, hook, &reads).map(|reason| (site, reason)));
            }
            faults.extend(found.into_iter().flatten().map(|reason| (site, reason)));
        }
        faults
    }

    fn opaque_calls(&self) -> Vec<(Site, Reason)> {
        let has_messages = self.program.instructions().any(|(_, inst)| inst.op.communicates());
        let mut faults = Vec::new();
        for (site, inst) in self.program.instructions() {
            if let Op::External(external) = &inst.op
                && let Behaviour::Unknown { why, .. } = external.behaviour
                && (self.activity.is_active(site)
                    || (matches!(why, Opacity::Message { .. }) && self.varied.contains(&Node::Value(site)))
                    || (has_messages && why == Opacity::Message { may_match: true })
                    || matches!(why, Opacity::ReturnsTwice | Opacity::Unordered))
            {
                faults.push((site, Reason::Opaque { name: external.name.clone(), why }));
            }
        }
        // They may pass values among themselves. Blame those that are handed one, if any are.
        if faults.iter().any(|fault| self.is_handed_a_varied_value(fault.0)) {
            faults.retain(|fault| self.is_handed_a_varied_value(fault.0));
        }
        faults
    }

    fn is_handed_a_varied_value(&self, call: Site) -> bool {
        let args = &self.program[call].args;
        let values = args.iter().map(|&arg| Node::Value(call.with(arg)));
        let objects = self.graph.reachable_from(call, args).into_iter().map(Node::Object);
        values.chain(objects).any(|node| self.varied.contains(&node))
    }

    fn reads(&self) -> Reads {
        let mut reads = Reads::default();
        for (site, inst) in self.program.instructions() {
            let may_be_shadowed = |object| object == Object::UNKNOWN || self.activity.has_shadow(object);
            let loads_shadow = matches!(inst.op, Op::Load(_))
                && self.graph.targets(site).any(|to| may_be_shadowed(to.object));
            if loads_shadow || matches!(inst.op, Op::Copy(_)) {
                reads.pointers.extend(self.regions.objects(inst.touch.reads));
            }
            if self.useful.contains(&Node::Value(site)) {
                reads.values.extend(self.regions.objects(inst.touch.reads));
            }
        }
        reads
    }

    /// The objects that the written bytes may point at.
    fn written_pointees(&self, write: Site) -> Vec<Object> {
        let (graph, inst) = (self.graph, &self.program[write]);
        if let Op::Store(_) = inst.op {
            return graph.targets(write.with(inst.args[0])).map(|target| target.object).collect();
        }
        let length = length_of(&self.program.functions[write.function], inst.args[2]);
        graph.pointees(&graph.spans(write.with(inst.args[1]), length))
    }

    /// Memory without a shadow forgets derivatives. Where only some targets lack one, the program checks.
    fn check_write(&mut self, write: Site, reads: &Reads) -> Option<Reason> {
        let spans = self.regions.spans(self.program[write].touch.writes);
        let any = |wanted: &dyn Fn(&Span) -> bool| spans.iter().any(wanted);
        let shadowed = |object| self.activity.keeps_derivatives(object);
        let is_varied = self.varied.contains(&Node::Value(write));
        let loses_value = is_varied && any(&|span| self.useful.contains(&Node::Written(*span)));
        let loses_pointer = any(&|span| !shadowed(span.object) && reads.pointers.contains(span.object))
            && self.written_pointees(write).into_iter().any(|object| self.activity.has_shadow(object));
        let inst = &self.program[write];
        let pointer = inst.args[usize::from(matches!(inst.op, Op::Store(_)))];
        let is_illusory = |object: Object| match self.graph.objects[object].origin {
            // An inner derivative guards its writes to the shadow of a table, which is the table itself.
            Origin::Global(id) => self.program.globals[id].constant,
            _ => object == Object::UNKNOWN && self.graph.has_lent_union,
        };
        if self.graph.targets(write.with(pointer)).all(|target| is_illusory(target.object)) {
            return (loses_value || loses_pointer).then_some(Reason::StoredNowhere);
        } else if !any(&|span| shadowed(span.object)) {
            return loses_value
                .then_some(Reason::StoredInConstant)
                .or(loses_pointer.then_some(Reason::PointerInConstant));
        }
        if loses_value || loses_pointer || (is_varied && any(&|span| reads.values.contains(span.object))) {
            self.activity.doubtful.insert(write);
        }
        None
    }

    fn check_hook(&mut self, call: Site, hook: &Hook, reads: &Reads) -> Option<Reason> {
        for (index, numbers) in hook.arrays().filter(|_| self.varied.contains(&Node::Value(call))) {
            for span in self.regions.spans(self.regions.of_operand(call, index)) {
                let data = &self.graph.objects[span.object];
                let is_untyped =
                    data.is_internal() && !data.may_be_used_as_floats() && !data.holds_no_floats();
                let is_copied_to = || {
                    let mut copies =
                        self.program.instructions().filter(|(_, inst)| matches!(inst.op, Op::Copy(_)));
                    copies
                        .any(|(_, copy)| self.regions.objects(copy.touch.writes).any(|to| to == span.object))
                };
                // `MPI_IN_PLACE` looks like unknown memory, so the program checks.
                let is_read = self.useful.contains(&Node::Written(*span))
                    || (numbers.kind.is_some() && reads.values.contains(span.object));
                if numbers.reads && is_untyped && self.activity.has_shadow(span.object) && is_copied_to() {
                    return Some(Reason::UnknownType);
                } else if numbers.writes && is_read {
                    self.activity.doubtful.insert(call);
                }
            }
        }
        None
    }

    /// A global may be active under one name, and be read under another that has no shadow.
    fn check_read(&self, read: Site) -> Option<Reason> {
        let spans = self
            .useful
            .contains(&Node::Value(read))
            .then(|| self.regions.spans(self.program[read].touch.reads))?;
        let global = spans.iter().find_map(|span| match self.graph.objects[span.object].origin {
            Origin::Behind(root) if !self.activity.has_shadow(span.object) => self.active_global_behind(root),
            Origin::Global(id) => self.is_passed_apart(id, span).then_some(id),
            _ => None,
        })?;
        Some(Reason::GlobalThroughPointer(self.program.globals[global].name.clone()))
    }

    /// A varied global to which a pointer within the global `root` may lead.
    fn active_global_behind(&self, root: Object) -> Option<GlobalId> {
        let is_suspect = |&id: &GlobalId| {
            self.program.globals[id].address_stored
                && !self.activity.borrowing.objects.contains(self.graph.global(id))
                && self.varied.contains(&Node::Object(self.graph.global(id)))
        };
        let is_global = matches!(self.graph.objects[root].origin, Origin::Global(_));
        is_global.then(|| self.program.globals.keys().find(is_suspect)).flatten()
    }

    /// Whether these bytes of a global may also be an argument, whose shadow is not the global's.
    fn is_passed_apart(&self, global: GlobalId, span: &Span) -> bool {
        let shadow_given_by = self.graph.objects[span.object].duplicated_by.map(|by| by.0);
        self.request.parameters.iter().enumerate().any(|(index, parameter)| {
            let Identity::Global(passed, start) = parameter.identity else { return false };
            let has_shadow = parameter.activity != request::Activity::Constant;
            passed == global && has_shadow && shadow_given_by != Some(index) && span.at.last() >= start
        })
    }
}
