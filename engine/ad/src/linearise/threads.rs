//! What threads do together: barriers, locks, exchanges within a warp, and the shadows of variables that they share.

use super::{Analysis, Lineariser, Outcome, Shadow, Tangent};
use crate::analysis::memory::{Content, Object, Part};
use crate::diagnose::refusal::{Code, Reason, Stop};
use crate::ir::abi::WHOLE_BLOCK;
use crate::ir::{FloatKind, Linear, Op, Pattern, Routine, Type, Value};

const NOT_FLAT: Stop = Stop(
    Code::Device,
    "the kernel is launched along a dimension whose index it never reads, so several threads do the \
     same work",
    "launch it with an extent of 1 there",
);

const CALLERS_TEAM: Stop = Stop(
    Code::Team,
    "the threads that meet at this barrier each make a request of their own, and may pass derivatives \
     through memory without a common shadow",
    "put the parallel region inside the function",
);

impl Lineariser<'_> {
    pub(super) fn expect_flat_launch(&mut self) {
        if self.analysis.is_reverse() && !self.analysis.flat_axes.is_empty() {
            let args = [
                self.builder.word(self.analysis.flat_axes.bits().into()),
                self.builder.message(&NOT_FLAT.text()),
            ];
            self.builder.call_routine(Routine::ExpectFlat, &args);
        }
    }

    pub(super) fn barrier(&mut self, call: Value, of_warp: bool) {
        self.builder.place(call);
        if self.analysis.is_reverse() {
            let members = match of_warp {
                true => self.builder.bits(self.primal()[call].args[0], Type::WORD),
                false => self.builder.word(WHOLE_BLOCK),
            };
            self.linear(Linear::Barrier, Type::Void, &[members]);
        }
    }

    /// An inner request runs its regions on one thread.
    pub(super) fn team_barrier(&mut self, call: Value) {
        let Analysis { program, request, graph, regions, activity, teams, .. } = self.analysis;
        self.builder.place(call);
        if !request.can_run_teams() {
            return;
        }
        let is_of_request = |object: Object| {
            teams.shared.contains(object)
                && activity.has_shadow(object)
                && (graph.objects[object].duplicated_by.is_none() || self.analysis.classes.is_tagged(object))
        };
        let mut written = program.instructions().flat_map(|(_, inst)| regions.objects(inst.effects.writes));
        let message = match request.is_in_team && !written.any(is_of_request) {
            true => self.builder.zero(Type::POINTER),
            false => self.builder.message(&CALLERS_TEAM.text()),
        };
        let company = self.builder.call_routine(Routine::Company, &[message]);
        if self.analysis.is_reverse() {
            self.linear(Linear::Barrier, Type::Void, &[company]);
        }
    }

    pub(super) fn lock(&mut self, call: Value, is_taken: bool) {
        if is_taken {
            self.builder.place(call);
        }
        self.draw_ticket(is_taken);
        if !is_taken {
            self.builder.place(call);
        }
    }

    /// While a lock is held: just after it is taken, or just before it is released.
    pub(super) fn draw_ticket(&mut self, is_taken: bool) {
        if self.analysis.is_reverse()
            && self.analysis.request.can_run_teams()
            && self.analysis.teams.run(self.id)
        {
            let args = [
                self.builder.call_routine(Routine::Ticket, &[]),
                self.builder.int(is_taken.into(), Type::BOOL),
            ];
            self.linear(Linear::Lock, Type::Void, &args);
        }
    }

    pub(super) fn exchange(&mut self, value: Value, pattern: Pattern, parts: &[Part]) -> Outcome<Tangent> {
        let inst = &self.primal()[value];
        let mut tangent = self.tangent_as(inst.args[1], parts)?;
        for (part, derivative) in &mut tangent {
            if !matches!(part.content, Content::Float(FloatKind::Single | FloatKind::Double))
                || part.ty.lanes() > 1
            {
                return Err(Reason::OnDevice(crate::diagnose::refusal::DeviceLimit::Pieces));
            }
            let args = [inst.args[0], *derivative, inst.args[2], inst.args[3]];
            *derivative = self.linear(Linear::Exchange(pattern), part.ty.clone(), &args);
            self.builder.touching(*derivative, inst.effects);
        }
        Ok(tangent)
    }

    pub(super) fn twin(&mut self, global: Value) -> Option<Value> {
        let object = self.analysis.graph.targets(self.site(global)).next()?.object;
        self.analysis.threads().with_shadow_variable(object)?;
        let lane = self.lane();
        let twin = self.builder.call_routine(Routine::Twin, &[global, lane]);
        Some(self.builder.bits(twin, self.builder.ty(global)))
    }

    /// No thread can zero a twin for the others, so each write of the forward sweep zeroes its own bytes.
    pub(super) fn zero_twin(&mut self, write: Value, shadow: Shadow) {
        let mut written = self.analysis.regions.objects(self.primal()[write].effects.writes);
        if self.analysis.is_reverse()
            && written.any(|object| self.analysis.threads().with_shadow_variable(object).is_some())
        {
            let inst = &self.primal()[write];
            let clear = match &inst.op {
                Op::Store(access) => {
                    let zero = self.builder.zero(self.primal()[inst.args[0]].ty.clone());
                    self.builder.store(zero, shadow.start, access.align, shadow.condition)
                }
                _ => {
                    let length = self.length_if(inst.args[2], shadow.condition);
                    self.builder.fill_with_zeros(shadow.start, length)
                }
            };
            self.builder.touching(clear, self.shadow_touch(write));
        }
    }
}
