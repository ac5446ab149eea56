//! Sets of byte offsets, regular enough for an array within each record of an array.
//!
//! Every operation may answer with more offsets than the exact set, and never with fewer.

use smallvec::SmallVec;

/// Farther than any offset: stands for "without bound".
pub const FAR: i64 = 1 << 46;

/// The offsets 0, `stride`, ... up to `span`. All zero if unused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Steps {
    stride: i64,
    span: i64,
}

/// `start`, plus an inner step, plus an outer step. A single dimension is the outer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Offsets {
    start: i64,
    inner: Steps,
    outer: Steps,
}

pub fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Offsets {
    pub const ZERO: Offsets = Offsets::exact(0);
    pub const ANY: Offsets =
        Offsets { start: -FAR, outer: Steps { stride: 1, span: 2 * FAR }, ..Offsets::ZERO };

    pub const fn exact(start: i64) -> Offsets {
        let none = Steps { stride: 0, span: 0 };
        Offsets { start, inner: none, outer: none }
    }

    /// `stride` times each number from `least` to `most`.
    pub fn multiples(stride: i64, least: i64, most: i64) -> Offsets {
        if stride == 0 {
            return Offsets::ZERO;
        }
        let step = stride.saturating_abs().min(FAR);
        let bound = |count: i64| count.clamp(-FAR / step, FAR / step) * step * stride.signum();
        let (a, b) = (bound(least), bound(most));
        Offsets::new(a.min(b), [Steps { stride: step, span: (a - b).abs() }])
    }

    /// `count` offsets, `stride` apart.
    pub fn run(start: i64, stride: i64, count: i64) -> Offsets {
        Offsets::multiples(stride, 0, count - 1).shift(start)
    }

    fn new(start: i64, steps: impl IntoIterator<Item = Steps>) -> Offsets {
        let mut steps: SmallVec<[Steps; 5]> = steps.into_iter().filter(|steps| steps.span > 0).collect();
        steps.sort_unstable();
        let blends =
            |low: Steps, high: Steps| low.span >= high.stride || low.span + low.stride == high.stride;
        while let Some(at) =
            steps.windows(2).position(|pair| blends(pair[0], pair[1])).or((steps.len() > 2).then_some(0))
        {
            let high = steps.remove(at + 1);
            steps[at] =
                Steps { stride: gcd(steps[at].stride, high.stride), span: steps[at].span + high.span };
            steps.sort_unstable();
        }
        let (outer, inner) = (steps.pop().unwrap_or_default(), steps.pop().unwrap_or_default());
        Offsets { start, inner, outer }.clip(-FAR, FAR).unwrap_or(Offsets::ANY)
    }

    pub fn first(self) -> i64 {
        self.start
    }

    pub fn last(self) -> i64 {
        self.start + self.inner.span + self.outer.span
    }

    pub fn is_exact(self) -> bool {
        self.outer.span == 0
    }

    /// The largest step, or zero.
    pub fn period(self) -> i64 {
        self.outer.stride
    }

    /// The smallest step, or zero.
    pub fn grain(self) -> i64 {
        if self.inner.span > 0 { self.inner.stride } else { self.outer.stride }
    }

    pub fn shift(self, by: i64) -> Offsets {
        self.plus(Offsets::exact(by.clamp(-FAR, FAR)))
    }

    /// Every sum of one offset from each.
    pub fn plus(self, other: Offsets) -> Offsets {
        Offsets::new(self.start + other.start, [self.inner, self.outer, other.inner, other.outer])
    }

    /// Every difference of one offset from each.
    pub fn minus(self, other: Offsets) -> Offsets {
        self.plus(Offsets { start: -other.last(), ..other })
    }

    /// Those from `least` to `most`.
    pub fn clip(self, least: i64, most: i64) -> Option<Offsets> {
        if self.is_exact() {
            return (least..=most).contains(&self.start).then_some(self);
        }
        let Steps { stride, span } = self.outer;
        let skipped = -(self.start + self.inner.span - least).div_euclid(stride).min(0);
        let last = (most - self.start).div_euclid(stride).min(span / stride);
        let start = self.start + skipped * stride;
        match last - skipped {
            ..0 => None,
            0 => Offsets { outer: self.inner, ..Offsets::exact(start) }.clip(least, most),
            count => Some(Offsets { start, outer: Steps { stride, span: count * stride }, ..self }),
        }
    }

    /// Each offset from `least` to `most`, in rising order.
    pub fn within(self, least: i64, most: i64) -> impl Iterator<Item = i64> {
        let each = |steps: Steps| (0..=steps.span).step_by(steps.stride.max(1) as usize);
        let all = move |set: Offsets| {
            each(set.outer).flat_map(move |a| each(set.inner).map(move |b| set.start + a + b))
        };
        self.clip(least, most).into_iter().flat_map(all).filter(move |offset| (least..=most).contains(offset))
    }

    /// Whether `size` bytes from one of these may meet `other_size` bytes from one of the others.
    pub fn overlaps(self, size: i64, other: Offsets, other_size: i64) -> bool {
        self.start < other.last() + other_size
            && other.start < self.last() + size
            && self.minus(other).clip(1 - size, other_size - 1).is_some()
    }

    /// Whether each of the other's offsets is certainly one of these.
    pub fn covers(self, other: Offsets) -> bool {
        if other.start < self.start || other.last() > self.last() {
            return false;
        }
        if self.is_exact() {
            return true;
        }
        let phase = (other.start - self.start) % self.outer.stride;
        let loose =
            [other.inner, other.outer].into_iter().filter(|steps| steps.stride % self.outer.stride != 0);
        let (grain, reach) = loose
            .fold((phase, phase), |(grain, reach), steps| (gcd(grain, steps.stride), reach + steps.span));
        reach == 0 || (reach <= self.inner.span && grain % self.inner.stride == 0)
    }

    /// Covers both. A bound that moves again is dropped, so a chain of joins is short.
    pub fn join(self, other: Offsets) -> Offsets {
        if self.covers(other) {
            return self;
        }
        let distance = (other.start - self.start).abs();
        if self.is_exact() && other.is_exact() {
            return Offsets::run(self.start.min(other.start), distance, 2);
        }
        let least = if other.start < self.start { -FAR } else { 0 };
        let most = if other.last() > self.last() { FAR } else { 0 };
        let repeated = self.plus(Offsets::multiples(distance, least, most));
        if repeated.covers(other) && repeated.covers(self) {
            return repeated;
        }
        let steps = [self.inner, self.outer, other.inner, other.outer];
        let stride = steps.iter().fold(distance, |stride, steps| gcd(stride, steps.stride));
        let all = Offsets::multiples(stride, least, most.max((self.last() - self.start) / stride))
            .shift(self.start);
        if all.covers(other) && all.covers(self) { all } else { Offsets::everywhere(self.start, stride) }
    }

    /// The offsets that differ from `start` by any multiple of `stride`.
    fn everywhere(start: i64, stride: i64) -> Offsets {
        let first = start.rem_euclid(stride) - (FAR / stride + 2) * stride;
        Offsets::new(first, [Steps { stride, span: (2 * (FAR / stride) + 4) * stride }])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    fn samples() -> Vec<Offsets> {
        let mut sets = Vec::new();
        for start in [-8, 0, 4, 24] {
            for (stride, count) in [(0, 1), (1, 3), (4, 2), (8, 3)] {
                for (period, records) in [(0, 1), (12, 2), (32, 3)] {
                    sets.push(Offsets::run(start, stride, count).plus(Offsets::run(0, period, records)));
                }
            }
        }
        sets
    }

    fn members(set: Offsets) -> BTreeSet<i64> {
        set.within(-300, 300).collect()
    }

    #[test]
    fn operations_never_lose_an_offset() {
        for a in samples() {
            for b in samples() {
                let (left, right) = (members(a), members(b));
                let pairs = || left.iter().flat_map(|&x| right.iter().map(move |&y| (x, y)));
                let (sums, differences) = (members(a.plus(b)), members(a.minus(b)));
                assert!(pairs().all(|(x, y)| sums.contains(&(x + y)) && differences.contains(&(x - y))));
                assert!(members(a.join(b)).is_superset(&(&left | &right)), "{a:?} {b:?}");
                assert!(!a.covers(b) || left.is_superset(&right), "{a:?} {b:?}");
                assert!(a.overlaps(4, b, 8) || pairs().all(|(x, y)| x + 4 <= y || y + 8 <= x));
            }
        }
    }

    #[test]
    fn an_inner_array_stays_apart_from_the_next_field() {
        let records = Offsets::multiples(32, 0, i64::MAX);
        let positions = records.plus(Offsets::run(0, 8, 3));
        assert!(!positions.overlaps(8, records.shift(24), 4));
        assert!(positions.overlaps(8, records.shift(20), 4));
    }

    #[test]
    fn a_moving_pointer_settles_quickly() {
        for step in [-24, 8] {
            let mut seen = Offsets::exact(16);
            for _ in 0..3 {
                seen = seen.join(seen.shift(step));
            }
            assert!(seen.covers(seen.shift(step)));
            assert_eq!(seen.period(), i64::abs(step));
        }
    }
}
