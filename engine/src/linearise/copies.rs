//! Copies, fills, and input that the C library writes into memory with a shadow.

use super::*;
use crate::ir::external::Writes;
use crate::memory::{Content, FAR, Span, Trust, length_of};
use crate::request::Activity;

/// A disputed copy of up to this many bytes is judged one word at a time.
const LONGEST_BY_WORDS: i64 = 256;

impl Analysis<'_> {
    fn spans_of(&self, write: Site, pointers: &[Value], length: i64) -> Vec<Span> {
        pointers.iter().flat_map(|&pointer| self.graph.spans(write.with(pointer), length)).collect()
    }

    /// What a write of many bytes moves, unless that varies. A copy's source is among the pointers.
    pub(super) fn runs(&self, write: Site, pointers: &[Value], length: i64) -> Outcome<Vec<(Run, Content)>> {
        let trust = if self.writes_callers_shadow(write) { Trust::Layouts } else { Trust::Uses };
        let spans = self.spans_of(write, pointers, length);
        let settled = self.graph.runs(&spans, length, trust);
        match &self.program[write].op {
            Op::Copy(Copied::Record(record)) => {
                settled.or_else(|reason| self.graph.runs_of_record(&spans, record).ok_or(reason))
            }
            _ => settled,
        }
    }

    /// Whether the bytes are used in more than one way, whatever this copy makes of them.
    pub(super) fn disputed_copy(&self, copy: Site) -> bool {
        let args = &self.program[copy].args;
        let length = length_of(&self.program.functions[copy.function], args[2]);
        self.graph.runs(&self.spans_of(copy, &args[..2], length), length, Trust::Uses).is_err()
    }

    /// One word of a disputed copy is a double, if there is no dispute about that, or else loose bytes.
    fn word_at(&self, spans: &[Span], offset: i64, length: i64) -> (Run, Content) {
        let size = (length - offset).min(8);
        let word: Vec<Span> =
            spans.iter().map(|span| Span { at: span.at.shift(offset), length: size, ..*span }).collect();
        let content = match self.graph.runs(&word, size, Trust::Uses).as_deref() {
            Ok(&[(_, double @ Content::Float(FloatKind::Double))]) => double,
            _ => Content::Loose(FloatKind::Double),
        };
        (Run { period: FAR as u64, offset: offset as u64, size: size as u64, is_borrowed: false }, content)
    }

    /// The kind of the floats in a disputed copy, by its declaration. In C, its source must bear that out.
    fn declared_kind(&self, copy: Site) -> Option<FloatKind> {
        let inst = &self.program[copy];
        match inst.op {
            Op::Copy(Copied::Floats(kind)) => Some(kind),
            Op::Copy(Copied::FromFloats(kind)) => self.are_arrays_of(inst.touch.reads, kind).then_some(kind),
            _ => None,
        }
    }

    /// The same, if the copy fills arrays that are only ever read as floats. No pointer can be missed there.
    fn kind_of_output(&self, copy: Site) -> Option<FloatKind> {
        let inst = &self.program[copy];
        let Op::Copy(Copied::Floats(kind) | Copied::FromFloats(kind)) = inst.op else { return None };
        let is_filled = |object| self.regions.objects(inst.touch.writes).any(|filled| filled == object);
        let mut copies = self.program.instructions().filter(|(_, other)| matches!(other.op, Op::Copy(_)));
        let is_copied_on = copies.any(|(_, other)| self.regions.objects(other.touch.reads).any(is_filled));
        (self.are_arrays_of(inst.touch.writes, kind) && !is_copied_on).then_some(kind)
    }

    fn are_arrays_of(&self, region: Option<Region>, kind: FloatKind) -> bool {
        self.regions.objects(region).all(|object| self.graph.objects[object].array_of == Some(kind))
    }

    fn copied_runs(&self, copy: Site) -> Outcome<Vec<(Run, Content)>> {
        let args = &self.program[copy].args;
        self.runs(copy, &args[..2], length_of(&self.program.functions[copy.function], args[2]))
    }
}

impl Lineariser<'_> {
    /// A length as a word, and zero where the condition fails.
    pub(super) fn length_if(&mut self, length: Value, condition: Option<Value>) -> Value {
        let length = self.builder.bits(length, Type::WORD);
        self.builder.zero_unless(condition, length)
    }

    fn clear(&mut self, run: Run, shadow: Shadow, length: Value) {
        self.linear(
            Linear::Clear(Run { is_borrowed: shadow.is_borrowed, ..run }),
            Type::Void,
            &[shadow.start, length],
        );
    }

    /// Clears in the forward sweep, whatever the mode.
    fn clear_at_once(&mut self, write: Value, run: Run, shadow: Shadow, length: Value) {
        let run = Run { is_borrowed: shadow.is_borrowed, ..run };
        let mirror = self.builder.support_on_runs(Routine::ClearRuns, &[shadow.start, length], run, &[]);
        self.builder.touching(mirror, self.shadow_touch(write, shadow));
    }

    /// A borrowed shadow may still hold what an earlier block at that address left in it.
    pub(super) fn clear_borrowed_block(&mut self, block: Value, size: Value) {
        if let Some(shadow) = self.shadow_behind(block) {
            self.clear_at_once(block, Run::EVERY_BYTE, shadow, size);
            self.clear(Run::EVERY_BYTE, shadow, size);
        }
    }

    pub(super) fn copy(&mut self, copy: Value) -> Outcome {
        if let Some(shadow) = self.destination(copy, self.primal()[copy].args[0]) {
            self.zero_twin(copy, shadow);
            self.copy_shadow(copy, shadow)?;
        }
        self.builder.place(copy);
        Ok(())
    }

    /// Bytes whose types vary are copied as they are. In reverse mode the shadow is wiped between the
    /// sweeps, so all that is then not zero is an adjoint. The caller's seeds would not survive that.
    fn runs_to_copy(&self, copy: Value) -> Outcome<Vec<(Run, Content)>> {
        let (analysis, site, args) = (self.analysis, self.site(copy), &self.primal()[copy].args);
        let is_visible = analysis.writes_callers_shadow(site);
        let reason = match analysis.copied_runs(site) {
            Ok(runs)
                if (is_visible || analysis.request.has_gpu_memory)
                    && runs.iter().any(|run| run.1 == Content::Untyped { input: true }) =>
            {
                Reason::UnknownType
            }
            Ok(runs) if !analysis.is_reverse() => {
                // They may go on to the caller, still without a type.
                let carried = |content| match content {
                    Content::Untyped { input: true } => Content::Loose(FloatKind::Double),
                    typed => typed,
                };
                return Ok(runs.into_iter().map(|(run, content)| (run, carried(content))).collect());
            }
            Ok(runs) => return Ok(runs),
            Err(reason) => reason,
        };
        let loose = Content::Loose(FloatKind::Double);
        if !analysis.is_reverse() {
            return Ok(vec![(Run::EVERY_BYTE, loose)]);
        } else if is_visible {
            let kind = analysis.kind_of_output(site).ok_or(reason)?;
            return Ok(vec![(Run::EVERY_BYTE, Content::Float(kind))]);
        }
        let length = length_of(self.primal(), args[2]);
        let [to, from] = [0, 1].map(|side| analysis.spans_of(site, &args[side..=side], length));
        let mut runs = vec![(Run::EVERY_BYTE, Content::Pointer)];
        let are_apart = to.iter().all(|to| from.iter().all(|from| from.object != to.object));
        let spans = [to, from].concat();
        match analysis.graph.only_float_kind(&spans).or_else(|| analysis.declared_kind(site)) {
            Some(kind) => runs.push((Run::EVERY_BYTE, Content::Float(kind))),
            None if are_apart && length <= LONGEST_BY_WORDS && self.primal().is_constant(args[2]) => {
                runs.extend((0..length).step_by(8).map(|offset| analysis.word_at(&spans, offset, length)));
            }
            None => runs.push((Run::EVERY_BYTE, loose)),
        }
        Ok(runs)
    }

    fn copy_shadow(&mut self, copy: Value, shadow: Shadow) -> Outcome {
        let (analysis, inst) = (self.analysis, &self.primal()[copy]);
        let (from, is_visible) = (inst.args[1], analysis.writes_callers_shadow(self.site(copy)));
        let length = self.length_if(inst.args[2], shadow.condition);
        let source = self.shadow_behind(from);
        let source_is_absent = analysis.regions.objects(inst.touch.reads).any(|object| {
            matches!(analysis.graph.objects[object].duplicated_by, Some((_, Activity::ShadowOnly)))
        });
        for (run, content) in self.runs_to_copy(copy)? {
            let run = Run {
                is_borrowed: shadow.is_borrowed || source.is_some_and(|source| source.is_borrowed),
                ..run
            };
            let (mirrored, touch) = match (content, source) {
                (Content::Float(_) | Content::Loose(_), Some(source)) => {
                    let kind = if let Content::Float(kind) = content { Some(kind) } else { None };
                    let copied = self.builder.zero_unless(source.condition, length);
                    let moved = self.linear(
                        Linear::Copy(run, kind),
                        Type::Void,
                        &[shadow.start, source.start, copied],
                    );
                    self.builder.touching(moved, Touch { sharing: inst.touch.sharing, ..Touch::default() });
                    if source.condition.is_some() {
                        let rest = self.builder.integer(IntegerOp::Sub, length, copied);
                        self.clear(run, shadow, rest);
                    }
                    continue;
                }
                (Content::Pointer, _) => {
                    let touch = Touch { reads: None, ..self.shadow_touch(copy, shadow) };
                    (source.map_or(from, |source| source.start), touch)
                }
                (Content::Plain, _) if is_visible && !source_is_absent => {
                    (from, Touch { writes: None, ..inst.touch })
                }
                (Content::Plain, _) => continue,
                (Content::Untyped { .. }, _) if !is_visible => continue,
                _ => {
                    self.clear(run, shadow, length);
                    continue;
                }
            };
            let mirror =
                self.builder.support_on_runs(Routine::CopyRuns, &[shadow.start, mirrored, length], run, &[]);
            self.builder.touching(mirror, touch);
        }
        Ok(())
    }

    pub(super) fn fill(&mut self, fill: Value) -> Outcome {
        let (analysis, primal, site) = (self.analysis, self.primal(), self.site(fill));
        let (to, byte, length) = (primal[fill].args[0], primal[fill].args[1], primal[fill].args[2]);
        if let Some(shadow) = self.destination(fill, to) {
            self.zero_twin(fill, shadow);
            let is_visible = analysis.writes_callers_shadow(site);
            let runs = match analysis.runs(site, &[to], length_of(primal, length)) {
                // Whatever the bytes are, the shadow becomes zero. Only the caller's seeds must not.
                Err(_) if !(is_visible && analysis.is_reverse()) => {
                    vec![
                        (Run::EVERY_BYTE, Content::Pointer),
                        (Run::EVERY_BYTE, Content::Untyped { input: false }),
                    ]
                }
                runs => runs?,
            };
            let length = self.length_if(length, shadow.condition);
            for (run, content) in runs {
                match content {
                    Content::Plain if !is_visible || primal.int_constant(byte) != Some(0) => {}
                    Content::Plain | Content::Pointer => self.clear_at_once(fill, run, shadow, length),
                    _ => self.clear(run, shadow, length),
                }
            }
        }
        self.builder.place(fill);
        Ok(())
    }

    /// What is read from a file depends on no input, so its derivative is zero.
    pub(super) fn input(&mut self, call: Value, writes: Writes) -> Outcome {
        let (analysis, site, args) = (self.analysis, self.site(call), &self.primal()[call].args);
        let (first, last) = match writes {
            Writes::Values(first, last) => (first as usize, last as usize),
            Writes::Items { buffer, .. } => (buffer as usize, buffer as usize),
            _ => return Ok(()),
        };
        for &pointer in args.iter().take(last.saturating_add(1)).skip(first) {
            let Some(shadow) = self.destination(call, pointer) else { continue };
            let (runs, length) = if let Writes::Items { size, .. } = writes {
                let count = self.builder.cast(Cast::SignExtend, call, Type::WORD);
                let failure = self.builder.word(u64::MAX);
                let succeeded = self.builder.compare(Predicate::NotEqual, count, failure);
                let bytes = size
                    .map_or(count, |size| self.builder.integer(IntegerOp::Mul, count, args[size as usize]));
                (analysis.runs(site, &[pointer], FAR)?, self.length_if(bytes, Some(succeeded)))
            } else {
                let widest = FloatKind::Quad.size() as i64;
                let Some(&(run, Content::Float(kind))) = analysis.runs(site, &[pointer], widest)?.first()
                else {
                    continue;
                };
                (vec![(run, Content::Float(kind))], self.builder.word(kind.size()))
            };
            let length = self.length_if(length, shadow.condition);
            runs.into_iter()
                .filter(|run| run.1.has_tangent())
                .for_each(|(run, _)| self.clear(run, shadow, length));
        }
        Ok(())
    }
}
