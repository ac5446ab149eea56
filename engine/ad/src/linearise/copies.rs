//! Copies and fills of direct memory.
//!
//! The memory graph divides the bytes into *runs*: the same member of each record. A run of floats copies or
//! clears its derivatives, a run of pointers its shadow pointers, and a run of integers is only repeated in
//! the caller's shadows.
//!
//! Forward mode can copy a shadow's bytes whatever they are. Reverse mode must add the adjoints back as
//! floats of the right kind, so there a copy of bytes with several types is a fault, and so is one of untyped
//! input to an output.

use super::shadows::Shadow;
use super::{Analysis, Lineariser, Outcome};
use crate::analysis::memory::{Content, length_of};
use crate::diagnose::refusal::Reason;
use crate::ir::{IntegerOp, Linear, MemoryEffects, Routine, Run, Site, Space, Type, Value};

impl Analysis<'_> {
    /// What a copy or a fill moves, by what is known of the memory behind these operands.
    pub(super) fn runs(&self, write: Site, operands: &[usize]) -> Outcome<Vec<(Run, Content)>> {
        let spans: Vec<_> =
            operands.iter().flat_map(|&operand| self.graph.spans_of(self.program, write, operand)).collect();
        self.graph
            .runs(&spans, length_of(&self.program.functions[write.function], self.program[write].args[2]))
    }
}

impl Lineariser<'_> {
    /// A length as a word, and zero where the condition fails.
    pub(super) fn length_if(&mut self, length: Value, condition: Option<Value>) -> Value {
        let length = self.builder.bits(length, Type::WORD);
        self.builder.zero_unless(condition, length)
    }

    /// Zeroes the derivatives of a run.
    pub(super) fn clear(&mut self, run: Run, shadow: Shadow, length: Value) {
        self.linear(Linear::Clear(run), Type::Void, &[shadow.start, length]);
    }

    pub(super) fn copy(&mut self, copy: Value) -> Outcome {
        let (analysis, inst) = (self.analysis, &self.primal()[copy]);
        let mut outcome = Ok(());
        if let Some(shadow) = self.shadow_of_destination(copy, inst.args[0]) {
            self.zero_shadow_variable(copy, shadow);
            outcome = self.copy_shadow(copy, shadow);
        }
        self.builder.place(copy);
        let has_shadow = |region| analysis.activity.any_has_shadow(analysis.regions.objects(region));
        if has_shadow(inst.effects.reads) && has_shadow(inst.effects.writes) {
            analysis.expect_shadows(inst.effects.writes)?;
            analysis.expect_shadows(inst.effects.reads)?;
        }
        outcome
    }

    /// In forward mode, the bytes that are copied without a type are given as [`Content::Mixed`].
    fn runs_to_copy(&self, copy: Value) -> Outcome<Vec<(Run, Content)>> {
        const UNTYPED_INPUT: Content = Content::Untyped { input: true };
        let (analysis, site) = (self.analysis, self.site(copy));
        let runs = analysis.runs(site, &[0, 1]);
        if !analysis.is_reverse() {
            let mut runs = runs.unwrap_or_else(|_| vec![(Run::EVERY_BYTE, Content::Mixed)]);
            for (_, content) in runs.iter_mut().filter(|(_, content)| *content == UNTYPED_INPUT) {
                *content = Content::Mixed;
            }
            return Ok(runs);
        }
        let runs = runs?;
        // Otherwise any use of the copy as floats would have given the bytes that type.
        let may_be_used_unseen =
            analysis.writes_callers_memory(site) || !analysis.request.sees_all_uses_of_own_memory();
        if may_be_used_unseen && runs.iter().any(|&(_, content)| content == UNTYPED_INPUT) {
            return Err(Reason::UnknownType);
        }
        Ok(runs)
    }

    fn copy_shadow(&mut self, copy: Value, shadow: Shadow) -> Outcome {
        let (analysis, inst) = (self.analysis, &self.primal()[copy]);
        let from = inst.args[1];
        let is_visible = analysis.writes_callers_memory(self.site(copy));
        let length = self.length_if(inst.args[2], shadow.condition);
        let source = self.shadow_behind(from);
        let primal_may_be_absent = analysis
            .regions
            .objects(inst.effects.reads)
            .any(|object| analysis.graph.objects[object].is_shadow_only());
        let mirror = |this: &mut Self, run: Run, from: Value, effects: MemoryEffects| {
            let call =
                this.builder.call_routine_on_runs(Routine::CopyRuns, &[shadow.start, from, length], run, &[]);
            this.builder.touching(call, effects);
        };
        for (run, content) in self.runs_to_copy(copy)? {
            match (content, source) {
                (Content::Float(_) | Content::Mixed, Some(source)) => {
                    let copied = self.builder.zero_unless(source.condition, length);
                    let op = Linear::Copy(run, content.float_kind());
                    let moved = self.linear(op, Type::Void, &[shadow.start, source.start, copied]);
                    let mut effects =
                        MemoryEffects { sharing: inst.effects.sharing, ..MemoryEffects::default() };
                    if analysis.marks.is_steady_at(self.site(copy)) {
                        (effects.space, effects.writes) = (Space::Shadow, inst.effects.writes);
                    }
                    self.builder.touching(moved, effects);
                    // A source that turns out to have no shadow is constant.
                    if source.condition.is_some() {
                        let rest = self.builder.integer(IntegerOp::Sub, length, copied);
                        self.clear(run, shadow, rest);
                    }
                }
                (Content::Pointer, _) => {
                    let effects = MemoryEffects { reads: None, ..self.shadow_effects(copy) };
                    mirror(self, run, source.map_or(from, |source| source.start), effects);
                }
                (Content::Plain, _) if is_visible && !primal_may_be_absent => {
                    mirror(self, run, from, MemoryEffects { writes: None, ..inst.effects });
                }
                (Content::Plain, _) => {}
                (Content::Untyped { .. }, _) if !is_visible => {}
                _ => self.clear(run, shadow, length),
            }
        }
        Ok(())
    }

    pub(super) fn fill(&mut self, fill: Value) -> Outcome {
        let mut outcome = Ok(());
        if let Some(shadow) = self.shadow_of_destination(fill, self.primal()[fill].args[0]) {
            outcome = self.fill_shadow(fill, shadow);
        }
        self.builder.place(fill);
        // The byte itself then comes from a float.
        if self.analysis.activity.is_active(self.site(fill)) {
            return Err(Reason::BitArithmetic);
        }
        outcome
    }

    fn fill_shadow(&mut self, fill: Value, shadow: Shadow) -> Outcome {
        let (analysis, primal, site) = (self.analysis, self.primal(), self.site(fill));
        let (byte, length) = (primal[fill].args[1], primal[fill].args[2]);
        self.zero_shadow_variable(fill, shadow);
        let is_visible = analysis.writes_callers_memory(site);
        let runs = match analysis.runs(site, &[0]) {
            // Whatever the bytes are, their shadow is zeroed, as pointers and as derivatives. But the forward
            // sweep must not zero the caller's seeds.
            Err(_) if !(is_visible && analysis.is_reverse()) => {
                vec![(Run::EVERY_BYTE, Content::Pointer), (Run::EVERY_BYTE, Content::Mixed)]
            }
            runs => runs?,
        };
        let length = self.length_if(length, shadow.condition);
        for (run, content) in runs {
            match content {
                Content::Plain if !is_visible || primal.int_constant(byte) != Some(0) => {}
                Content::Plain | Content::Pointer => {
                    let mirror = self.builder.call_routine_on_runs(
                        Routine::ClearRuns,
                        &[shadow.start, length],
                        run,
                        &[],
                    );
                    self.builder.touching(mirror, self.shadow_effects(fill));
                }
                _ => self.clear(run, shadow, length),
            }
        }
        Ok(())
    }
}
