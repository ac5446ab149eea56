//! Calls whose derivatives are not ours to make: users' rules, and the tape of an inner derivative.

use super::{Lineariser, Outcome};
use crate::analysis::memory::Object;
use crate::diagnose::refusal::Reason;
use crate::ir::external::Rule;
use crate::ir::{IntegerOp, Linear, MemoryEffects, Operands, POINTER_BYTES, Predicate, Routine, Type, Value};

impl Lineariser<'_> {
    /// The rule's functions take the call's operands, and then a shadow for each pointer among those.
    pub(super) fn apply_rule(&mut self, call: Value, rule: &Rule) -> Outcome {
        let (analysis, primal) = (self.analysis, self.primal());
        let (_callee, operands) = primal[call].args.split_last().expect("a call names its callee");
        let lacks_shadow = |object: Object| {
            let is_unplaced =
                analysis.graph.objects[object].is_unshadowable() || analysis.aliasing.is_pooled(object);
            analysis.activity.has_shadow(object) && (is_unplaced || analysis.classes.is_tagged(object))
        };
        if analysis.graph.reachable_from(self.site(call), operands).into_iter().any(lacks_shadow) {
            self.builder.place(call);
            return Err(if rule.is_launch { Reason::StoredInConstant } else { Reason::RuleWithoutShadow });
        }
        let mut args: Operands = operands.into();
        for (index, &pointer) in
            operands.iter().enumerate().filter(|(_, operand)| primal[**operand].ty.is_pointer())
        {
            let shadow = self.shadow(pointer);
            if analysis.has_shadow(self.site(pointer)) && !analysis.may_lack_shadow(self.site(pointer)) {
                args.push(shadow);
                continue;
            }
            if analysis.request.kernel.is_some() && rule.has_pointers {
                return Err(Reason::RuleWithoutShadow);
            }
            // A rule cannot tell that an argument is constant, and will use its shadow all the same.
            let (place, lane) = (self.builder.mark_for((call, index)), self.lane());
            let place = self.builder.integer(IntegerOp::Add, place, lane);
            let spare = self.builder.call_routine(Routine::SpareShadow, &[place]);
            let is_present = self.builder.compare(Predicate::NotEqual, shadow, pointer);
            args.push(self.builder.select(is_present, shadow, spare));
        }
        if analysis.request.width > 1 && rule.has_pointers {
            return Err(Reason::RuleInVectorMode);
        }
        let record = rule.reverse.map(|(reverse, size)| {
            let size = self.builder.word(size);
            let record = self.builder.push(size);
            (reverse, self.builder.touching(record, MemoryEffects::SHADOW))
        });
        args.extend(record.map(|record| record.1));
        let forward = self.builder.call_routine(Routine::Host(rule.forward), &args);
        self.builder.touching(forward, primal[call].effects);
        if let Some((reverse, record)) = record {
            let half = self.linear(Linear::Host(reverse), Type::Void, &[record]);
            let reads = analysis.regions.reread_by(self.site(call));
            self.builder.touching(half, MemoryEffects { reads, ..MemoryEffects::default() });
        }
        self.builder.stand_in_for(call);
        Ok(())
    }

    /// A place on an inner tape has a shadow beside it. In reverse mode both must outlast that tape, so
    /// they move to ours, and the inner one keeps their addresses.
    pub(super) fn inner_tape(&mut self, call: Value, is_push: bool) {
        let args = &self.primal()[call].args;
        if self.shadowed_allocation(call).is_none() {
            self.builder.place(call);
            if is_push && self.allocates_tagged(call) {
                self.clear_tags(call, args[1]);
            }
            return;
        }
        let size = args[1];
        let shadow = if self.analysis.is_reverse() {
            let word = self.builder.word(POINTER_BYTES);
            let slot = |this: &mut Self, effects| {
                let slot = this.builder.repeat(call, &[args[0], word, args[2], args[3]]);
                this.builder.touching(slot, effects)
            };
            let [primal, shadow] = if is_push {
                let (slots, align) =
                    ([slot(self, MemoryEffects::default()), slot(self, MemoryEffects::SHADOW)], word);
                let blocks = [self.push(size, align), self.push_shadow(size)];
                slots
                    .into_iter()
                    .zip(blocks)
                    .for_each(|(slot, block)| _ = self.builder.store(block, slot, 8, None));
                blocks
            } else {
                let shadow = slot(self, MemoryEffects::SHADOW);
                [slot(self, MemoryEffects::default()), shadow]
                    .map(|slot| self.builder.load(slot, Type::POINTER, 8))
            };
            self.builder.redefine(call, primal);
            if is_push {
                self.keep_clear(self.shadowed_allocation(call).expect("it has a shadow"), shadow, size);
            }
            shadow
        } else {
            if is_push {
                self.builder.place(call);
            }
            let shadow = self.builder.repeat(call, args);
            if !is_push {
                self.builder.place(call);
            }
            self.builder.touching(shadow, MemoryEffects::SHADOW)
        };
        self.shadows[call] = Some(shadow);
    }
}
