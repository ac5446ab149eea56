//! Copies, fills, and input that the C library writes into memory with a shadow.

use super::*;
use crate::library::Writes;
use crate::memory::{Content, FAR, length_of};
use crate::request::Activity;

const EVERY_BYTE: Run = Run { period: 1, offset: 0, size: 1 };
const UNTYPED_CONSTANT: &str = "bytes of unknown type are copied from memory without a shadow; \
                                copy them through typed pointers";

impl Lineariser<'_> {
    fn runs(&self, pointers: &[Value], length: i64) -> Outcome<Vec<(Run, Content)>> {
        let graph = self.analysis.graph;
        let spans: Vec<_> =
            pointers.iter().flat_map(|&pointer| graph.spans(self.site(pointer), length)).collect();
        graph.runs(&spans, length)
    }

    /// A length as a word, and zero where the condition fails.
    fn length_if(&mut self, length: Value, condition: Option<Value>) -> Value {
        let length = self.builder.bits(length, Type::WORD);
        self.builder.zero_unless(condition, length)
    }

    fn clear(&mut self, run: Run, shadow: Value, length: Value) {
        self.linear(Linear::Clear(run), Type::Void, &[shadow, length]);
    }

    pub(super) fn copy(&mut self, copy: Value) -> Outcome {
        if self.analysis.has_shadow(self.site(self.primal()[copy].args[0])) {
            self.copy_shadow(copy)?;
        }
        self.builder.place(copy);
        Ok(())
    }

    fn copy_shadow(&mut self, copy: Value) -> Outcome {
        let (analysis, inst) = (self.analysis, &self.primal()[copy]);
        let (to, from, length) = (inst.args[0], inst.args[1], inst.args[2]);
        let is_visible = self.writes_to(copy, |object| object.duplicated_by.is_some());
        let runs = self.runs(&[to, from], length_of(self.primal(), length)).and_then(|runs| {
            let passes_unknown =
                is_visible && runs.iter().any(|run| run.1 == Content::Untyped { input: true });
            if passes_unknown { Err(Reason::UnknownType) } else { Ok(runs) }
        });
        let (shadow, condition) = self.destination(copy, to);
        let length = self.length_if(length, condition);
        let has_source = analysis.has_shadow(self.site(from));
        let (source, has_source_now) =
            (self.shadow(from), self.shadow_condition(from).filter(|_| has_source));
        let written = Touch { reads: None, ..self.shadow_touch(copy) };

        if runs.is_err() && has_source && !analysis.is_reverse() {
            // Tangents and shadow pointers alike move as the primal's bytes do.
            if let Some(present) = has_source_now {
                let absent = self.builder.not(present);
                self.builder.fail_if(absent, UNTYPED_CONSTANT);
            }
            self.linear(Linear::Copy(EVERY_BYTE, None), Type::Void, &[shadow, source, length]);
            return Ok(());
        }
        let source_is_absent = analysis.regions.objects(inst.touch.reads).any(|object| {
            matches!(analysis.graph.objects[object].duplicated_by, Some((_, Activity::ShadowOnly)))
        });
        for (run, content) in runs? {
            match content {
                Content::Float(_) | Content::Loose(_) if has_source => {
                    let kind = if let Content::Float(kind) = content { Some(kind) } else { None };
                    let copied = self.builder.zero_unless(has_source_now, length);
                    self.linear(Linear::Copy(run, kind), Type::Void, &[shadow, source, copied]);
                    if has_source_now.is_some() {
                        let rest = self.builder.integer(IntegerOp::Sub, length, copied);
                        self.clear(run, shadow, rest);
                    }
                }
                Content::Float(_) | Content::Loose(_) => self.clear(run, shadow, length),
                Content::Untyped { .. } if is_visible => self.clear(run, shadow, length),
                Content::Pointer => {
                    let mirror =
                        self.builder.support_on_runs(Routine::CopyRuns, &[shadow, source, length], run, &[]);
                    self.builder.touching(mirror, written);
                }
                Content::Plain if is_visible && !source_is_absent => {
                    let mirror =
                        self.builder.support_on_runs(Routine::CopyRuns, &[shadow, from, length], run, &[]);
                    self.builder.touching(mirror, Touch { writes: None, ..inst.touch });
                }
                Content::Plain | Content::Untyped { .. } => {}
            }
        }
        Ok(())
    }

    pub(super) fn fill(&mut self, fill: Value) -> Outcome {
        let primal = self.primal();
        let (to, byte, length) = (primal[fill].args[0], primal[fill].args[1], primal[fill].args[2]);
        if self.analysis.has_shadow(self.site(to)) {
            let is_visible = self.writes_to(fill, |object| object.duplicated_by.is_some());
            let runs = match self.runs(&[to], length_of(primal, length)) {
                // Whatever the bytes are, the shadow becomes zero. Only the caller's seeds must not.
                Err(_) if !(is_visible && self.analysis.is_reverse()) => {
                    vec![(EVERY_BYTE, Content::Pointer), (EVERY_BYTE, Content::Untyped { input: false })]
                }
                runs => runs?,
            };
            let (shadow, condition) = self.destination(fill, to);
            let length = self.length_if(length, condition);
            for (run, content) in runs {
                match content {
                    Content::Plain if !is_visible || primal.int_constant(byte) != Some(0) => {}
                    Content::Plain | Content::Pointer => {
                        let mirror =
                            self.builder.support_on_runs(Routine::ClearRuns, &[shadow, length], run, &[]);
                        self.builder.touching(mirror, self.shadow_touch(fill));
                    }
                    _ => self.clear(run, shadow, length),
                }
            }
        }
        self.builder.place(fill);
        Ok(())
    }

    /// What is read from a file depends on no input, so its derivative is zero.
    pub(super) fn input(&mut self, call: Value, writes: Writes) -> Outcome {
        let args = &self.primal()[call].args;
        let (first, last) = match writes {
            Writes::Values(first, last) => (first as usize, last as usize),
            Writes::Items { buffer, .. } => (buffer as usize, buffer as usize),
            _ => return Ok(()),
        };
        for &pointer in args.iter().take(last.saturating_add(1)).skip(first) {
            if !self.analysis.has_shadow(self.site(pointer)) {
                continue;
            }
            let (runs, length) = if let Writes::Items { size, .. } = writes {
                let count = self.builder.cast(Cast::SignExtend, call, Type::WORD);
                let failure = self.builder.word(u64::MAX);
                let succeeded = self.builder.compare(Predicate::NotEqual, count, failure);
                let bytes = size
                    .map_or(count, |size| self.builder.integer(IntegerOp::Mul, count, args[size as usize]));
                (self.runs(&[pointer], FAR)?, self.length_if(bytes, Some(succeeded)))
            } else {
                let widest = FloatKind::Quad.size() as i64;
                let Some(&(run, Content::Float(kind))) = self.runs(&[pointer], widest)?.first() else {
                    continue;
                };
                (vec![(run, Content::Float(kind))], self.builder.word(kind.size()))
            };
            let (shadow, condition) = self.destination(call, pointer);
            let length = self.length_if(length, condition);
            runs.into_iter()
                .filter(|run| run.1.has_tangent())
                .for_each(|(run, _)| self.clear(run, shadow, length));
        }
        Ok(())
    }
}
