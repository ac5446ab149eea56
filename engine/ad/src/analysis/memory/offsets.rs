//! Sets of byte offsets, as nested strided intervals.
//!
//! A set is a start and up to three dimensions, each with a stride and a span. In an array of
//! `struct { double x[3]; int id; }`, the floats are at `0 + {0, 32, ...} + {0, 8, 16}`, which stays apart
//! from the integers at `24 + {0, 32, ...}`.
//!
//! Invariant: an operation may answer with more offsets than the exact set, and never with fewer. Where the
//! exact set has no such form, two dimensions are merged into one whose stride is the greatest common divisor
//! of theirs.

use smallvec::SmallVec;

/// Farther than any offset: stands for "without bound".
pub const FAR: i64 = 1 << 46;

/// How many dimensions a set may have before the innermost two are merged.
const DEPTH: usize = 3;
/// How many elements of an array [`Offsets::differences`] compares one by one.
const MOST_ELEMENTS: i64 = 4;

/// One dimension: the offsets 0, `stride`, ... up to `span`. Both are zero if the dimension is not used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Dimension {
    stride: i64,
    span: i64,
}

/// The sums of `start` and one offset from each dimension. The outermost dimension comes first, and all the
/// later ones fit within its stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Offsets {
    start: i64,
    dimensions: [Dimension; DEPTH],
}

pub fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// The first of two neighbouring dimensions that must become one: because they interleave, because the outer
/// just continues the inner, or because there are too many. The dimensions are sorted by stride, the
/// innermost first.
fn pair_to_merge(dimensions: &[Dimension]) -> Option<usize> {
    let mut inner_span = 0;
    for (index, pair) in dimensions.windows(2).enumerate() {
        inner_span += pair[0].span;
        if inner_span >= pair[1].stride || pair[0].span + pair[0].stride == pair[1].stride {
            return Some(index);
        }
    }
    (dimensions.len() > DEPTH).then_some(0)
}

impl Offsets {
    pub const ZERO: Offsets = Offsets::exact(0);
    pub const ANY: Offsets = {
        let mut any = Offsets::exact(-FAR);
        any.dimensions[0] = Dimension { stride: 1, span: 2 * FAR };
        any
    };

    pub const fn exact(start: i64) -> Offsets {
        Offsets { start, dimensions: [Dimension { stride: 0, span: 0 }; DEPTH] }
    }

    /// `stride` times each number from `least` to `most`.
    pub fn multiples(stride: i64, least: i64, most: i64) -> Offsets {
        if stride == 0 {
            return Offsets::ZERO;
        }
        let step = stride.saturating_abs().min(FAR);
        let bound = |count: i64| count.clamp(-FAR / step, FAR / step) * step * stride.signum();
        let (a, b) = (bound(least), bound(most));
        Offsets::new(a.min(b), [Dimension { stride: step, span: (a - b).abs() }])
    }

    /// `count` offsets, `stride` apart.
    pub fn run(start: i64, stride: i64, count: i64) -> Offsets {
        Offsets::multiples(stride, 0, count - 1).shift(start)
    }

    /// The sums of `start` and any dimensions, in normal form.
    fn new(start: i64, dimensions: impl IntoIterator<Item = Dimension>) -> Offsets {
        let mut dimensions: SmallVec<[Dimension; 2 * DEPTH]> =
            dimensions.into_iter().filter(|dimension| dimension.span > 0).collect();
        dimensions.sort_unstable();
        while let Some(index) = pair_to_merge(&dimensions) {
            let (inner, outer) = (dimensions[index], dimensions.remove(index + 1));
            dimensions[index] =
                Dimension { stride: gcd(inner.stride, outer.stride), span: inner.span + outer.span };
            dimensions.sort_unstable();
        }
        let dimensions = std::array::from_fn(|_| dimensions.pop().unwrap_or_default());
        Offsets { start, dimensions }.clip(-FAR, FAR).unwrap_or(Offsets::ANY)
    }

    /// The offsets within the first element of the outermost dimension.
    fn inner(mut self) -> Offsets {
        self.dimensions[0] = Dimension::default();
        self.dimensions.rotate_left(1);
        self
    }

    fn starting_at(self, start: i64) -> Offsets {
        Offsets { start, ..self }
    }

    pub fn first(self) -> i64 {
        self.start
    }

    pub fn last(self) -> i64 {
        self.start + self.dimensions.iter().map(|dimension| dimension.span).sum::<i64>()
    }

    /// Whether the set has a single offset.
    pub fn is_exact(self) -> bool {
        self.period() == 0
    }

    /// The largest stride, or zero for a single offset.
    pub fn period(self) -> i64 {
        self.dimensions[0].stride
    }

    /// The smallest stride, or zero for a single offset.
    fn smallest_stride(self) -> i64 {
        self.dimensions.iter().rfind(|dimension| dimension.span > 0).map_or(0, |dimension| dimension.stride)
    }

    /// Whether things of this size overlap each other if one starts at each offset.
    pub fn are_closer_than(self, size: u64) -> bool {
        !self.is_exact() && self.smallest_stride() < size as i64
    }

    pub fn are_multiples_of(self, size: i64) -> bool {
        self.start % size == 0 && self.dimensions.iter().all(|dimension| dimension.stride % size == 0)
    }

    pub fn shift(self, by: i64) -> Offsets {
        self.plus(Offsets::exact(by.clamp(-FAR, FAR)))
    }

    /// Every sum of one offset from each.
    pub fn plus(self, other: Offsets) -> Offsets {
        if other == Offsets::ZERO {
            return self;
        }
        Offsets::new(self.start + other.start, self.dimensions.into_iter().chain(other.dimensions))
    }

    /// Reports the differences between an offset of this set and one of the other, from `least` to `most`.
    ///
    /// Taking all differences at once would merge the fields of an array of records. So if only a few
    /// distances between elements can give a difference in the range, those are compared one by one.
    pub fn differences(self, other: Offsets, least: i64, most: i64, found: &mut impl FnMut(Offsets)) {
        if self.last() - other.start < least || self.start - other.last() > most {
            return;
        }
        let stride = self.period().max(other.period());
        if !self.is_exact() && !other.is_exact() {
            // One element of a set, and the index of its last. A set with a shorter period is a single
            // element.
            let peel = |set: Offsets| {
                if set.period() == stride { (set.inner(), set.dimensions[0].span / stride) } else { (set, 0) }
            };
            let ((left, last_left), (right, last_right)) = (peel(self), peel(other));
            let first = (-(left.last() - right.start - least).div_euclid(stride)).max(-last_right);
            let last = (most + right.last() - left.start).div_euclid(stride).min(last_left);
            if last - first < MOST_ELEMENTS {
                for distance in first..=last {
                    left.starting_at(left.start + distance * stride).differences(right, least, most, found);
                }
                return;
            }
        }
        // Each set is symmetric, so its negation has the same dimensions.
        let negated = other.starting_at(-other.last());
        if let Some(differences) = self.plus(negated).clip(least, most) {
            found(differences);
        }
    }

    /// Drops the elements of the outermost dimension that lie wholly outside `least..=most`. `None` if
    /// nothing is left.
    pub fn clip(mut self, least: i64, most: i64) -> Option<Offsets> {
        if self.start >= least && self.last() <= most {
            return Some(self);
        }
        let Dimension { stride, span } = self.dimensions[0];
        if span == 0 {
            return None;
        }
        let skipped = -(self.inner().last() - least).div_euclid(stride).min(0);
        let last = (most - self.start).div_euclid(stride).min(span / stride);
        self.start += skipped * stride;
        self.dimensions[0].span = (last - skipped) * stride;
        match last - skipped {
            ..0 => None,
            0 => self.inner().clip(least, most),
            _ => Some(self),
        }
    }

    /// Each offset from `least` to `most`, in rising order.
    pub fn within(self, least: i64, most: i64) -> Vec<i64> {
        match self.clip(least, most) {
            None => Vec::new(),
            Some(only) if only.is_exact() => vec![only.start],
            Some(set) => {
                let elements = (0..=set.dimensions[0].span).step_by(set.period() as usize);
                elements
                    .flat_map(|element| set.inner().starting_at(set.start + element).within(least, most))
                    .collect()
            }
        }
    }

    /// Whether `size` bytes from one of these may meet `other_size` bytes from one of the others.
    pub fn overlaps(self, size: i64, other: Offsets, other_size: i64) -> bool {
        let mut meet = false;
        self.differences(other, 1 - size, other_size - 1, &mut |_| meet = true);
        meet
    }

    /// Whether each of the other's offsets is certainly one of these.
    pub fn covers(self, other: Offsets) -> bool {
        // Sets without a bound end at slightly different places.
        let (has_start, has_end) = (self.start > -FAR / 2, self.last() < FAR / 2);
        if (other.start < self.start && (has_start || self.is_exact()))
            || (other.last() > self.last() && (has_end || self.is_exact()))
        {
            return false;
        }
        if self.is_exact() {
            return true;
        }
        // Modulo the period, the other's offsets must lie within one element.
        let phase = (other.start - self.start).rem_euclid(self.period());
        let remaining =
            other.dimensions.into_iter().filter(|dimension| dimension.stride % self.period() != 0);
        self.inner().starting_at(0).covers(Offsets::new(phase, remaining))
    }

    /// A set that covers both. This is a widening: unless both are single offsets, each bound of `self` that
    /// `other` exceeds is dropped, so a chain of joins is short.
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
        let stride = self
            .dimensions
            .iter()
            .chain(&other.dimensions)
            .fold(distance, |stride, dimension| gcd(stride, dimension.stride));
        let repeated =
            [distance, other.period()].map(|step| self.plus(Offsets::multiples(step, least, most)));
        let flattened = Offsets::multiples(stride, least, most.max((self.last() - self.start) / stride))
            .shift(self.start);
        let mut candidates = repeated.into_iter().chain([flattened]);
        candidates
            .find(|all| all.covers(self) && all.covers(other))
            .unwrap_or_else(|| Offsets::everywhere(self.start, stride))
    }

    /// The offsets that differ from `start` by any multiple of `stride`.
    fn everywhere(start: i64, stride: i64) -> Offsets {
        let first = start.rem_euclid(stride) - (FAR / stride + 2) * stride;
        Offsets::new(first, [Dimension { stride, span: (2 * (FAR / stride) + 4) * stride }])
    }
}

#[cfg(test)]
mod tests {
    use super::Offsets;
    use std::collections::BTreeSet;

    fn samples() -> Vec<Offsets> {
        let mut sets = Vec::new();
        for start in [-8, 0, 4, 24] {
            for (stride, count) in [(0, 1), (1, 3), (4, 2), (8, 3)] {
                for (period, records) in [(0, 1), (12, 2), (32, 3)] {
                    let records = Offsets::run(start, stride, count).plus(Offsets::run(0, period, records));
                    sets.extend([records, records.plus(Offsets::run(0, 104, 2))]);
                }
            }
        }
        sets
    }

    fn members(set: Offsets) -> BTreeSet<i64> {
        set.within(-600, 600).into_iter().collect()
    }

    #[test]
    fn operations_never_lose_an_offset() {
        for a in samples() {
            for b in samples() {
                let (left, right) = (members(a), members(b));
                let pairs = || left.iter().flat_map(|&x| right.iter().map(move |&y| (x, y)));
                let (sums, mut differences) = (members(a.plus(b)), BTreeSet::new());
                a.differences(b, -9, 20, &mut |found| differences.extend(members(found)));
                assert!(pairs().all(|(x, y)| sums.contains(&(x + y))));
                assert!(
                    pairs().all(|(x, y)| differences.contains(&(x - y)) || !(-9..=20).contains(&(x - y)))
                );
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
        let units = Offsets::multiples(88, 0, i64::MAX).plus(Offsets::run(8, 24, 3));
        assert!(!units.plus(Offsets::run(0, 4, 2)).overlaps(4, units.plus(Offsets::run(8, 8, 2)), 8));
    }

    #[test]
    fn a_join_covers_records_without_a_bound() {
        let records = Offsets::multiples(56, 0, i64::MAX).shift(16);
        let [narrow, wide] = [8, 40].map(|size| records.plus(Offsets::run(0, 1, size)));
        assert!(narrow.join(wide).covers(wide));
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
