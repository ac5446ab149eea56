//! Finds what is active but cannot be differentiated, with or without tags.

use super::Activity;
use super::dependence::{Dependence, Node};
use crate::analysis::memory::{Graph, Object, Origin, Regions, Span};
use crate::diagnose::refusal::Reason;
use crate::ir::external::{Behaviour, Hook, Opacity, Writes};
use crate::ir::{GlobalId, Inst, Op, Program, Site, Type};
use crate::request;
use crate::request::{Identity, Request};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

pub struct Audit<'a> {
    pub program: &'a Program,
    pub request: &'a Request,
    pub graph: &'a Graph,
    pub regions: &'a Regions,
    pub dependence: &'a Dependence<'a>,
    pub useful: &'a FxHashSet<Node>,
    pub activity: &'a Activity,
}

impl Audit<'_> {
    pub fn faults(&self) -> Vec<(Site, Reason)> {
        // An opaque call makes much else look active, so such calls are reported alone.
        let opaque = self.opaque_calls();
        if !opaque.is_empty() {
            return opaque;
        }
        let mut copied_to = EntitySet::new();
        for (_, copy) in self.program.instructions().filter(|(_, inst)| matches!(inst.op, Op::Copy(_))) {
            copied_to.extend(self.regions.objects(copy.effects.writes));
        }
        let mut faults = Vec::new();
        for (site, inst) in self.program.instructions() {
            let fault = match (&inst.op, inst.op.behaviour()) {
                (Op::Load(_) | Op::Copy(_), _) if self.is_useful(site) => self.check_read(inst),
                (_, Some(Behaviour::Hooked(hook))) if self.is_varied(site) => {
                    self.check_hook(site, hook, &copied_to)
                }
                (_, Some(Behaviour::Passive(Writes::Text(_)))) if self.is_varied(site) => {
                    Some(Reason::BytesInString)
                }
                _ => None,
            };
            if let Some(reason) = fault {
                faults.push((site, reason));
            }
        }
        faults
    }

    /// The writes of varied values that a useful instruction may read back.
    pub fn needed_writes(&self) -> FxHashSet<Site> {
        let mut read = EntitySet::new();
        for (_, inst) in self.program.instructions().filter(|&(site, _)| self.is_useful(site)) {
            read.extend(self.regions.objects(inst.effects.reads));
        }
        let is_read = |region| self.regions.objects(region).any(|object| read.contains(object));
        let is_needed = |&(site, inst): &(Site, &Inst)| match (&inst.op, inst.op.behaviour()) {
            (Op::Store(_) | Op::Copy(_), _) => is_read(inst.effects.writes),
            (_, Some(Behaviour::Hooked(hook))) => hook.arrays().any(|(index, numbers)| {
                numbers.writes && numbers.kind.is_some() && is_read(self.regions.of_operand(site, index))
            }),
            _ => false,
        };
        let varied = self.program.instructions().filter(|&(site, _)| self.is_varied(site));
        varied.filter(is_needed).map(|(site, _)| site).collect()
    }

    fn is_varied(&self, site: Site) -> bool {
        self.activity.varied.contains(&Node::Value(site))
    }

    fn is_useful(&self, site: Site) -> bool {
        self.useful.contains(&Node::Value(site))
    }

    fn opaque_calls(&self) -> Vec<(Site, Reason)> {
        let has_varied_tape = self.program.instructions().any(|(site, inst)| {
            matches!(inst.op.behaviour(), Some(Behaviour::Tape { .. }))
                && self.activity.is_or_leads_to_varied(self.graph, site)
        });
        let mut faults = Vec::new();
        for (site, inst) in self.program.instructions() {
            let Op::External(external) = &inst.op else { continue };
            let Behaviour::Unknown { why, .. } = external.behaviour else { continue };
            let is_fault_in_itself = match why {
                // No reverse sweep can follow these, whether or not they are active.
                Opacity::ReturnsTwice | Opacity::Coroutine | Opacity::Unordered => true,
                // The second half of an inner request reads its tape out of sight.
                Opacity::Tape => has_varied_tape,
                // Another process may need the derivative, or wait for one.
                Opacity::Message { may_match } => may_match || self.is_varied(site),
                _ => false,
            };
            if is_fault_in_itself || self.loses_derivative(site) {
                faults.push((site, Reason::Opaque { name: external.name.clone(), why }));
            }
        }
        // All the other steps of a coroutine lack rules too, and would only distract.
        prefer(&mut faults, |(_, reason)| matches!(reason, Reason::Opaque { why: Opacity::Coroutine, .. }));
        // Opaque calls may pass values among themselves, so the blame goes to those at which a derivative
        // enters.
        prefer(&mut faults, |&(call, _)| self.is_handed_a_varied_value(call));
        faults
    }

    /// An integer result alone is no reason to refuse: tags find out at run time whether a derivative needs
    /// it.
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

    fn is_handed_a_varied_value(&self, call: Site) -> bool {
        let args = &self.program[call].args;
        let values = args.iter().map(|&arg| Node::Value(call.with(arg)));
        let objects = self.graph.reachable_from(call, args).into_iter().map(Node::Object);
        values.chain(objects).any(|node| self.activity.varied.contains(&node))
    }

    /// A hook reads the shadow of a buffer. If copies fill the buffer with bytes of no known type, that
    /// shadow is not kept up to date.
    fn check_hook(&self, call: Site, hook: &Hook, copied_to: &EntitySet<Object>) -> Option<Reason> {
        let read = hook.arrays().filter(|(_, numbers)| numbers.reads);
        for object in read.flat_map(|(index, _)| self.regions.objects(self.regions.of_operand(call, index))) {
            let data = &self.graph.objects[object];
            let is_untyped = data.is_internal() && !data.may_be_used_as_floats() && !data.holds_no_floats();
            if is_untyped && self.activity.has_shadow(object) && copied_to.contains(object) {
                return Some(Reason::UnknownType);
            }
        }
        None
    }

    /// Part of a global may be active as an argument, and also be read by the global's name, which has
    /// another shadow.
    fn check_read(&self, read: &Inst) -> Option<Reason> {
        for span in self.regions.spans(read.effects.reads) {
            if let Origin::Global(id) = self.graph.objects[span.object].origin
                && self.is_passed_with_other_shadow(id, span)
            {
                return Some(Reason::GlobalThroughPointer(self.program.globals[id].name.clone()));
            }
        }
        None
    }

    /// Whether these bytes of a global may also be an argument, whose shadow is not the global's.
    fn is_passed_with_other_shadow(&self, global: GlobalId, span: &Span) -> bool {
        let shadow_given_by = self.graph.objects[span.object].duplicated_by.map(|by| by.parameter);
        self.request.parameters.iter().enumerate().any(|(index, parameter)| {
            let Identity::Global(passed, start) = parameter.identity else { return false };
            let has_shadow = parameter.activity != request::Activity::Constant;
            passed == global && has_shadow && shadow_given_by != Some(index) && span.at.last() >= start
        })
    }
}

/// Keeps only the chosen items, unless none is chosen.
fn prefer<T>(items: &mut Vec<T>, is_chosen: impl Fn(&T) -> bool) {
    if items.iter().any(&is_chosen) {
        items.retain(is_chosen);
    }
}
