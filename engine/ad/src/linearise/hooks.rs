//! Calls of BLAS and of MPI, whose derivatives the host's hooks make.
//!
//! A hook takes its phase, a text for messages and the call's operands. For each array of numbers it then takes the
//! shadow, whether the primal lasts until the reverse sweep, whether other threads add to the shadow, whether there
//! must be one, whether it is written, and for tagged memory the direction plus one; the shadow is then the origin.
//! In reverse mode it leaves steps on the tape, which `Linear::Retrace` runs.

use super::{Analysis, Lineariser, Outcome};
use crate::diagnose::refusal::Reason;
use crate::ir::abi::hook_phase;
use crate::ir::external::Hook;
use crate::ir::{IntegerOp, Linear, MemoryEffects, Op, Routine, Sharing, Site, Type, Value};

impl Analysis<'_> {
    /// A call on constants still clears the derivatives of what it overwrites.
    pub(super) fn needs_hook(&self, call: Site, hook: &Hook) -> bool {
        let written = hook.arrays().filter(|array| array.1.writes);
        let mut objects =
            written.flat_map(|(index, _)| self.regions.objects(self.regions.of_operand(call, index)));
        hook.communicates
            || objects.any(|object| self.activity.has_shadow(object) || self.classes.is_tagged(object))
    }
}

impl Lineariser<'_> {
    pub(super) fn apply_hook(&mut self, call: Value, name: &str, hook: &Hook) -> Outcome {
        let (analysis, inst, site) = (self.analysis, &self.primal()[call], self.site(call));
        if !analysis.request.can_call_hooks() {
            return Err(Reason::HookInInnerRequest(name.to_owned()));
        } else if hook.communicates && analysis.request.width > 1 {
            return Err(Reason::MessageInVectorMode(name.to_owned()));
        }
        let mut args = vec![self.builder.message(&format!("cannot differentiate this call of `{name}`: "))];
        let mut outcome = Ok(());
        args.extend(&inst.args[..hook.roles.len()]);
        for (index, numbers) in hook.arrays() {
            let (pointer, region) = (inst.args[index], analysis.regions.of_operand(site, index));
            outcome = outcome.and(analysis.expect_shadows(region));
            let is_tagged = analysis.is_tagged(region);
            let shadow = match self.shadow_behind(pointer) {
                _ if is_tagged => {
                    let origin = self.origin(pointer);
                    self.builder.bits(origin, Type::POINTER)
                }
                Some(shadow) => self.builder.zero_unless(shadow.condition, shadow.start),
                None => self.builder.zero(Type::POINTER),
            };
            let is_intact = match analysis.is_reverse() && !numbers.writes {
                true => {
                    let question = self.builder.emit(Op::Runtime(Routine::IsIntact), Type::BOOL, &[pointer]);
                    self.builder
                        .touching(question, MemoryEffects { reads: region, ..MemoryEffects::default() })
                }
                false => self.builder.zero(Type::BOOL),
            };
            let is_shared = analysis.is_reverse()
                && ((is_tagged && analysis.teams.run(self.id))
                    || (!numbers.writes
                        && inst.effects.sharing == Sharing::Shared
                        && analysis
                            .regions
                            .objects(region)
                            .any(|object| analysis.teams.shared.contains(object))));
            let is_needed = numbers.writes && analysis.activity.needs_shadow_at_run_time(site);
            args.extend([shadow, is_intact]);
            args.extend(
                [is_shared, is_needed, numbers.writes].map(|flag| self.builder.int(flag.into(), Type::BOOL)),
            );
            let lane = if is_tagged { self.lane() } else { self.builder.word(u64::MAX) };
            args.push(self.builder.integer_by(IntegerOp::Add, lane, 1));
        }
        let mode = if analysis.is_reverse() { hook_phase::REVERSE } else { 0 };
        let run = |this: &mut Self, phase: u64, effects: MemoryEffects| {
            let args = [&[this.builder.word(mode + phase)], &args[..]].concat();
            let result = this.builder.emit(Op::Runtime(Routine::Hook(hook.function)), Type::Int(32), &args);
            if analysis.is_reverse() {
                this.linear(Linear::Retrace, Type::Void, &[]);
            }
            this.builder.touching(result, effects)
        };
        if hook.communicates {
            let status = run(self, 0, inst.effects);
            if inst.ty == Type::Void {
                self.builder.stand_in_for(call)
            } else {
                self.builder.redefine(call, status)
            }
        } else {
            run(self, 0, MemoryEffects::SHADOW);
            self.builder.place(call);
            run(self, hook_phase::AFTER, MemoryEffects::SHADOW);
        }
        outcome
    }
}
