//! The runtime routines that work on tags. Each variant's comment lists its operands in brackets.
//!
//! A tag is a word that says what derivative four bytes have, and zero if they have none. A *place* is three
//! operands: a direction, an address, and the pointer's *origin*, which is its first tag. The host converts
//! each operand to the type that the routine takes, and adds the request's table of tags.

use super::{FloatKind, Struct, Type};
use serde::{Deserialize, Serialize};

/// The bytes that one tag covers.
pub const GRANULE: u64 = 4;
/// The bits of a tag that hold an address.
pub const TAG_PAYLOAD: u64 = (1 << 48) - 1;

/// Where the top four bits of a tag start, which hold its sort.
pub const SORT_BIT: u64 = 60;
/// The sort of an origin that has the distance to a shadow as its payload.
pub const POINTER_SORT: u64 = 2;

/// What is known of the type of some bytes, for when their tags do not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    None,
    Float(FloatKind),
    /// An integer or an address, which the caller's shadow repeats.
    Mirrored,
}

impl Hint {
    /// The bits of a tag that a float's kind takes.
    pub const KIND_FIELD: u64 = 15 << 52;

    pub fn word(self) -> u64 {
        match self {
            Hint::None => 0,
            Hint::Float(kind) => (kind as u64 + 1) << 52,
            Hint::Mirrored => POINTER_SORT << SORT_BIT,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tagging {
    /// [directions, is forward mode] Returns the request's table.
    Open,
    /// [message] Ends the forward sweep, and brings the caller's shadows up to date.
    Close,
    /// [table] Starts the reverse sweep from the caller's seeds.
    Seed,
    /// [table] Ends the reverse sweep. The program stops if an adjoint has reached poison.
    Audit,

    /// [place, size] The two tags of up to eight bytes.
    Load,
    /// [place, size, two tags, hint]
    Store,
    /// [place, length, tag]
    Fill,
    /// [place of the destination, source, its origin, length]
    Copy,
    /// [direction, address, length, run, hint] For bytes that have just been written.
    Hint,
    /// [place, hint] A library has written one number.
    Overwrite,
    /// [place, size, tag, message] An atomic operation on an integer. Returns the tag of its result.
    Count,
    /// [address, length] The memory is new.
    Clear,
    /// [address, size, allocator, its first four arguments]
    Allocate,
    /// [address] Whether the block can be freed before the request ends.
    Free,
    /// [shadow] It is an argument's, and must not be freed.
    Keep,
    /// [address, origin] The shadow to free with the block, or null.
    OwnedShadow,
    /// [address, origin, kind] The caller has declared a float there.
    Declare,

    /// [two tags, kind, the float's top two bytes, message] The address of the adjoint, with a slope above it.
    Cell,
    /// [place, kind, top two bytes, message] `Load` and `Cell` in one.
    CellAt,
    /// [two tags, kind, top two bytes, message, scratch] Puts the tangent into the scratch, and returns that.
    Tangent,
    /// [four tags, kind, top two bytes, message, scratch] Either of those, for any kind.
    UnboxAny,
    /// [cell, kind, place in the float]
    OfCell,
    /// [scratch, kind, place in the float]
    OfTangent,
    /// [shadow, kind] The program stops if this tangent comes from poison.
    Inspect,

    /// [tag, other tag, to, from, size, bytes in use] Puts some bytes of the other granule into the first.
    Splice,
    /// [operation, size, two tags of each operand, both operands, message] Integer arithmetic.
    Combine,
    /// [tag so far, two tags, size, message] The tag of whatever is computed from these bytes without a rule.
    Spoil,
    /// [message] The tag of what has no rule.
    Poison,
    /// [message] The tag of an address whose shadow is not known.
    Lost,
    /// [two tags, address, hint] Their form in a value of pointer type.
    Pointer,
    /// [address, shadow, hint] The tags of a pointer that the caller gives.
    Argument,
    /// [two tags of a pointer, the tag of an offset in bytes]
    Offset,
    /// [origin] The program stops if the pointer has lost its shadow.
    Expect,
    /// [address, origin] The caller's shadow, or else the address.
    Shadow,

    /// [] Starts the steps that the next `Retrace` reverses.
    BeginLoans,
    /// [first address, end, origin, kind] Tries to give these floats a direct shadow.
    Lend,
    /// [first address, end, origin, kind] That shadow, or null.
    Loan,
    /// [first address, end] A loop is about to store to these floats, and to their direct shadow.
    WriteLoan,

    /// [file, how it is named] Active bytes go into it.
    Spill,
    /// [place, length, file, how it is named]
    Write,
    /// [file, how it is named, message] The tag of what comes out of it.
    Read,
}

impl Tagging {
    pub fn result(self) -> Type {
        use Tagging::*;
        match self {
            Load | Combine | Pointer | Argument | Offset => {
                let fields = vec![(0, Type::WORD), (8, Type::WORD)];
                Type::Struct(Struct { fields, size: 16, overlaid: false, handle: None }.into())
            }
            Open | OwnedShadow | Shadow | Tangent | Loan => Type::POINTER,
            Count | Cell | CellAt | UnboxAny | OfCell | OfTangent | Splice | Spoil | Poison | Lost | Read => {
                Type::WORD
            }
            Free => Type::BOOL,
            Close | Seed | Audit | Store | Fill | Copy | Hint | Overwrite | Clear | Allocate | Keep
            | Declare | Inspect | Expect | Spill | Write | BeginLoans | Lend | WriteLoan => Type::Void,
        }
    }

    /// Whether it must run even if its result is not used.
    pub fn has_effect(self) -> bool {
        self.result() == Type::Void || matches!(self, Tagging::Open | Tagging::Count | Tagging::Free)
    }
}
