//! Turns the type facts about some bytes into one layout: the parts of a value, or the repeating runs of a
//! copy.
//!
//! The facts are laid over the bytes one by one. An integer type gives way to any other, because an integer
//! may carry a float or a pointer. No other type outranks another: a byte that gets two is
//! [`Content::Mixed`], and so is a float that is not whole. A byte that gets none is [`Content::Untyped`].
//! Nothing is guessed for either.

use super::facts::{Fact, Facts, Property, Scalar, declared_types};
use super::offsets::gcd;
use super::{FAR, Graph, Object, Offsets, Span, Taint};
use crate::diagnose::refusal::Reason;
use crate::ir::{FloatKind, Hint, Program, Run, Site, Type};
use std::ops::Range;

/// The layout of a longer copy is read from this many bytes, which must hold a whole period.
const LONGEST_SAMPLE: i64 = 1 << 20;

/// What some bytes hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Float(FloatKind),
    /// Pieces of floats, or bytes that have different types at different times.
    Mixed,
    Pointer,
    /// Integers or padding.
    Plain,
    /// Nothing gives the bytes a type. With `input`, they may come from the caller's duplicated memory, and
    /// so may be floats with derivatives.
    Untyped {
        input: bool,
    },
}

/// Consecutive bytes of a value that have one content. If they are floats, `ty` is also the type of their
/// tangent.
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

/// Consecutive bytes with one content. Each float is a stretch of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stretch {
    offset: i64,
    size: i64,
    content: Content,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Byte {
    content: Content,
    /// Where the byte's float starts, which tells neighbouring floats apart. Zero for any other content.
    float_start: i64,
}

impl Byte {
    /// What the byte holds once one more fact has been laid over it.
    fn overlay(self, new: Byte) -> Byte {
        match (self.content, new.content) {
            (Content::Untyped { .. }, _) => new,
            (_, Content::Untyped { .. } | Content::Plain) => self,
            (Content::Plain, _) => new,
            _ if self == new => self,
            _ => Byte { content: Content::Mixed, float_start: 0 },
        }
    }
}

/// The layout of a range of bytes, with offsets that count from its start.
fn lay_out(facts: &Facts, Range { start, end }: Range<i64>) -> Vec<Stretch> {
    let untyped = Byte { content: Content::Untyped { input: false }, float_start: 0 };
    let mut bytes = vec![untyped; (end - start) as usize];
    for fact in facts.iter() {
        let content = match fact.property {
            Property::Type(Scalar::Float(kind)) => Content::Float(kind),
            Property::Type(Scalar::FloatByte(_)) => Content::Mixed,
            Property::Type(Scalar::Pointer | Scalar::PointerByte) => Content::Pointer,
            Property::Type(Scalar::Plain(_)) => Content::Plain,
            Property::Taint(Taint::Input) => Content::Untyped { input: true },
            _ => continue,
        };
        let size = fact.property.size();
        for offset in fact.at.within(start, end - size) {
            let float_start = if content.float_kind().is_some() { offset - start } else { 0 };
            for byte in &mut bytes[(offset - start) as usize..][..size as usize] {
                *byte = byte.overlay(Byte { content, float_start });
            }
        }
    }
    let mut stretches: Vec<Stretch> = Vec::new();
    let mut offset = 0;
    for equal in bytes.chunk_by(|one, next| one == next) {
        let size = equal.len() as i64;
        let content = match equal[0].content {
            Content::Float(kind) if kind.size() as i64 != size => Content::Mixed,
            content => content,
        };
        match stretches.last_mut() {
            Some(last) if last.content == Content::Mixed && content == Content::Mixed => last.size += size,
            _ => stretches.push(Stretch { offset, size, content }),
        }
        offset += size;
    }
    stretches
}

impl Graph {
    /// The chosen facts about the spans, with offsets that count from the spans' starts.
    pub(super) fn facts_in(&self, spans: &[Span], chosen: impl Fn(&Fact) -> bool) -> Facts {
        let mut found = Facts::default();
        for span in spans {
            let data = &self.objects[span.object];
            let align = if data.is_packed { 1 } else { span.align.into() };
            for fact in data.facts.iter().filter(&chosen) {
                fact.window(span.at, span.length, align, &mut |fact| {
                    found.insert(fact);
                });
            }
        }
        found
    }

    /// The objects that pointers within the spans may lead to.
    pub fn pointees(&self, spans: &[Span]) -> Vec<Object> {
        let pointers = self.facts_in(spans, |fact| fact.target().is_some());
        pointers.targets().map(|target| target.object).collect()
    }

    /// The parts of a value. Only an integer is split by its facts; any other member is one part.
    pub fn parts(&self, program: &Program, site: Site) -> Vec<Part> {
        let facts = &self.values[site];
        let mut parts = Vec::new();
        for (offset, leaf) in program[site].ty.leaves() {
            let size = leaf.size() as i64;
            let has_floats =
                |fact: Fact| fact.is_float() && fact.overlaps(Offsets::exact(offset as i64), size);
            let content = match leaf.element() {
                Type::Float(kind) => Content::Float(*kind),
                Type::Pointer(_) if facts.iter().any(has_floats) => Content::Mixed,
                Type::Pointer(_) => Content::Pointer,
                Type::Int(bits) if bits % 8 == 0 => {
                    let stretches = lay_out(facts, offset as i64..offset as i64 + size);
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
        let facts = &self.values[site];
        match facts.only_floats() {
            Some(kind) => Hint::Float(kind),
            None if facts.types().all(Scalar::is_float) => Hint::None,
            None => Hint::Mirrored,
        }
    }

    /// What a copy or a fill of the spans moves, as runs that repeat for as long as it lasts.
    pub fn runs(&self, spans: &[Span], length: i64) -> Result<Vec<(Run, Content)>, Reason> {
        let runs = runs_of(&self.facts_in(spans, |_| true), length)?;
        if runs.iter().any(|run| run.1 == Content::Mixed) { Err(Reason::ConflictingTypes) } else { Ok(runs) }
    }

    /// The runs of the spans that are used as floats and never as integers, and those that are never used as
    /// floats.
    pub fn hints(&self, spans: &[Span], length: i64, record: Option<&Type>) -> Vec<(Run, Hint)> {
        let mut facts = self.facts_in(spans, Fact::is_type);
        for fact in record.map(declared_types).unwrap_or_default() {
            facts.insert(fact);
        }
        let is_integer = |run: &Run| {
            let at = Offsets::multiples(run.period as i64, 0, i64::MAX).shift(run.offset as i64);
            let meets = |fact: Fact| fact.overlaps(at, run.size as i64);
            facts.iter().filter(|fact| matches!(fact.property, Property::Type(Scalar::Plain(_)))).any(meets)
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
        let is_other = |fact: Fact| match fact.property {
            Property::Type(Scalar::Plain(_)) => false,
            Property::Type(scalar) => Some(scalar.byte()) != own && (scalar.is_float() || !ty.has_floats()),
            _ => false,
        };
        spans.iter().any(|span| {
            let mut others = self.objects[span.object].facts.iter().filter(|&fact| is_other(fact));
            others.any(|fact| fact.overlaps(span.at, span.length))
        })
    }

    /// Whether a copy from the spans may move floats.
    pub fn may_hold_floats(&self, spans: &[Span]) -> bool {
        let facts = self.facts_in(spans, |_| true);
        let length = spans.iter().map(|span| span.length).max().unwrap_or(0);
        let is_untyped = |run: &(Run, Content)| run.1 == Content::Untyped { input: true };
        facts.any_floats()
            || (self.has_unseen_floats && facts.has(Taint::Unseen))
            || runs_of(&facts, length).map_or(true, |runs| runs.iter().any(is_untyped))
    }

    /// Whether the program itself uses some of the bytes as floats.
    pub fn are_used_as_floats(&self, spans: &[Span]) -> bool {
        self.facts_in(spans, Fact::is_float).any_floats()
    }
}

/// The layout of `length` bytes, as runs that repeat. It is read from a sample that is long enough to show
/// the pattern.
fn runs_of(facts: &Facts, length: i64) -> Result<Vec<(Run, Content)>, Reason> {
    let types = facts.iter().filter(Fact::is_type);
    let period_of =
        |fact: Fact| fact.at.period().max((fact.property.size() as u64).next_power_of_two() as i64);
    let least_common_multiple = |a: i64, b: i64| (a / gcd(a, b)).saturating_mul(b).min(FAR);
    let period = types.clone().map(period_of).fold(1, least_common_multiple);
    if period.min(length) > LONGEST_SAMPLE {
        return as_array_of_floats(facts);
    }
    // From here on only facts without an upper bound apply, and those repeat.
    let end_of = |fact: Fact| {
        fact.property.size() + if fact.at.last() < FAR / 2 { fact.at.last() } else { fact.at.first() }
    };
    let periodic_from = types.clone().map(end_of).max().unwrap_or(0);
    let sample = length.min(LONGEST_SAMPLE).min((periodic_from / period + 2) * period);
    let stretches = lay_out(facts, 0..sample);

    let has_sampled_all = types.clone().all(|fact| fact.at.first() < sample);
    if has_sampled_all && repeats(&byte_by_byte(&stretches), period, length < FAR) {
        return Ok(merge(&stretches, 0..period.min(sample), period.min(sample)));
    }
    // Otherwise there is a header, and then perhaps an array.
    let header = if sample == length { sample } else { (sample / period - 1).max(0) * period };
    if sample < length && header < periodic_from {
        return as_array_of_floats(facts);
    }
    let mut runs = merge(&stretches, 0..header, FAR);
    runs.extend(merge(&stretches, header..sample, period));
    Ok(runs)
}

/// However irregular their offsets are, aligned floats of one kind and nothing else make an array.
fn as_array_of_floats(facts: &Facts) -> Result<Vec<(Run, Content)>, Reason> {
    let kind = facts.only_floats().ok_or(Reason::ConflictingTypes)?;
    let stride = kind.stride();
    if !facts.iter().filter(Fact::is_type).all(|fact| fact.at.are_multiples_of(stride as i64)) {
        return Err(Reason::ConflictingTypes);
    }
    Ok(vec![(Run { period: stride, offset: 0, size: stride }, Content::Float(kind))])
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
        if start >= end {
            continue;
        }
        match runs.last_mut() {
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
