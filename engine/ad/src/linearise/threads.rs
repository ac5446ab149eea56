//! What threads do together: barriers, locks, warp shuffles, and the shadows of the variables that a GPU's
//! threads share.
//!
//! The reverse sweep must repeat the primal's synchronisation backwards. So in reverse mode each barrier
//! leaves a linear operation at which the same threads meet again. Each taking or release of a lock draws a
//! *ticket* from one counter, and the reverse sweep passes those points in the falling order of the tickets.

use super::shadows::Shadow;
use super::{Analysis, Lineariser, Outcome, Tangent};
use crate::analysis::memory::{Content, Object, Part};
use crate::diagnose::refusal::{Code, DeviceLimit, Reason, Stop};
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
    /// Checks what the proofs of privacy have assumed about the launch.
    pub(super) fn expect_flat_launch(&mut self) {
        if self.analysis.is_reverse() && !self.analysis.flat_axes.is_empty() {
            let args = [
                self.builder.word(self.analysis.flat_axes.bits().into()),
                self.builder.message(&NOT_FLAT.text()),
            ];
            self.builder.call_routine(Routine::ExpectFlat, &args);
        }
    }

    pub(super) fn device_barrier(&mut self, call: Value, of_warp: bool) {
        self.builder.place(call);
        if self.analysis.is_reverse() {
            let members = if of_warp {
                self.builder.bits(self.primal()[call].args[0], Type::WORD)
            } else {
                self.builder.word(WHOLE_BLOCK)
            };
            self.linear(Linear::Barrier, Type::Void, &[members]);
        }
    }

    /// If the threads of the caller's own team each make a request, they can only pass derivatives to each
    /// other in the caller's direct shadows. Where they might use other memory, the program stops at their
    /// barrier.
    pub(super) fn team_barrier(&mut self, call: Value) {
        let Analysis { program, request, graph, regions, activity, teams, .. } = self.analysis;
        self.builder.place(call);
        if !request.can_run_teams() {
            return;
        }
        let lacks_common_shadow = |object: Object| {
            teams.shared.contains(object)
                && activity.has_shadow(object)
                && (graph.objects[object].duplicated_by.is_none() || self.analysis.classes.is_tagged(object))
        };
        let mut written = program.instructions().flat_map(|(_, inst)| regions.objects(inst.effects.writes));
        let message = if request.is_in_team && !written.any(lacks_common_shadow) {
            self.builder.zero(Type::POINTER)
        } else {
            self.builder.message(&CALLERS_TEAM.text())
        };
        let has_other_threads = self.builder.call_routine(Routine::Company, &[message]);
        if self.analysis.is_reverse() {
            self.linear(Linear::Barrier, Type::Void, &[has_other_threads]);
        }
    }

    pub(super) fn lock(&mut self, call: Value, is_taken: bool) {
        if is_taken {
            self.builder.place(call);
            self.draw_ticket(is_taken);
        } else {
            self.draw_ticket(is_taken);
            self.builder.place(call);
        }
    }

    /// This must happen while the lock is held: just after it is taken, or just before it is released.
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

    /// The tangent of a warp shuffle is the same shuffle of the tangent.
    pub(super) fn exchange(&mut self, value: Value, pattern: Pattern, parts: &[Part]) -> Outcome<Tangent> {
        let inst = &self.primal()[value];
        let mut tangent = self.tangent_as(inst.args[1], parts)?;
        for (part, derivative) in &mut tangent {
            if !matches!(part.content, Content::Float(FloatKind::Single | FloatKind::Double))
                || part.ty.lanes() > 1
            {
                return Err(Reason::OnDevice(DeviceLimit::Pieces));
            }
            let args = [inst.args[0], *derivative, inst.args[2], inst.args[3]];
            *derivative = self.linear(Linear::Exchange(pattern), part.ty.clone(), &args);
            self.builder.touching(*derivative, inst.effects);
        }
        Ok(tangent)
    }

    /// The address of the shadow variable, if the global is one that a GPU's threads share.
    pub(super) fn shadow_variable(&mut self, global: Value) -> Option<Value> {
        let object = self.analysis.graph.targets(self.site(global)).next()?.object;
        self.analysis.threads().with_shadow_variable(object)?;
        let direction = self.direction();
        let shadow = self.builder.call_routine(Routine::SharedShadow, &[global, direction]);
        Some(self.builder.bits(shadow, self.builder.ty(global)))
    }

    /// No thread can zero a shadow variable for the others, so each write of the forward sweep zeroes its own
    /// bytes.
    pub(super) fn zero_shadow_variable(&mut self, write: Value, shadow: Shadow) {
        let (analysis, inst) = (self.analysis, &self.primal()[write]);
        let has_shadow_variable = |object| analysis.threads().with_shadow_variable(object).is_some();
        if !analysis.is_reverse() || !analysis.regions.objects(inst.effects.writes).any(has_shadow_variable) {
            return;
        }
        let clear = if let Op::Store(access) = &inst.op {
            let zero = self.builder.zero(self.primal()[inst.args[0]].ty.clone());
            self.builder.store(zero, shadow.start, access.align, shadow.condition)
        } else {
            let length = self.length_if(inst.args[2], shadow.condition);
            self.builder.fill_with_zeros(shadow.start, length)
        };
        self.builder.touching(clear, self.shadow_effects(write));
    }
}
