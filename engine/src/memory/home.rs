//! The part of its object within which a valid program keeps a pointer that comes from a member of a struct.
//!
//! Real programs also stride from one record to the next, so this never limits where a pointer may lead.
//! It only tells which integers are surely no parts of the floats that the pointer reaches.

use super::{FAR, Offsets};
use crate::ir::{Address, Type};

/// The bytes from `start` up to `end`. Those that a record already declares to be no integers may be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Home {
    start: i64,
    end: i64,
}

impl Home {
    pub const ANYWHERE: Home = Home { start: -FAR, end: FAR };
    const EMPTY: Home = Home { start: FAR, end: -FAR };

    pub fn join(self, other: Home) -> Home {
        Home { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// Those of the offsets that lie within it.
    pub fn clip(self, at: Offsets) -> Option<Offsets> {
        at.clip(self.start, self.end - 1).filter(|_| self != Home::EMPTY)
    }

    /// What is left of it once the pointer is taken for one to a record at these offsets.
    ///
    /// That may be the record around the member. Records that overlap each other are a sign that the graph
    /// has merged unrelated memory, as it does with the nodes of a hash table, and then prove nothing.
    pub fn holding(self, record: &Type, at: Offsets) -> Home {
        match self {
            _ if at.are_closer_than(record.size()) => Home::EMPTY,
            Home::EMPTY if record.has_no_integers() => self,
            _ if record.size() as i64 <= self.end - self.start => self,
            _ => Home::ANYWHERE,
        }
    }

    /// That of an address whose base has this home, and is at these offsets.
    pub fn after(self, address: &Address, base: Offsets) -> Home {
        let Some(ty @ Type::Struct(record)) = &address.record else { return self };
        let around = self.holding(ty, base);
        let named = record.fields.iter().rposition(|field| field.0 as i64 == address.offset);
        let Some(index) = named.filter(|_| address.terms.is_empty() && !record.overlaid) else {
            return around;
        };
        let (member, start) = (&record.fields[index].1, base.shift(address.offset).first());
        let later = || record.fields[index + 1..].iter().map(|field| &field.1);
        match member {
            // Old code runs past a last array of one element.
            Type::Array(0..=1, _) if around == Home::ANYWHERE && later().all(is_padding) => {
                Home { start, end: FAR }
            }
            Type::Array(0..=1, _) => around,
            Type::Array(..) if member.has_no_integers() => Home::EMPTY,
            Type::Struct(_) if member.has_no_integers() && !ty.has_no_integers() => Home::EMPTY,
            Type::Array(..) if base.is_exact() => Home { start, end: start + member.size() as i64 },
            // It also takes neighbours such as `x`, `y` and `z` for an array.
            Type::Float(_) if around == Home::ANYWHERE && later().any(|ty| matches!(ty, Type::Int(_))) => {
                Home::EMPTY
            }
            _ => around,
        }
    }
}

fn is_padding(ty: &Type) -> bool {
    matches!(ty, Type::Array(_, element) if **element == Type::BYTE)
}
