//! Copies and fills of direct memory, and input that the C library writes there.

use super::{Analysis, Lineariser, Outcome, Shadow};
use crate::analysis::memory::{Content, FAR, length_of};
use crate::diagnose::refusal::Reason;
use crate::ir::external::Writes;
use crate::ir::{
    Cast, FloatKind, Hint, IntegerOp, Linear, MemoryEffects, Predicate, Routine, Run, Site, Type, Value,
};

impl Analysis<'_> {
    /// What a copy or a fill moves, by what is known of the memory behind these operands.
    pub(super) fn runs(&self, write: Site, operands: &[usize]) -> Outcome<Vec<(Run, Content)>> {
        let spans: Vec<_> =
            operands.iter().flat_map(|&operand| self.graph.spans_of(self.program, write, operand)).collect();
        self.graph
            .runs(&spans, length_of(&self.program.functions[write.function], self.program[write].args[2]))
    }

    /// The kind of the number that a library writes through the pointer, if it is a float.
    pub(super) fn kind_of_number(&self, pointer: Site) -> Option<FloatKind> {
        let widest = FloatKind::Quad.size() as i64;
        let hints = self.graph.hints(&self.graph.spans(pointer, widest), widest, None);
        hints.iter().find_map(|found| {
            if let (Run { offset: 0, .. }, Hint::Float(kind)) = found { Some(*kind) } else { None }
        })
    }
}

impl Lineariser<'_> {
    /// A length as a word, and zero where the condition fails.
    pub(super) fn length_if(&mut self, length: Value, condition: Option<Value>) -> Value {
        let length = self.builder.bits(length, Type::WORD);
        self.builder.zero_unless(condition, length)
    }

    fn clear(&mut self, run: Run, shadow: Shadow, length: Value) {
        self.linear(Linear::Clear(run), Type::Void, &[shadow.start, length]);
    }

    pub(super) fn copy(&mut self, copy: Value) -> Outcome {
        let (analysis, inst) = (self.analysis, &self.primal()[copy]);
        let outcome = self.destination(copy, inst.args[0]).map_or(Ok(()), |shadow| {
            self.zero_twin(copy, shadow);
            self.copy_shadow(copy, shadow)
        });
        self.builder.place(copy);
        let [is_active, is_kept] = [inst.effects.reads, inst.effects.writes].map(|region| {
            analysis.regions.objects(region).any(|object| analysis.activity.has_shadow(object))
        });
        if is_active && is_kept {
            analysis.expect_shadows(inst.effects.writes)?;
            analysis.expect_shadows(inst.effects.reads)?;
        }
        outcome
    }

    /// Forward mode can copy a shadow's bytes whatever they are, and gives those as [`Content::Mixed`].
    fn runs_to_copy(&self, copy: Value) -> Outcome<Vec<(Run, Content)>> {
        let (analysis, site) = (self.analysis, self.site(copy));
        let is_untyped = |content: Content| content == Content::Untyped { input: true };
        let runs = match analysis.runs(site, &[0, 1]) {
            Err(_) if !analysis.is_reverse() => return Ok(vec![(Run::EVERY_BYTE, Content::Mixed)]),
            runs => runs?,
        };
        if !analysis.is_reverse() {
            return Ok(runs
                .into_iter()
                .map(|(run, it)| (run, if is_untyped(it) { Content::Mixed } else { it }))
                .collect());
        }
        let is_visible = analysis.writes_callers_memory(site) || analysis.request.has_gpu_memory;
        if is_visible && runs.iter().any(|run| is_untyped(run.1)) {
            Err(Reason::UnknownType)
        } else {
            Ok(runs)
        }
    }

    fn copy_shadow(&mut self, copy: Value, shadow: Shadow) -> Outcome {
        let (analysis, inst) = (self.analysis, &self.primal()[copy]);
        let (from, is_visible) = (inst.args[1], analysis.writes_callers_memory(self.site(copy)));
        let length = self.length_if(inst.args[2], shadow.condition);
        let source = self.shadow_behind(from);
        let source_is_absent = analysis
            .regions
            .objects(inst.effects.reads)
            .any(|object| analysis.graph.objects[object].is_shadow_only());
        for (run, content) in self.runs_to_copy(copy)? {
            let (mirrored, effects) = match (content, source) {
                (Content::Float(_) | Content::Mixed, Some(source)) => {
                    let copied = self.builder.zero_unless(source.condition, length);
                    let op = Linear::Copy(run, content.float_kind());
                    let moved = self.linear(op, Type::Void, &[shadow.start, source.start, copied]);
                    self.builder.touching(
                        moved,
                        MemoryEffects { sharing: inst.effects.sharing, ..MemoryEffects::default() },
                    );
                    if source.condition.is_some() {
                        let rest = self.builder.integer(IntegerOp::Sub, length, copied);
                        self.clear(run, shadow, rest);
                    }
                    continue;
                }
                (Content::Pointer, _) => {
                    let effects = MemoryEffects { reads: None, ..self.shadow_touch(copy) };
                    (source.map_or(from, |source| source.start), effects)
                }
                (Content::Plain, _) if is_visible && !source_is_absent => {
                    (from, MemoryEffects { writes: None, ..inst.effects })
                }
                (Content::Plain, _) => continue,
                (Content::Untyped { .. }, _) if !is_visible => continue,
                _ => {
                    self.clear(run, shadow, length);
                    continue;
                }
            };
            let mirror = self.builder.call_routine_on_runs(
                Routine::CopyRuns,
                &[shadow.start, mirrored, length],
                run,
                &[],
            );
            self.builder.touching(mirror, effects);
        }
        Ok(())
    }

    pub(super) fn fill(&mut self, fill: Value) -> Outcome {
        let outcome = self
            .destination(fill, self.primal()[fill].args[0])
            .map_or(Ok(()), |shadow| self.fill_shadow(fill, shadow));
        self.builder.place(fill);
        if self.analysis.activity.is_active(self.site(fill)) { Err(Reason::BitArithmetic) } else { outcome }
    }

    fn fill_shadow(&mut self, fill: Value, shadow: Shadow) -> Outcome {
        let (analysis, primal, site) = (self.analysis, self.primal(), self.site(fill));
        let (byte, length) = (primal[fill].args[1], primal[fill].args[2]);
        self.zero_twin(fill, shadow);
        let is_visible = analysis.writes_callers_memory(site);
        let runs = match analysis.runs(site, &[0]) {
            // Whatever the bytes are, the shadow becomes zero. Only the caller's seeds must not.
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
                    self.builder.touching(mirror, self.shadow_touch(fill));
                }
                _ => self.clear(run, shadow, length),
            }
        }
        Ok(())
    }

    /// How many bytes a call has written to its buffer.
    pub(super) fn length_of_input(&mut self, call: Value, writes: Writes) -> Value {
        let size = match writes {
            Writes::Bytes { length, .. } => {
                return self.length_if(self.primal()[call].args[length as usize], None);
            }
            Writes::Items { size, .. } => size,
            _ => unreachable!("only those have a buffer"),
        };
        let (args, count) =
            (&self.primal()[call].args, self.builder.cast(Cast::SignExtend, call, Type::WORD));
        let failure = self.builder.word(u64::MAX);
        let succeeded = self.builder.compare(Predicate::NotEqual, count, failure);
        let bytes =
            size.map_or(count, |size| self.builder.integer(IntegerOp::Mul, count, args[size as usize]));
        self.length_if(bytes, Some(succeeded))
    }

    /// What is read from a file has no derivative, unless active bytes have gone there. That takes tags to tell.
    pub(super) fn input(&mut self, call: Value, writes: Writes) -> Outcome {
        let (analysis, site, inst) = (self.analysis, self.site(call), &self.primal()[call]);
        let (is_active, is_tagged) =
            (analysis.activity.is_active(site), analysis.is_tagged(inst.effects.writes));
        let (first, last) = match writes {
            Writes::Items { .. } if is_active && !is_tagged => return Err(Reason::ThroughFile),
            Writes::Character(_) if is_active && !self.has_tags(call) => return Err(Reason::ThroughFile),
            Writes::Integer(_) if is_active && !is_tagged && analysis.request.can_tag() => {
                return Err(Reason::BitArithmetic);
            }
            Writes::Values(first, last) => (first as usize, last as usize),
            Writes::Items { buffer, .. } | Writes::Bytes { buffer, .. } => (buffer as usize, buffer as usize),
            _ => return Ok(()),
        };
        for &pointer in inst.args.iter().take(last.saturating_add(1)).skip(first) {
            let Some(shadow) = self.destination(call, pointer) else { continue };
            let (runs, length) = if let Writes::Items { .. } | Writes::Bytes { .. } = writes {
                let runs = analysis.graph.runs(&analysis.graph.spans(site.with(pointer), FAR), FAR)?;
                (runs, self.length_of_input(call, writes))
            } else {
                let Some(kind) = analysis.kind_of_number(site.with(pointer)) else { continue };
                (vec![(Run::EVERY_BYTE, Content::Float(kind))], self.builder.word(kind.size()))
            };
            let length = self.length_if(length, shadow.condition);
            for (run, _) in runs.into_iter().filter(|run| run.1.float_kind().is_some()) {
                self.clear(run, shadow, length);
            }
        }
        Ok(())
    }
}
