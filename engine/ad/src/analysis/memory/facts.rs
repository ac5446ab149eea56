//! The abstract domain of the memory graph: what is known about the bytes of an object or a value.
//!
//! A set of [`Facts`] only grows. It is widened when it gets too many facts of one kind, or when its offsets
//! keep growing, so that the solver ends. Widening adds offsets, and never drops one.

use super::{FAR, Object, Offsets, Target};
use crate::analysis::unanimous;
use crate::ir::{FloatKind, POINTER_BYTES, Type};

/// When a set has this many facts with one [`Key`], they are joined into one.
const MOST_PER_KEY: usize = 128;
/// A copy within one array can extend a fact a little at a time, for ever. After this many extensions, a
/// bound that moves again is dropped.
const MOST_EXTENSIONS: u32 = 16;

/// The type of some bytes.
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

/// Where some bytes come from. A taint follows the bytes wherever they are copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Taint {
    /// Comes unchanged from the caller's duplicated memory, so it may carry a derivative.
    Input,
    /// Written by code without a body, so it may be a pointer to anywhere.
    Foreign,
    /// Computed by integer arithmetic from the bits of a float.
    Mangled,
    /// Comes from a file, from unknown code, or from memory that an alias may write. It may be bytes of
    /// floats.
    Unseen,
    /// Computed from an address in a way that its shadow cannot follow.
    Lost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// The program declares or uses the bytes as this scalar.
    Type(Scalar),
    PointsTo(Target),
    /// The number of bytes from somewhere in the first object to somewhere in the second.
    Distance([Object; 2]),
    Taint(Taint),
}

/// Says that something with the property may start at each of the offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fact {
    pub at: Offsets,
    pub property: Property,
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

    /// The type of each of the scalar's bytes.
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

/// A property without its offsets. Facts with the same key can be joined.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Type(Scalar),
    Taint(Taint),
    Distance([Object; 2]),
    PointsTo(Object),
}

impl Property {
    fn key(self) -> Key {
        match self {
            Property::Type(scalar) => Key::Type(scalar),
            Property::Distance(ends) => Key::Distance(ends),
            Property::Taint(taint) => Key::Taint(taint),
            Property::PointsTo(target) => Key::PointsTo(target.object),
        }
    }

    /// A property that covers both, which must have the same key.
    fn join(self, other: Property) -> Property {
        match (self, other) {
            (Property::PointsTo(own), Property::PointsTo(other)) => {
                Property::PointsTo(Target { at: own.at.join(other.at), ..own })
            }
            _ => self,
        }
    }

    /// How many bytes the property describes.
    pub fn size(self) -> i64 {
        match self {
            Property::Type(scalar) => scalar.size(),
            Property::PointsTo(_) | Property::Distance(_) => POINTER_BYTES as i64,
            Property::Taint(_) => 1,
        }
    }
}

impl Fact {
    /// Says that the first `length` bytes have the taint.
    pub fn taint(taint: Taint, length: i64) -> Fact {
        Fact { at: Offsets::run(0, 1, length), property: Property::Taint(taint) }
    }

    /// Says that a pointer at offset zero may lead to these offsets of the object.
    pub fn points_to(object: Object, at: Offsets) -> Fact {
        Fact { at: Offsets::ZERO, property: Property::PointsTo(Target { object, at }) }
    }

    /// Reports what the fact says about a window of `length` bytes, which starts at one of the offsets in
    /// `start`. The reported offsets count from the window's start. The window is known to cut no scalar of
    /// up to `align` bytes.
    pub fn window(self, start: Offsets, length: i64, align: i64, report: &mut impl FnMut(Fact)) {
        self.at.differences(start, 1 - self.property.size(), length - 1, &mut |at| {
            Fact { at, ..self }.clip_to_window(length, align, report)
        });
    }

    /// Reports the part of the fact that lies within the first `length` bytes. A scalar that is cut by an end
    /// of that window is reported as single bytes.
    fn clip_to_window(self, length: i64, align: i64, report: &mut impl FnMut(Fact)) {
        let (at, size) = (self.at, self.property.size());
        let scalars_overlap = at.are_closer_than(size as u64);
        let may_cut_any_float = scalars_overlap && self.is_float() && align < size.min(POINTER_BYTES as i64);
        if length < size || may_cut_any_float {
            report(self.as_bytes(at.first().max(0), (at.last() + size).min(length) - 1));
            return;
        }
        let whole = if scalars_overlap {
            // Only the window's position is unknown, so the scalars are taken to be aligned within it.
            let stride = (size as u64).next_power_of_two() as i64;
            // That must not lose the bytes of an address that starts within a word.
            let is_address = matches!(self.property, Property::PointsTo(_) | Property::Distance(_));
            if is_address && at.first() > 0 && at.first() % stride != 0 {
                report(self.as_bytes(at.first(), at.last().min(at.first() | (stride - 1))));
            }
            Offsets::multiples(stride, 0, i64::MAX).clip(at.first(), at.last())
        } else {
            for first in at.within(1 - size, -1) {
                report(self.as_bytes(0, first + size - 1));
            }
            if length < FAR / 2 {
                for first in at.within(length - size + 1, length - 1) {
                    report(self.as_bytes(first, length - 1));
                }
            }
            Some(at)
        };
        if let Some(at) = whole.and_then(|at| at.clip(0, length - size)) {
            report(Fact { at, ..self });
        }
    }

    /// Says that each byte from `first` to `last` may be a piece of what this fact describes.
    fn as_bytes(self, first: i64, last: i64) -> Fact {
        let property = match self.property {
            Property::Type(scalar) => Property::Type(scalar.byte()),
            other => other,
        };
        Fact { at: Offsets::run(first, 1, last - first + 1), property }
    }

    pub fn target(self) -> Option<Target> {
        match self.property {
            Property::PointsTo(target) => Some(target),
            _ => None,
        }
    }

    /// Whether the fact may describe some of `length` bytes that start at one of the offsets.
    pub fn overlaps(self, at: Offsets, length: i64) -> bool {
        self.at.overlaps(self.property.size(), at, length)
    }

    pub fn is_type(&self) -> bool {
        matches!(self.property, Property::Type(_))
    }

    pub fn is_float(&self) -> bool {
        matches!(self.property, Property::Type(scalar) if scalar.is_float())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Sorted by key.
    all: Vec<Fact>,
    /// How often a fact with several offsets has been replaced by one with more.
    extensions: u32,
}

impl Facts {
    pub fn iter(&self) -> impl Iterator<Item = Fact> + Clone {
        self.all.iter().copied()
    }

    pub fn targets(&self) -> impl Iterator<Item = Target> {
        self.iter().filter_map(Fact::target)
    }

    pub fn types(&self) -> impl Iterator<Item = Scalar> {
        self.iter().filter_map(|fact| match fact.property {
            Property::Type(scalar) => Some(scalar),
            _ => None,
        })
    }

    /// The kind of the floats, if whole floats of one kind are the only type.
    pub fn only_floats(&self) -> Option<FloatKind> {
        match unanimous(self.types())? {
            Scalar::Float(kind) => Some(kind),
            _ => None,
        }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// Roughly how long it takes to insert a fact, in the units of the solver's budget.
    pub fn cost(&self) -> usize {
        1 + self.all.len() / 16
    }

    /// Whether some bytes may be floats, pieces of floats, or integers computed from those.
    pub fn any_floats(&self) -> bool {
        self.iter().any(|fact| fact.is_float() || fact.property == Property::Taint(Taint::Mangled))
    }

    pub fn has(&self, taint: Taint) -> bool {
        self.iter().any(|fact| fact.property == Property::Taint(taint))
    }

    /// Adds a fact, and returns whether the set has changed.
    pub fn insert(&mut self, mut new: Fact) -> bool {
        let key = new.property.key();
        let start = self.all.partition_point(|old| old.property.key() < key);
        let end = self.all.partition_point(|old| old.property.key() <= key);
        if let Some(old) = self.all[start..end].iter_mut().find(|old| old.at.covers(new.at)) {
            let before = old.property;
            old.property = before.join(new.property);
            return old.property != before;
        }
        let joins_all = end - start >= MOST_PER_KEY;
        let drops_bounds = self.extensions >= MOST_EXTENSIONS;
        let new_offsets = new.at;
        for old in self.all.extract_if(start..end, |old| joins_all || new_offsets.covers(old.at)) {
            self.extensions += u32::from(!old.at.is_exact());
            // `join` drops each bound of its receiver that its argument exceeds.
            let at =
                if drops_bounds && !old.at.is_exact() { old.at.join(new.at) } else { new.at.join(old.at) };
            new = Fact { at, property: old.property.join(new.property) };
        }
        self.all.insert(start, new);
        true
    }
}

/// The scalars that a declared type puts at each offset. Unions and arrays of bytes may hold anything, and
/// give none.
pub fn declared_types(ty: &Type) -> Vec<Fact> {
    let placed = |ty: &Type, starts: Offsets| -> Vec<Fact> {
        declared_types(ty).into_iter().map(|fact| Fact { at: fact.at.plus(starts), ..fact }).collect()
    };
    let repeated = |element: &Type, count: u64| {
        placed(element, Offsets::run(0, element.stride() as i64, count.max(1) as i64))
    };
    match ty {
        Type::Array(_, element) if **element == Type::BYTE => Vec::new(),
        Type::Array(count, element) => repeated(element, *count),
        Type::Vector(lanes, element) => repeated(element, (*lanes).into()),
        Type::Struct(layout) if layout.overlaid => Vec::new(),
        Type::Struct(layout) => {
            let ends = layout.fields.iter().skip(1).map(|field| field.0).chain([layout.size]);
            let mut facts = Vec::new();
            for ((start, field), end) in layout.fields.iter().zip(ends) {
                facts.extend(placed(field, Offsets::exact((*start as i64).min(FAR))));
                let padding = start + field.size();
                if padding < end {
                    let at = Offsets::run(padding as i64, 1, (end - padding) as i64);
                    facts.push(Fact { at, property: Property::Type(Scalar::Plain(1)) });
                }
            }
            facts
        }
        _ => match Scalar::of(ty) {
            Some(scalar) => vec![Fact { at: Offsets::ZERO, property: Property::Type(scalar) }],
            None => Vec::new(),
        },
    }
}
