//! Instrumentation for the setting `check`, which compares a derivative with finite differences.
//!
//! A *probe* is a forward derivative that reports each access to the caller's floats, with the address of
//! their shadow. From those reports the host learns the function's inputs and outputs. Memory without a
//! shadow of the caller's is reported as its own shadow. Calls without a body report nothing, so
//! [`Analysis::unseen_accesses`] lists them.

use super::{Analysis, Lineariser};
use crate::analysis::memory::{Content, Object, Origin, Part};
use crate::ir::abi::ProbeEvent;
use crate::ir::external::Behaviour;
use crate::ir::{
    Cast, Constant, FloatKind, Handle, Inst, IntegerOp, Op, Program, Routine, Run, Site, Type, Value,
};
use crate::rules::Math;
use cranelift_entity::EntitySet;

/// What the host's function is told, in the order of its operands.
struct Report {
    event: ProbeEvent,
    /// The index of the root's parameter through which the memory is reached.
    argument: usize,
    kind: Option<FloatKind>,
    address: Value,
    shadow: Value,
    length: Value,
    /// Which of the bytes are the floats.
    run: Run,
}

impl Report {
    fn of_block(event: ProbeEvent, address: Value, length: Value) -> Report {
        Report { event, argument: 0, kind: None, address, shadow: address, length, run: Run::EVERY_BYTE }
    }
}

impl Analysis<'_> {
    /// A duplicated parameter whose memory the pointer may lead to.
    fn argument_behind(&self, pointer: Site) -> Option<usize> {
        self.graph
            .targets(pointer)
            .find_map(|target| Some(self.graph.objects[target.object].duplicated_by?.parameter))
    }

    /// The objects without a shadow of the caller's that share a pointer with one that has. A probe reports
    /// where they are, so that the host does not take them for inputs.
    pub(super) fn confusable(&self) -> EntitySet<Object> {
        let mut confusable = EntitySet::new();
        for (function, body) in &self.program.functions {
            for site in body.values.keys().map(|value| Site { function, value }) {
                if self.argument_behind(site).is_some() {
                    let objects = self.graph.target_objects(site);
                    confusable
                        .extend(objects.filter(|&object| self.graph.objects[object].duplicated_by.is_none()));
                }
            }
        }
        confusable
    }

    /// The calls without a body that are given the caller's active memory, or that talk to other processes.
    pub fn unseen_accesses(&self) -> Vec<(Handle, Behaviour)> {
        let is_unseen = |(site, inst): &(Site, &Inst)| {
            let mut reached = self.graph.reachable_from(*site, &inst.args).into_iter();
            inst.op.communicates() || reached.any(|object| self.graph.objects[object].duplicated_by.is_some())
        };
        let calls = self.program.instructions().filter(|(_, inst)| inst.op.behaviour().is_some());
        calls
            .filter(is_unseen)
            .filter_map(|(_, inst)| inst.source.origin.zip(inst.op.behaviour().cloned()))
            .collect()
    }
}

impl Lineariser<'_> {
    fn report(&mut self, Report { event, argument, kind, address, shadow, length, run }: Report) {
        let Some(host) = self.analysis.request.probe else { return };
        let length = self.builder.bits(length, Type::WORD);
        let kind = kind.map_or(0, |kind| kind as u64);
        let before = [event as u64, argument as u64, kind].map(|number| self.builder.word(number));
        let after = [run.period, run.offset, run.size].map(|number| self.builder.word(number));
        self.builder.call_routine(Routine::Host(host), &[before, [address, shadow, length], after].concat());
    }

    fn report_block(&mut self, event: ProbeEvent, start: Value, length: Value) {
        self.report(Report::of_block(event, start, length));
    }

    /// Reports the root's arguments, and the globals that could be taken for them.
    pub(super) fn probe_root(&mut self) {
        let Some(confusable) = self.confusable.filter(|_| self.id == Program::root()) else { return };
        let nothing = self.builder.zero(Type::POINTER);
        for (argument, value) in self.primal().parameters().enumerate() {
            let (address, shadow) = self.shadows[value].map_or((nothing, nothing), |shadow| (value, shadow));
            self.report(Report {
                argument,
                shadow,
                ..Report::of_block(ProbeEvent::Argument, address, nothing)
            });
        }
        for (id, global) in &self.analysis.program.globals {
            if confusable.contains(self.analysis.graph.global(id)) {
                let start = self.builder.function.constant(Constant::Global(id), Type::POINTER);
                let length = self.builder.word(global.ty.size());
                self.report_block(ProbeEvent::Own, start, length);
            }
        }
    }

    /// Reports what an instruction has just done.
    pub(super) fn probe(&mut self, value: Value) {
        let Some(confusable) = self.confusable else { return };
        let (analysis, site, inst) = (self.analysis, self.site(value), &self.primal()[value]);
        let is_confusable = analysis.graph.allocated_at(site).is_some_and(|block| confusable.contains(block));
        match (&inst.op, inst.op.behaviour()) {
            (Op::Load(_), _) => self.probe_value(ProbeEvent::Read, inst.args[0], value),
            (Op::Store(access), _) => {
                if access.adds {
                    self.probe_value(ProbeEvent::Read, inst.args[1], inst.args[0]);
                }
                self.probe_value(ProbeEvent::Write, inst.args[1], inst.args[0]);
            }
            (Op::Compare(_), _) => self.probe_comparison(value),
            (Op::Copy(_), _) => self.probe_bytes(value, &[ProbeEvent::Write, ProbeEvent::Read]),
            (Op::Fill, _) => self.probe_bytes(value, &[ProbeEvent::Write]),
            (Op::Alloca { element, .. }, _) if is_confusable => {
                let length = self.builder.integer_by(IntegerOp::Mul, inst.args[0], element.stride());
                self.report_block(ProbeEvent::Own, value, length);
            }
            (_, Some(Behaviour::Allocate { size, .. })) if is_confusable => {
                let one = self.builder.word(1);
                let length = size.iter().fold(one, |product, &index| {
                    let factor = self.builder.bits(inst.args[index as usize], Type::WORD);
                    self.builder.integer(IntegerOp::Mul, product, factor)
                });
                self.report_block(ProbeEvent::Own, value, length);
            }
            (_, Some(Behaviour::Free(_))) if analysis.argument_behind(site.with(inst.args[0])).is_some() => {
                self.report_block(ProbeEvent::Free, inst.args[0], inst.args[0]);
            }
            _ => {}
        }
    }

    /// Reports how close two varied floats are when they are compared, because a finite difference may cross
    /// that branch.
    fn probe_comparison(&mut self, comparison: Value) {
        let Analysis { activity, graph, .. } = self.analysis;
        let (sides, double) = (&self.primal()[comparison].args, Type::Float(FloatKind::Double));
        let is_varied = sides.iter().any(|&side| activity.is_or_leads_to_varied(graph, self.site(side)));
        if is_varied && sides[0] != sides[1] && matches!(self.builder.ty(sides[0]), Type::Float(_)) {
            let gap = self.builder.math(Math::fsub, self.builder.ty(sides[0]), sides);
            let gap = if self.builder.ty(gap) == double {
                gap
            } else {
                self.builder.cast(Cast::Float, gap, double)
            };
            let message = self.builder.message("");
            self.report_block(ProbeEvent::Compare, message, gap);
        }
    }

    fn probe_value(&mut self, event: ProbeEvent, pointer: Value, value: Value) {
        let Analysis { program, graph, .. } = self.analysis;
        for Part { offset, ty, content } in graph.parts(program, self.site(value)) {
            let (size, length) = (ty.size(), self.builder.word(offset + ty.size()));
            let run = Run { period: offset + size, offset, size };
            self.probe_run(event, pointer, length, (run, content));
        }
    }

    /// Reports a copy or a fill. `events` has one for each of its pointers, and a copy reads before it
    /// writes.
    fn probe_bytes(&mut self, write: Value, events: &[ProbeEvent]) {
        let args = &self.primal()[write].args;
        let runs = self.analysis.runs(self.site(write), &[0, 1][..events.len()]);
        for run in runs.unwrap_or_else(|_| vec![(Run::EVERY_BYTE, Content::Mixed)]) {
            for (&event, &pointer) in events.iter().zip(args).rev() {
                self.probe_run(event, pointer, args[2], run);
            }
        }
    }

    fn probe_run(
        &mut self,
        event: ProbeEvent,
        pointer: Value,
        length: Value,
        (run, content): (Run, Content),
    ) {
        let (analysis, site) = (self.analysis, self.site(pointer));
        let kind = content.float_kind();
        let is_callers = analysis.graph.targets(site).any(|target| {
            let data = &analysis.graph.objects[target.object];
            !data.is_internal() && data.origin != Origin::Thrown
        });
        let (argument, shadow) = match (analysis.argument_behind(site), event) {
            (Some(argument), _) if kind.is_some() || content == Content::Mixed => {
                (argument, self.shadow(pointer))
            }
            (None, ProbeEvent::Read) if is_callers && kind.is_some() => (0, pointer),
            _ => return,
        };
        self.report(Report { event, argument, kind, address: pointer, shadow, length, run });
    }
}
