//! Finds what is active but cannot be differentiated.

use super::Activity;
use super::dependence::{Dependence, Node};
use crate::analysis::memory::{Graph, Object, Origin, Regions, Span};
use crate::diagnose::refusal::Reason;
use crate::ir::external::{Behaviour, Hook, Opacity, Writes};
use crate::ir::*;
use crate::request::{self, Identity, Request};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

pub struct Audit<'a> {
    pub program: &'a Program,
    pub request: &'a Request,
    pub graph: &'a Graph,
    pub regions: &'a Regions,
    pub dependence: &'a Dependence<'a>,
    pub varied: &'a FxHashSet<Node>,
    pub useful: &'a FxHashSet<Node>,
    pub activity: &'a mut Activity,
}

impl Audit<'_> {
    /// An opaque call makes much else look active, so it is reported alone.
    pub fn run(mut self) -> Vec<(Site, Reason)> {
        let opaque = self.opaque_calls();
        if !opaque.is_empty() {
            return opaque;
        }
        let (mut read, mut copied_to) = (EntitySet::new(), EntitySet::new());
        for (site, inst) in self.program.instructions() {
            if self.useful.contains(&Node::Value(site)) {
                read.extend(self.regions.objects(inst.effects.reads));
            }
            if let Op::Copy(_) = inst.op {
                copied_to.extend(self.regions.objects(inst.effects.writes));
            }
        }
        let mut faults = Vec::new();
        for (site, inst) in self.program.instructions() {
            let is_varied = self.varied.contains(&Node::Value(site));
            if matches!(inst.op, Op::Store(_) | Op::Copy(_))
                && is_varied
                && self.regions.objects(inst.effects.writes).any(|object| read.contains(object))
            {
                self.activity.doubtful.insert(site);
            }
            let fault = match (&inst.op, inst.op.behaviour()) {
                (Op::Load(_) | Op::Copy(_), _) => self.check_read(site),
                (_, Some(Behaviour::Hooked(hook))) if is_varied => {
                    self.check_hook(site, hook, &read, &copied_to)
                }
                (_, Some(Behaviour::Passive(Writes::Text(_)))) if is_varied => Some(Reason::BytesInString),
                _ => None,
            };
            faults.extend(fault.map(|reason| (site, reason)));
        }
        faults
    }

    /// An integer result alone is no reason to refuse: tags find out whether a derivative needs it.
    fn loses_derivative(&self, call: Site) -> bool {
        let feeds_memory =
            || self.dependence.memory_fed_by(Node::Value(call)).any(|fed| self.useful.contains(&fed));
        self.activity.is_active(call)
            && (!self.returns_integers(call) || !self.request.can_tag() || feeds_memory())
    }

    fn returns_integers(&self, call: Site) -> bool {
        let leaves = self.program[call].ty.leaves();
        !leaves.is_empty() && leaves.iter().all(|(_, leaf)| matches!(leaf.element(), Type::Int(_)))
    }

    fn opaque_calls(&self) -> Vec<(Site, Reason)> {
        let has_messages = self.program.instructions().any(|(_, inst)| inst.op.communicates());
        let mut faults = Vec::new();
        for (site, inst) in self.program.instructions() {
            if let Op::External(external) = &inst.op
                && let Behaviour::Unknown { why, .. } = external.behaviour
                && (self.loses_derivative(site)
                    || (matches!(why, Opacity::Message { .. }) && self.varied.contains(&Node::Value(site)))
                    || (has_messages && why == Opacity::Message { may_match: true })
                    || matches!(why, Opacity::ReturnsTwice | Opacity::Coroutine | Opacity::Unordered))
            {
                faults.push((site, Reason::Opaque { name: external.name.clone(), why }));
            }
        }
        // All the other steps of a coroutine lack rules too.
        let is_coroutine =
            |fault: &(Site, Reason)| matches!(fault.1, Reason::Opaque { why: Opacity::Coroutine, .. });
        if faults.iter().any(is_coroutine) {
            faults.retain(is_coroutine);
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

    fn check_hook(
        &mut self,
        call: Site,
        hook: &Hook,
        read: &EntitySet<Object>,
        copied_to: &EntitySet<Object>,
    ) -> Option<Reason> {
        for (index, numbers) in hook.arrays() {
            for object in self.regions.objects(self.regions.of_operand(call, index)) {
                let data = &self.graph.objects[object];
                let is_untyped =
                    data.is_internal() && !data.may_be_used_as_floats() && !data.holds_no_floats();
                if numbers.reads
                    && is_untyped
                    && self.activity.has_shadow(object)
                    && copied_to.contains(object)
                {
                    return Some(Reason::UnknownType);
                } else if numbers.writes && numbers.kind.is_some() && read.contains(object) {
                    self.activity.doubtful.insert(call);
                }
            }
        }
        None
    }

    /// A global may be active as an argument, and be read by its name, for which the caller gives no shadow.
    fn check_read(&self, read: Site) -> Option<Reason> {
        if !self.useful.contains(&Node::Value(read)) {
            return None;
        }
        let passed = |span: &Span| match self.graph.objects[span.object].origin {
            Origin::Global(id) if self.is_passed_apart(id, span) => Some(id),
            _ => None,
        };
        let global = self.regions.spans(self.program[read].effects.reads).iter().find_map(passed)?;
        Some(Reason::GlobalThroughPointer(self.program.globals[global].name.clone()))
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
