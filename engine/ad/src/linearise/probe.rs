//! A *probe* is a forward derivative that tells the host which floats of the caller's it reads and writes, and where
//! their shadows are. Those are the inputs and the outputs of a check against finite differences.
//!
//! The host's function takes an event, the number of an argument, the kind of the floats, their address, their shadow's,
//! a length, and a run. Memory without a shadow of the caller's stands in for its own.

use super::{Analysis, Lineariser};
use crate::analysis::memory::{Content, Object, Origin, Part};
use crate::ir::abi::ProbeEvent;
use crate::ir::external::Behaviour;
use crate::ir::{
    Cast, Constant, FloatKind, Handle, Inst, IntegerOp, Op, Program, Routine, Run, Site, Type, Value,
};
use cranelift_entity::EntitySet;

impl Analysis<'_> {
    fn argument_behind(&self, pointer: Site) -> Option<usize> {
        self.graph
            .targets(pointer)
            .find_map(|target| Some(self.graph.objects[target.object].duplicated_by?.parameter))
    }

    /// The objects without a shadow of the caller's that share a pointer with one that has.
    pub(super) fn mistakable(&self) -> EntitySet<Object> {
        let sites = self
            .program
            .functions
            .iter()
            .flat_map(|(function, body)| body.values.keys().map(move |value| Site { function, value }));
        let mixed = sites.filter(|&site| self.argument_behind(site).is_some());
        let mut objects = EntitySet::new();
        objects.extend(
            mixed
                .flat_map(|site| self.graph.targets(site))
                .map(|target| target.object)
                .filter(|&object| self.graph.objects[object].duplicated_by.is_none()),
        );
        objects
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
    fn tell(&mut self, event: ProbeEvent, numbers: [u64; 2], places: [Value; 2], length: Value, run: Run) {
        let Some(host) = self.analysis.request.probe else { return };
        let length = self.builder.bits(length, Type::WORD);
        let [before, after] = [[event as u64, numbers[0], numbers[1]], [run.period, run.offset, run.size]]
            .map(|words| words.map(|word| self.builder.word(word)));
        self.builder.call_routine(Routine::Host(host), &[&before[..], &places, &[length], &after].concat());
    }

    fn tell_of_block(&mut self, event: ProbeEvent, start: Value, length: Value) {
        self.tell(event, [0; 2], [start; 2], length, Run::EVERY_BYTE);
    }

    pub(super) fn probe_root(&mut self) {
        let Some(mistakable) = self.mistakable.filter(|_| self.id == Program::root()) else { return };
        let nothing = self.builder.zero(Type::POINTER);
        for (index, value) in (0..).zip(self.primal().parameters()) {
            let places = self.shadows[value].map_or([nothing; 2], |shadow| [value, shadow]);
            self.tell(ProbeEvent::Argument, [index, 0], places, nothing, Run::EVERY_BYTE);
        }
        for (id, global) in &self.analysis.program.globals {
            if mistakable.contains(self.analysis.graph.global(id)) {
                let start = self.builder.function.constant(Constant::Global(id), Type::POINTER);
                let length = self.builder.word(global.ty.size());
                self.tell_of_block(ProbeEvent::Own, start, length);
            }
        }
    }

    /// It follows the instruction.
    pub(super) fn probe(&mut self, value: Value) {
        let Some(mistakable) = self.mistakable else { return };
        let (analysis, site, inst) = (self.analysis, self.site(value), &self.primal()[value]);
        let is_mistakable = analysis.graph.allocated_at(site).is_some_and(|block| mistakable.contains(block));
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
            (Op::Alloca { element, .. }, _) if is_mistakable => {
                let length = self.builder.integer_by(IntegerOp::Mul, inst.args[0], element.stride());
                self.tell_of_block(ProbeEvent::Own, value, length);
            }
            (_, Some(Behaviour::Allocate { size, .. })) if is_mistakable => {
                let one = self.builder.word(1);
                let length = size.iter().fold(one, |product, &index| {
                    let factor = self.builder.bits(inst.args[index as usize], Type::WORD);
                    self.builder.integer(IntegerOp::Mul, product, factor)
                });
                self.tell_of_block(ProbeEvent::Own, value, length);
            }
            (_, Some(Behaviour::Free(_))) if analysis.argument_behind(site.with(inst.args[0])).is_some() => {
                self.tell_of_block(ProbeEvent::Free, inst.args[0], inst.args[0]);
            }
            _ => {}
        }
    }

    fn probe_comparison(&mut self, comparison: Value) {
        let Analysis { activity, graph, .. } = self.analysis;
        let (sides, double) = (&self.primal()[comparison].args, Type::Float(FloatKind::Double));
        let is_varied = sides.iter().any(|&side| activity.is_or_leads_to_varied(graph, self.site(side)));
        if is_varied && sides[0] != sides[1] && matches!(self.builder.ty(sides[0]), Type::Float(_)) {
            let gap = self.builder.math(crate::rules::Math::fsub, self.builder.ty(sides[0]), sides);
            let gap = if self.builder.ty(gap) == double {
                gap
            } else {
                self.builder.cast(Cast::Float, gap, double)
            };
            let place = self.builder.message("");
            self.tell_of_block(ProbeEvent::Compare, place, gap);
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

    /// Each event is that of an operand.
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
        let kind = kind.map_or(0, |kind| kind as u64);
        self.tell(event, [argument as u64, kind], [pointer, shadow], length, run);
    }
}
