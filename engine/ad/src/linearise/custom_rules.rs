//! Calls whose derivatives the user gives.
//!
//! The host has wrapped the user's functions so that they take the call's operands, and then a shadow for
//! each pointer among those. In reverse mode the forward half also fills a record on the tape, which is all
//! that the reverse half takes. A rule cannot follow tags, so all the active memory that it can reach must be
//! direct.

use super::{Lineariser, Outcome};
use crate::analysis::memory::Object;
use crate::diagnose::refusal::Reason;
use crate::ir::external::Rule;
use crate::ir::{IntegerOp, Linear, MemoryEffects, Operands, Predicate, Routine, Type, Value};

impl Lineariser<'_> {
    pub(super) fn apply_rule(&mut self, call: Value, rule: &Rule) -> Outcome {
        let (analysis, primal) = (self.analysis, self.primal());
        let (_callee, operands) = primal[call].args.split_last().expect("a call names its callee");
        let lacks_shadow = |object: Object| {
            analysis.activity.has_shadow(object)
                && (analysis.defies_direct_shadow(object) || analysis.classes.is_tagged(object))
        };
        if analysis.graph.reachable_from(self.site(call), operands).into_iter().any(lacks_shadow) {
            self.builder.place(call);
            return Err(if rule.is_launch { Reason::StoredInConstant } else { Reason::RuleWithoutShadow });
        }
        let mut args: Operands = operands.into();
        for (index, &operand) in operands.iter().enumerate() {
            if primal[operand].ty.is_pointer() {
                args.push(self.shadow_for_rule(call, index, rule)?);
            }
        }
        if analysis.request.width > 1 && rule.has_pointers {
            return Err(Reason::RuleInVectorMode);
        }

        let mut reverse_half = None;
        if let Some((function, record_size)) = rule.reverse {
            let size = self.builder.word(record_size);
            let record = self.builder.push(size);
            self.builder.touching(record, MemoryEffects::SHADOW);
            args.push(record);
            reverse_half = Some((function, record));
        }
        let forward = self.builder.call_routine(Routine::Host(rule.forward), &args);
        self.builder.touching(forward, primal[call].effects);
        if let Some((function, record)) = reverse_half {
            let reverse = self.linear(Linear::Host(function), Type::Void, &[record]);
            let reads = analysis.regions.reread_by(self.site(call));
            self.builder.touching(reverse, MemoryEffects { reads, ..MemoryEffects::default() });
        }
        self.builder.stand_in_for(call);
        Ok(())
    }

    /// A rule cannot tell that an argument is constant, and will use its shadow all the same. So a pointer
    /// without a shadow gets a spare one, which is different for each operand and direction.
    fn shadow_for_rule(&mut self, call: Value, index: usize, rule: &Rule) -> Outcome<Value> {
        let (analysis, pointer) = (self.analysis, self.primal()[call].args[index]);
        let shadow = self.shadow(pointer);
        if analysis.has_shadow(self.site(pointer)) && !analysis.may_lack_shadow(self.site(pointer)) {
            return Ok(shadow);
        }
        if rule.has_pointers && !analysis.request.can_make_spare_shadows() {
            return Err(Reason::RuleWithoutShadow);
        }
        let mark = self.builder.mark_for((call, index));
        let direction = self.direction();
        let number = self.builder.integer(IntegerOp::Add, mark, direction);
        let spare = self.builder.call_routine(Routine::SpareShadow, &[number]);
        let is_present = self.builder.compare(Predicate::NotEqual, shadow, pointer);
        Ok(self.builder.select(is_present, shadow, spare))
    }
}
