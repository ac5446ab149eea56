//! Turns the claims about some bytes into one layout, or says that they conflict. No claim outranks another.

use super::facts::{Fact, Facts, Scalar, Taint, What};
use super::offsets::gcd;
use super::*;
use crate::diagnose::refusal::Reason;
use std::ops::Range;

/// Longer copies are judged by this many bytes, which must hold a whole period.
const LONGEST_SAMPLE: i64 = 1 << 20;

/// What some bytes hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Float(FloatKind),
    /// Bytes of floats that travel apart, or bytes that are one thing at one time and another at another.
    Mixed,
    Pointer,
    Plain,
    /// Nothing uses them. They may come from the caller's duplicated memory, or certainly do not.
    Untyped {
        input: bool,
    },
}

/// A stretch of a value. Its type is that of its tangent, if it has one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    pub offset: u64,
    pub ty: Type,
    pub content: Content,
}

impl Content {
    pub fn float_kind(self) -> Option<FloatKind> {
        if let Content::Float(kind) = self { Some(kind) } else { None }
    }
}

/// A stretch of one content. Each float is a stretch of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stretch {
    offset: i64,
    size: i64,
    content: Content,
}

/// What each byte from `start` up to `end` holds. An integer may carry anything, so that claim adds nothing to another.
fn settle(facts: impl Iterator<Item = Fact>, Range { start, end }: Range<i64>) -> Vec<Stretch> {
    // Each byte's content, and where its scalar starts.
    let mut bytes = vec![(Content::Untyped { input: false }, 0); (end - start) as usize];
    for fact in facts {
        let content = match fact.what {
            What::Claim(Scalar::Float(kind)) => Content::Float(kind),
            What::Claim(Scalar::FloatByte(_)) => Content::Mixed,
            What::Claim(Scalar::Pointer | Scalar::PointerByte) => Content::Pointer,
            What::Claim(Scalar::Plain(_)) => Content::Plain,
            What::Taint(Taint::Input) => Content::Untyped { input: true },
            _ => continue,
        };
        for offset in fact.at.within(start, end - fact.what.size()) {
            let new = (content, if content.float_kind().is_some() { offset - start } else { 0 });
            for byte in &mut bytes[(offset - start) as usize..][..fact.what.size() as usize] {
                *byte = match (byte.0, content) {
                    (Content::Untyped { .. }, _) => new,
                    (_, Content::Untyped { .. } | Content::Plain) => *byte,
                    (Content::Plain, _) => new,
                    _ if *byte == new => new,
                    _ => (Content::Mixed, 0),
                };
            }
        }
    }
    let mut stretches: Vec<Stretch> = Vec::new();
    let mut offset = 0;
    for run in bytes.chunk_by(|one, next| one == next) {
        let (content, size) = (run[0].0, run.len() as i64);
        let is_cut = content.float_kind().is_some_and(|kind| kind.size() as i64 != size);
        let content = if is_cut { Content::Mixed } else { content };
        match stretches.last_mut() {
            Some(last) if last.content == Content::Mixed && content == Content::Mixed => last.size += size,
            _ => stretches.push(Stretch { offset, size, content }),
        }
        offset += size;
    }
    stretches
}

impl Graph {
    /// The chosen facts of the spans, counted from their start.
    pub(super) fn gather(&self, spans: &[Span], chosen: impl Fn(&Fact) -> bool) -> Facts {
        let mut seen = Facts::default();
        for span in spans {
            let data = &self.objects[span.object];
            let grain = if data.is_packed { 1 } else { span.align.into() };
            for fact in data.facts.iter().filter(&chosen) {
                fact.window(span.at, span.length, grain, &mut |fact| _ = seen.insert(fact));
            }
        }
        seen
    }

    /// The objects that pointers within the spans may lead to.
    pub fn pointees(&self, spans: &[Span]) -> Vec<Object> {
        self.gather(spans, |fact| matches!(fact.what, What::Points(_)))
            .targets()
            .map(|target| target.object)
            .collect()
    }

    /// The parts of a value.
    pub fn parts(&self, program: &Program, site: Site) -> Vec<Part> {
        let (facts, mut parts) = (&self.values[site], Vec::new());
        for (offset, leaf) in program[site].ty.leaves() {
            let size = leaf.size() as i64;
            let has_floats = |fact: Fact| {
                fact.is_float() && fact.at.overlaps(fact.what.size(), Offsets::exact(offset as i64), size)
            };
            let content = match leaf.element() {
                Type::Float(kind) => Content::Float(*kind),
                Type::Pointer(_) if facts.iter().any(has_floats) => Content::Mixed,
                Type::Pointer(_) => Content::Pointer,
                Type::Int(bits) if bits % 8 == 0 => {
                    let stretches = settle(facts.iter(), offset as i64..offset as i64 + size);
                    parts.extend(stretches.into_iter().map(|stretch| stretch.part(offset)));
                    continue;
                }
                _ => continue,
            };
            parts.push(Part { offset, ty: leaf, content });
        }
        parts
    }

    /// What all the bytes of a value are, if its uses leave no doubt.
    pub fn hint(&self, site: Site) -> Hint {
        let mut claims = self.values[site].iter().filter(Fact::is_claim).map(|fact| fact.what);
        match claims.next() {
            None => Hint::None,
            Some(first @ What::Claim(Scalar::Float(kind))) if claims.all(|other| other == first) => {
                Hint::Float(kind)
            }
            Some(_) if self.values[site].iter().all(|fact| !fact.is_claim() || fact.is_float()) => Hint::None,
            Some(_) => Hint::Mirrored,
        }
    }

    /// What a copy or a fill of the spans moves, as runs that repeat for as long as it lasts.
    pub fn runs(&self, spans: &[Span], length: i64) -> Result<Vec<(Run, Content)>, Reason> {
        let runs = runs_of(&self.gather(spans, |_| true), length)?;
        if runs.iter().any(|run| run.1 == Content::Mixed) { Err(Reason::ConflictingTypes) } else { Ok(runs) }
    }

    /// The runs of the spans that are used as floats and never as integers, and those that are never used as floats.
    pub fn hints(&self, spans: &[Span], length: i64, record: Option<&Type>) -> Vec<(Run, Hint)> {
        let mut facts = self.gather(spans, Fact::is_claim);
        for (at, scalar) in record.map(super::facts::declared).unwrap_or_default() {
            facts.insert(Fact { at, what: What::Claim(scalar) });
        }
        let is_integer = |run: &Run| {
            let at = Offsets::multiples(run.period as i64, 0, i64::MAX).shift(run.offset as i64);
            let meets = |fact: Fact| fact.at.overlaps(fact.what.size(), at, run.size as i64);
            facts.iter().filter(|fact| matches!(fact.what, What::Claim(Scalar::Plain(_)))).any(meets)
        };
        let hint = |(run, content): (Run, Content)| match content {
            Content::Float(kind) if !is_integer(&run) => Some((run, Hint::Float(kind))),
            Content::Pointer | Content::Plain => Some((run, Hint::Mirrored)),
            _ => None,
        };
        runs_of(&facts, length).unwrap_or_default().into_iter().filter_map(hint).collect()
    }

    /// Whether some of the bytes may be used as a scalar that is neither this one nor an integer.
    pub fn conflicts_with(&self, spans: &[Span], ty: &Type) -> bool {
        let own = Scalar::of(ty.element()).map(Scalar::byte);
        let is_other = |fact: Fact| match fact.what {
            What::Claim(Scalar::Plain(_)) => false,
            What::Claim(scalar) => Some(scalar.byte()) != own && (scalar.is_float() || !ty.has_floats()),
            _ => false,
        };
        spans.iter().any(|span| {
            let mut others = self.objects[span.object].facts.iter().filter(|&fact| is_other(fact));
            others.any(|fact| fact.at.overlaps(fact.what.size(), span.at, span.length))
        })
    }

    /// Whether a copy from the spans may move floats.
    pub fn may_hold_floats(&self, spans: &[Span]) -> bool {
        let facts = self.gather(spans, |_| true);
        let length = spans.iter().map(|span| span.length).max().unwrap_or(0);
        let is_untyped = |run: &(Run, Content)| run.1 == Content::Untyped { input: true };
        facts.any_floats()
            || (self.has_unseen_floats && facts.has(Taint::Unseen))
            || runs_of(&facts, length).map_or(true, |runs| runs.iter().any(is_untyped))
    }

    /// Whether the program itself uses some of the bytes as floats.
    pub fn are_used_as_floats(&self, spans: &[Span]) -> bool {
        self.gather(spans, Fact::is_float).any_floats()
    }
}

fn runs_of(facts: &Facts, length: i64) -> Result<Vec<(Run, Content)>, Reason> {
    let claims = facts.iter().filter(Fact::is_claim);
    let mut kinds = claims.clone().map(|fact| match fact.what {
        What::Claim(Scalar::Float(kind)) if fact.at.are_multiples_of(kind.stride() as i64) => Some(kind),
        _ => None,
    });
    let only_kind = kinds.next().filter(|&first| kinds.all(|kind| kind == first)).flatten();
    // However irregular their places are, floats of one kind and nothing else make an array.
    let or_array = || {
        let stride = only_kind.ok_or(Reason::ConflictingTypes)?.stride();
        Ok(vec![(
            Run { period: stride, offset: 0, size: stride },
            only_kind.map_or(Content::Mixed, Content::Float),
        )])
    };
    let strides =
        claims.clone().map(|fact| fact.at.period().max((fact.what.size() as u64).next_power_of_two() as i64));
    let unit =
        strides.fold(1, |unit: i64, stride| (unit / gcd(unit, stride)).saturating_mul(stride).min(FAR));
    if unit.min(length) > LONGEST_SAMPLE {
        return or_array();
    }
    // Beyond `varied`, only claims without an end apply, and they repeat.
    let ends = claims.clone().map(|fact| {
        fact.what.size() + if fact.at.last() < FAR / 2 { fact.at.last() } else { fact.at.first() }
    });
    let varied = ends.max().unwrap_or(0);
    let sample = length.min(LONGEST_SAMPLE).min((varied / unit + 2) * unit);
    let stretches = settle(facts.iter(), 0..sample);

    let bytes = byte_by_byte(&stretches);
    if repeats(&bytes, unit, length < FAR) && claims.clone().all(|fact| fact.at.first() < sample) {
        return Ok(merge(&stretches, 0..unit.min(sample), unit.min(sample)));
    }
    // Otherwise there is a header, and then perhaps an array.
    let header = if sample == length { sample } else { (sample / unit - 1).max(0) * unit };
    if sample < length && header < varied {
        return or_array();
    }
    let mut runs = merge(&stretches, 0..header, FAR);
    runs.extend(merge(&stretches, header..sample, unit));
    Ok(runs)
}

/// Each byte's content, and its place within its float.
fn byte_by_byte(stretches: &[Stretch]) -> Vec<(Content, i64)> {
    let bytes = |stretch: &Stretch| {
        let (content, is_float) = (stretch.content, matches!(stretch.content, Content::Float(_)));
        (0..stretch.size).map(move |byte| (content, if is_float { byte } else { 0 }))
    };
    stretches.iter().flat_map(bytes).collect()
}

/// Whether every period is like the first. Unless `strictly`, untyped bytes after it match anything.
fn repeats(bytes: &[(Content, i64)], period: i64, strictly: bool) -> bool {
    let like_first = |(offset, byte): (usize, &(Content, i64))| {
        *byte == bytes[offset % period as usize] || (!strictly && matches!(byte.0, Content::Untyped { .. }))
    };
    bytes.iter().enumerate().all(like_first)
}

/// The stretches within some bytes, as runs that repeat every `period`.
fn merge(stretches: &[Stretch], bytes: Range<i64>, period: i64) -> Vec<(Run, Content)> {
    let mut runs: Vec<(Run, Content)> = Vec::new();
    for stretch in stretches {
        // The padding of an 80-bit float goes with the float.
        let covered = runs.last().map_or(bytes.start, |(last, _)| (last.offset + last.size) as i64);
        let (start, end) = match stretch.content {
            Content::Float(kind) if bytes.contains(&stretch.offset) => {
                (stretch.offset, stretch.offset + kind.stride() as i64)
            }
            Content::Float(_) => continue,
            _ => (stretch.offset.max(covered), (stretch.offset + stretch.size).min(bytes.end)),
        };
        match runs.last_mut() {
            _ if start >= end => {}
            Some((last, content)) if *content == stretch.content => last.size = end as u64 - last.offset,
            _ => runs.push((
                Run { period: period as u64, offset: start as u64, size: (end - start) as u64 },
                stretch.content,
            )),
        }
    }
    if let [(only, _)] = &mut runs[..]
        && only.size >= only.period
    {
        only.period = only.size;
    }
    runs
}

impl Stretch {
    fn part(self, base: u64) -> Part {
        let ty = self.content.float_kind().map_or_else(|| Type::of_bytes(self.size as u64), Type::Float);
        Part { offset: base + self.offset as u64, ty, content: self.content }
    }
}
