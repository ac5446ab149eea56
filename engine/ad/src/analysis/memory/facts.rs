//! What the graph knows about the bytes of an object or a value.

use super::{Object, Offsets, Target};
use crate::ir::{FloatKind, POINTER_BYTES, Type};

/// More facts of one sort than this are blurred into one, which bounds the solver's work.
const MOST_ALIKE: usize = 128;
/// A copy within one array can widen a fact a little at a time, for ever.
/// After this many steps it loses its bounds.
const MOST_GROWTHS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    Float(FloatKind),
    Pointer,
    /// Some byte of a float.
    FloatByte(FloatKind),
    /// Some byte of a pointer.
    PointerByte,
    /// So many bytes of an integer or of padding.
    Plain(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Taint {
    /// Comes unchanged from the caller's duplicated memory, so it may carry a derivative.
    Input,
    /// Written by code that we cannot see, so it may be a pointer to anywhere.
    Foreign,
    /// Computed by integer arithmetic from the bits of a float.
    Mangled,
    /// Comes from a file, from unknown code, or from memory that another route may write. It may be bytes of floats.
    Unseen,
    /// Computed from an address in a way that its shadow cannot follow.
    Lost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum What {
    Claim(Scalar),
    Points(Target),
    /// The number of bytes from somewhere in the first object to somewhere in the second.
    Distance([Object; 2]),
    Taint(Taint),
}

/// Something that may start at each of the offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fact {
    pub at: Offsets,
    pub what: What,
}

impl Scalar {
    pub fn of(ty: &Type) -> Option<Scalar> {
        match ty {
            Type::Float(kind) => Some(Scalar::Float(*kind)),
            Type::Pointer(_) => Some(Scalar::Pointer),
            Type::Int(_) => u8::try_from(ty.size()).ok().map(Scalar::Plain),
            _ => None,
        }
    }

    pub fn size(self) -> i64 {
        match self {
            Scalar::Float(kind) => kind.size() as i64,
            Scalar::Pointer => POINTER_BYTES as i64,
            Scalar::FloatByte(_) | Scalar::PointerByte => 1,
            Scalar::Plain(size) => size.into(),
        }
    }

    /// What each of its bytes is.
    pub fn byte(self) -> Scalar {
        match self {
            Scalar::Float(kind) | Scalar::FloatByte(kind) => Scalar::FloatByte(kind),
            Scalar::Pointer | Scalar::PointerByte => Scalar::PointerByte,
            Scalar::Plain(_) => Scalar::Plain(1),
        }
    }

    pub fn is_pointer(self) -> bool {
        self.byte() == Scalar::PointerByte
    }

    pub fn is_float(self) -> bool {
        matches!(self.byte(), Scalar::FloatByte(_))
    }
}

/// Facts of one sort differ only in offsets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    Claim(Scalar),
    Taint(Taint),
    Distance([Object; 2]),
    Points(Object),
}

impl What {
    fn sort(self) -> Sort {
        match self {
            What::Claim(scalar) => Sort::Claim(scalar),
            What::Distance(ends) => Sort::Distance(ends),
            What::Taint(taint) => Sort::Taint(taint),
            What::Points(target) => Sort::Points(target.object),
        }
    }

    /// Covers both, which are of one sort.
    fn join(self, other: What) -> What {
        match (self, other) {
            (What::Points(own), What::Points(other)) => {
                What::Points(Target { at: own.at.join(other.at), ..own })
            }
            _ => self,
        }
    }

    pub fn size(self) -> i64 {
        match self {
            What::Claim(scalar) => scalar.size(),
            What::Points(_) | What::Distance(_) => POINTER_BYTES as i64,
            What::Taint(_) => 1,
        }
    }
}

impl Fact {
    /// Reports the fact as seen through `length` bytes that start at one of `start`. The window is known to cut no
    /// scalar of up to `grain` bytes.
    pub fn window(self, start: Offsets, length: i64, grain: i64, seen: &mut impl FnMut(Fact)) {
        self.at.differences(start, 1 - self.what.size(), length - 1, &mut |at| {
            self.fit(at, length, grain, seen)
        });
    }

    /// Reports what lies within `length` bytes if the fact is at these offsets: whole scalars, or bytes.
    fn fit(self, at: Offsets, length: i64, grain: i64, seen: &mut impl FnMut(Fact)) {
        let size = self.what.size();
        let mut cut = |first: i64, last: i64| {
            let what =
                if let What::Claim(scalar) = self.what { What::Claim(scalar.byte()) } else { self.what };
            seen(Fact { at: Offsets::run(first, 1, last - first + 1), what });
        };
        if length < size {
            return cut(at.first().max(0), (at.last() + size).min(length) - 1);
        }
        let whole = if at.are_closer_than(size as u64) {
            // The offsets overlap each other, so the window's position is unknown.
            if grain < size.min(POINTER_BYTES as i64) && self.is_float() {
                return cut(at.first().max(0), (at.last() + size).min(length) - 1);
            }
            let stride = (size as u64).next_power_of_two() as i64;
            // The bytes of an address that start within a word must not vanish with it.
            let (first, is_address) = (at.first(), matches!(self.what, What::Points(_) | What::Distance(_)));
            if is_address && first > 0 && first % stride != 0 {
                cut(first, at.last().min(first | (stride - 1)));
            }
            Offsets::multiples(stride, 0, i64::MAX).clip(at.first(), at.last())
        } else {
            at.within(1 - size, -1).into_iter().for_each(|first| cut(0, first + size - 1));
            if length < super::FAR / 2 {
                at.within(length - size + 1, length - 1).into_iter().for_each(|first| cut(first, length - 1));
            }
            Some(at)
        };
        if let Some(at) = whole.and_then(|at| at.clip(0, length - size)) {
            seen(Fact { at, what: self.what });
        }
    }

    pub fn is_claim(&self) -> bool {
        matches!(self.what, What::Claim(_))
    }

    pub fn is_float(&self) -> bool {
        matches!(self.what, What::Claim(scalar) if scalar.is_float())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// In the order of their sorts.
    all: Vec<Fact>,
    /// How often an array has been replaced by a wider one.
    growths: u32,
}

impl Facts {
    pub fn iter(&self) -> impl Iterator<Item = Fact> + Clone {
        self.all.iter().copied()
    }

    pub fn targets(&self) -> impl Iterator<Item = Target> {
        self.iter().filter_map(|fact| if let What::Points(target) = fact.what { Some(target) } else { None })
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// Roughly how long it takes to add one more.
    pub fn cost(&self) -> usize {
        1 + self.all.len() / 16
    }

    pub fn any_floats(&self) -> bool {
        self.iter().any(|fact| fact.is_float() || fact.what == What::Taint(Taint::Mangled))
    }

    pub fn has(&self, taint: Taint) -> bool {
        self.iter().any(|fact| fact.what == What::Taint(taint))
    }

    /// Returns whether the fact is news.
    pub fn insert(&mut self, mut new: Fact) -> bool {
        let sort = new.what.sort();
        let alike = self.all.partition_point(|old| old.what.sort() < sort)
            ..self.all.partition_point(|old| old.what.sort() <= sort);
        if let Some(old) = self.all[alike.clone()].iter_mut().find(|old| old.at.covers(new.at)) {
            let before = old.what;
            old.what = before.join(new.what);
            return old.what != before;
        }
        let (start, is_crowded, is_creeping) =
            (alike.start, alike.len() >= MOST_ALIKE, self.growths >= MOST_GROWTHS);
        let at = new.at;
        for old in self.all.extract_if(alike, |old| is_crowded || at.covers(old.at)) {
            self.growths += u32::from(!old.at.is_exact());
            let at =
                if is_creeping && !old.at.is_exact() { old.at.join(new.at) } else { new.at.join(old.at) };
            new = Fact { at, what: old.what.join(new.what) };
        }
        self.all.insert(start, new);
        true
    }
}

/// The scalars that a declared type puts at each offset. Unions and arrays of bytes are mere storage.
pub fn declared(ty: &Type) -> Vec<(Offsets, Scalar)> {
    let repeat = |element: &Type, count: u64| {
        let each = Offsets::run(0, element.stride() as i64, count.max(1) as i64);
        declared(element).into_iter().map(|(at, scalar)| (at.plus(each), scalar)).collect()
    };
    match ty {
        Type::Array(_, element) if **element == Type::BYTE => Vec::new(),
        Type::Array(count, element) => repeat(element, *count),
        Type::Vector(lanes, element) => repeat(element, (*lanes).into()),
        Type::Struct(layout) if layout.overlaid => Vec::new(),
        Type::Struct(layout) => {
            let ends = layout.fields.iter().skip(1).map(|field| field.0).chain([layout.size]);
            let mut scalars = Vec::new();
            for ((start, field), end) in layout.fields.iter().zip(ends) {
                scalars.extend(
                    declared(field).into_iter().map(|(at, scalar)| (at.shift(*start as i64), scalar)),
                );
                let padding = start + field.size();
                if padding < end {
                    scalars.push((Offsets::run(padding as i64, 1, (end - padding) as i64), Scalar::Plain(1)));
                }
            }
            scalars
        }
        scalar => Scalar::of(scalar).map(|scalar| (Offsets::ZERO, scalar)).into_iter().collect(),
    }
}
