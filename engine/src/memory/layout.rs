//! Settles the claims about some bytes into one layout, or says why there is none.

use super::facts::{Evidence, Fact, Facts, Scalar, Taint, What, declared};
use super::offsets::gcd;
use super::*;
use crate::refusal::Reason;
use std::ops::Range;

/// Longer copies are judged by this many bytes, which must hold a whole period.
const LONGEST_SAMPLE: i64 = 1 << 20;

/// What some bytes hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Float(FloatKind),
    /// Bytes of floats that travel apart.
    Loose(FloatKind),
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

impl Part {
    pub fn overlaps(&self, other: &Part) -> bool {
        self.offset < other.offset + other.ty.size() && other.offset < self.offset + self.ty.size()
    }
}

impl Content {
    pub fn has_tangent(self) -> bool {
        matches!(self, Content::Float(_) | Content::Loose(_))
    }
}

/// A stretch of one content. Each float is a stretch of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stretch {
    offset: i64,
    size: i64,
    content: Content,
}

/// What may settle a dispute between two uses of the same bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// Nothing: the program may well use them for both.
    Uses,
    /// The layout of a record. That is for the caller's memory, where a dispute must else be refused.
    Layouts,
}

#[derive(Clone, Copy)]
struct Claim {
    offset: i64,
    scalar: Scalar,
    strength: u8,
    /// It may win a dispute, but never gives way.
    is_firm: bool,
}

/// Decides each byte from `start` up to `end` by the strongest claim on it.
/// In a value, a float whose bytes also travel apart is loose as a whole.
fn settle(
    facts: impl Iterator<Item = Fact>,
    Range { start, end }: Range<i64>,
    trust: Trust,
    is_value: bool,
) -> Result<Vec<Stretch>, Reason> {
    let mut found: Vec<(i64, Scalar, Evidence)> = Vec::new();
    let mut input = vec![false; (end - start) as usize];
    for fact in facts {
        let offsets = fact.at.within(start, end - fact.what.size()).into_iter();
        match fact.what {
            What::Claim(scalar, why) => found.extend(offsets.map(|offset| (offset - start, scalar, why))),
            What::Taint(Taint::Input) => offsets.for_each(|offset| input[(offset - start) as usize] = true),
            _ => {}
        }
    }
    found.sort_unstable();
    let weigh = |group: &[(i64, Scalar, Evidence)]| {
        let has = |why| group.iter().any(|claim| claim.2 == why);
        let strength = match group[0].1 {
            Scalar::Plain(_) => 0,
            _ if has(Evidence::Use) && has(Evidence::Field) && trust == Trust::Layouts => 3,
            _ if has(Evidence::Use) || has(Evidence::Field) => 2,
            _ => 1,
        };
        Claim { offset: group[0].0, scalar: group[0].1, strength, is_firm: has(Evidence::Firm) }
    };
    let mut claims: Vec<Claim> = found.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).map(weigh).collect();
    let is_byte = |claim: &Claim| claim.scalar == claim.scalar.byte();
    claims.sort_by_key(|claim| (claim.strength == 0, is_byte(claim), std::cmp::Reverse(claim.strength)));

    let mut owners: Vec<Option<Claim>> = vec![None; input.len()];
    let mut loose = vec![false; input.len()];
    for claim in claims {
        let covered = &mut owners[claim.offset as usize..][..claim.scalar.size() as usize];
        let Some(owner) = covered.iter().flatten().next().copied().filter(|_| claim.strength > 0) else {
            covered.iter_mut().for_each(|byte| *byte = byte.or(Some(claim)));
            continue;
        };
        if is_byte(&claim) && owner.scalar.byte() == claim.scalar {
            loose[owner.offset as usize] = is_value;
        } else if owner.strength <= claim.strength || claim.is_firm {
            return Err(Reason::ConflictingTypes);
        }
    }

    let mut stretches: Vec<Stretch> = Vec::new();
    for (offset, owner) in (0..).zip(owners) {
        let content = match owner.map(|claim| (claim.scalar, loose[claim.offset as usize])) {
            Some((Scalar::Float(kind), false)) => Content::Float(kind),
            Some((Scalar::Float(kind) | Scalar::FloatByte(kind), _)) => Content::Loose(kind),
            Some((Scalar::Pointer | Scalar::PointerByte, _)) => Content::Pointer,
            Some((Scalar::Plain(_), _)) => Content::Plain,
            None => Content::Untyped { input: input[offset as usize] },
        };
        let begins =
            owner.is_some_and(|claim| claim.offset == offset && matches!(claim.scalar, Scalar::Float(_)));
        match stretches.last_mut() {
            Some(last) if last.content == content && !begins => last.size += 1,
            _ => stretches.push(Stretch { offset, size: 1, content }),
        }
    }
    Ok(stretches)
}

/// The floats that some bytes may be, and then the pointers. Floats of two kinds are just loose bytes.
fn settle_apart(facts: &Facts, bytes: Range<i64>) -> Vec<Stretch> {
    let size = bytes.end - bytes.start;
    let only = |wanted: fn(Scalar) -> bool, content: Content| {
        let claims =
            facts.iter().filter(move |fact| matches!(fact.what, What::Claim(scalar, _) if wanted(scalar)));
        let settled = settle(claims, bytes.clone(), Trust::Uses, true).unwrap_or(vec![Stretch {
            offset: 0,
            size,
            content,
        }]);
        settled.into_iter().filter(|stretch| !matches!(stretch.content, Content::Untyped { .. }))
    };
    only(Scalar::is_float, Content::Loose(FloatKind::Double))
        .chain(only(Scalar::is_pointer, Content::Pointer))
        .collect()
}

impl Graph {
    /// The chosen facts of the spans, counted from their start.
    pub(super) fn gather(&self, spans: &[Span], chosen: impl Fn(&Fact) -> bool) -> Facts {
        let mut seen = Facts::default();
        for span in spans {
            // That a float has a known place does not show that a lost pointer leads there.
            let is_guess = |fact: &Fact| fact.is_firm() && span.is_lost() && !fact.is_blurred();
            for fact in self.objects[span.object].facts.iter().filter(|fact| chosen(fact) && !is_guess(fact))
            {
                fact.window(span.at, span.length, &mut |fact| _ = seen.insert(fact));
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

    /// The parts of a value. Where it is a float at one time and a pointer at another, two overlap.
    pub fn parts(&self, program: &Program, site: Site, trust: Trust) -> Vec<Part> {
        let (facts, mut parts) = (&self.values[site], Vec::new());
        for (offset, leaf) in program[site].ty.leaves() {
            let bytes = offset as i64..(offset + leaf.size()) as i64;
            let (stretches, content) = match leaf.element() {
                Type::Float(kind) => (Vec::new(), Some(Content::Float(*kind))),
                Type::Pointer(_) if facts.any_floats() => {
                    let floats = settle_apart(facts, bytes)
                        .into_iter()
                        .filter(|stretch| stretch.content.has_tangent());
                    (floats.collect(), Some(Content::Pointer))
                }
                Type::Pointer(_) => (Vec::new(), Some(Content::Pointer)),
                Type::Int(bits) if bits % 8 == 0 => (
                    settle(facts.iter(), bytes.clone(), trust, true)
                        .unwrap_or_else(|_| settle_apart(facts, bytes)),
                    None,
                ),
                _ => continue,
            };
            parts.extend(stretches.into_iter().flat_map(|stretch| stretch.parts(offset)));
            parts.extend(content.map(|content| Part { offset, ty: leaf, content }));
        }
        parts
    }

    /// What a copy or a fill of the spans moves, as runs that repeat for as long as it lasts.
    pub fn runs(&self, spans: &[Span], length: i64, trust: Trust) -> Result<Vec<(Run, Content)>, Reason> {
        let facts = self.gather(spans, |_| true);
        let claims = facts.iter().filter(|fact| matches!(fact.what, What::Claim(..)));
        let strides = claims
            .clone()
            .map(|fact| fact.at.period().max((fact.what.size() as u64).next_power_of_two() as i64));
        let unit =
            strides.fold(1, |unit: i64, stride| (unit / gcd(unit, stride)).saturating_mul(stride).min(FAR));
        if unit.min(length) > LONGEST_SAMPLE {
            return Err(Reason::UnknownType);
        }
        // Beyond `varied`, only claims without an end apply, and they repeat.
        let ends = claims.clone().map(|fact| {
            fact.what.size() + if fact.at.last() < FAR / 2 { fact.at.last() } else { fact.at.first() }
        });
        let varied = ends.max().unwrap_or(0);
        let sample = length.min(LONGEST_SAMPLE).min((varied / unit + 2) * unit);
        let stretches =
            settle(facts.iter(), 0..sample, if length < FAR { trust } else { Trust::Uses }, false)?;
        let bytes = byte_by_byte(&stretches);
        if repeats(&bytes, unit, length < FAR) && claims.clone().all(|fact| fact.at.first() < sample) {
            return Ok(merge(&stretches, 0..unit.min(sample), unit.min(sample)));
        }
        // Otherwise there is a header, and then perhaps an array.
        let header = if sample == length { sample } else { (sample / unit - 1).max(0) * unit };
        if sample < length && header < varied {
            return Err(Reason::UnknownType);
        }
        let mut runs = merge(&stretches, 0..header, FAR);
        runs.extend(merge(&stretches, header..sample, unit));
        Ok(runs)
    }

    /// What a copy of this record moves, if it has no unions and no arrays of bytes, and hides no other floats.
    pub fn runs_of_record(&self, spans: &[Span], record: &Type) -> Option<Vec<(Run, Content)>> {
        let Type::Struct(layout) = record else { return None };
        let firm = self.gather(spans, Fact::is_firm);
        let claims = declared(record)
            .into_iter()
            .map(|(at, scalar)| Fact { at, what: What::Claim(scalar, Evidence::Field) });
        let size = layout.size as i64;
        let stretches = settle(claims.chain(firm.iter()), 0..size, Trust::Uses, false).ok()?;
        let is_known = stretches.iter().all(|stretch| !matches!(stretch.content, Content::Untyped { .. }));
        is_known.then(|| merge(&stretches, 0..size, size))
    }

    /// The kind of the whole, aligned floats in memory to which loaded loose bytes belong, if any.
    pub fn floats_around(&self, spans: &[Span], kind: FloatKind) -> Option<FloatKind> {
        let is_whole = |fact: Fact| matches!(fact.what, What::Claim(Scalar::Float(_), _));
        let has_whole = |span: &Span| {
            self.objects[span.object].duplicated_by.is_some() || self.facts_within(span).any(is_whole)
        };
        self.only_float_kind(spans).filter(|&only| only == kind && spans.iter().any(has_whole))
    }

    /// The kind of the floats in the spans, if they have but one and are aligned.
    pub fn only_float_kind(&self, spans: &[Span]) -> Option<FloatKind> {
        let mut kinds = self.float_kinds(spans);
        let is_aligned = spans.iter().all(|span| !self.objects[span.object].is_packed);
        kinds.next().filter(|&first| is_aligned && kinds.all(|kind| kind == first))
    }

    /// The kinds of the floats in the spans, with repeats.
    pub fn float_kinds(&self, spans: &[Span]) -> impl Iterator<Item = FloatKind> {
        spans.iter().flat_map(|span| self.facts_within(span)).filter_map(|fact| match fact.what {
            What::Claim(Scalar::Float(kind) | Scalar::FloatByte(kind), _) => Some(kind),
            _ => None,
        })
    }

    pub(super) fn facts_within(&self, span: &Span) -> impl Iterator<Item = Fact> {
        self.objects[span.object]
            .facts
            .iter()
            .filter(|fact| fact.at.overlaps(fact.what.size(), span.at, span.length))
    }

    /// Whether some of the bytes are both a pointer and a float. With `certainly`, only uses count, and
    /// arrays of unknown length do not.
    pub fn is_mixed(&self, span: &Span, certainly: bool) -> bool {
        let holds = |wanted: fn(Scalar) -> bool| {
            self.facts_within(span).any(|fact| {
                let is_doubtful = |why| why != Evidence::Use || fact.at.grain() == fact.what.size();
                matches!(fact.what, What::Claim(scalar, why) if wanted(scalar) && !(certainly && is_doubtful(why)))
            })
        };
        holds(Scalar::is_pointer) && holds(Scalar::is_float)
    }

    /// Whether a copy from the spans may move floats.
    pub fn may_hold_floats(&self, spans: &[Span]) -> bool {
        self.gather(spans, |_| true).any_floats()
            || self
                .runs(spans, spans.iter().map(|span| span.length).max().unwrap_or(0), Trust::Uses)
                .map_or(true, |runs| runs.iter().any(|run| run.1 == Content::Untyped { input: true }))
    }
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
                Run {
                    period: period as u64,
                    offset: start as u64,
                    size: (end - start) as u64,
                    is_borrowed: false,
                },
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
    /// Loose bytes travel in integers of at most a word.
    fn parts(self, base: u64) -> impl Iterator<Item = Part> {
        let longest = if let Content::Loose(_) = self.content { 8 } else { self.size };
        (0..self.size).step_by(longest as usize).map(move |skipped| {
            let ty = match self.content {
                Content::Float(kind) => Type::Float(kind),
                _ => Type::of_bytes((self.size - skipped).min(longest) as u64),
            };
            Part { offset: base + (self.offset + skipped) as u64, ty, content: self.content }
        })
    }
}
