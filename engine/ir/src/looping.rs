//! The runtime routines of marked loops. Each variant's comment lists its operands in brackets.
//!
//! They act on the innermost marked loop that is running. Those that a step calls may also be reached outside any.

use super::Type;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Looping {
    /// [traits, most steps or zero, message, folder or null] The loop starts. Returns its handle.
    Open,
    /// [address, count] These words hold the tags that the loop carries.
    CarryTags,
    /// [word] A step passes the mark, which has this argument.
    Mark,
    /// [] Zero while the loop ends where the program wants it to. Otherwise the number of the exit to take, or
    /// [`NO_EXIT`](crate::abi::NO_EXIT).
    Target,
    /// [number of the exit, or zero] Whether the loop goes on.
    EndStep,
    /// [] Whether to tape one more step before reversing them all.
    TapesMore,
    /// [] Starts the steps that the next `Retrace` reverses, and moves the cells of tagged floats off the step's tape.
    MoveCells,
    /// [handle] Returns an [`Action`](crate::abi::Action).
    NextAction,

    /// [address, size, report] These bytes are about to be accessed.
    Cover,
    /// [address, length, report, run]
    CoverRuns,

    /// [size, site, allocator, its first two arguments] A block that has the same address each time the step runs.
    Allocate { is_shadow: bool },
    /// [block, word, word, deallocator]
    Free,

    /// [is it an output] Whether to skip a call whose effect must happen once.
    Skips,
    /// [site, size] Where the site's next value is transcribed, or null.
    Entry,
    /// [site, address, size] Saves these bytes after a call, or puts them back if it was skipped.
    Transcribe,
}

impl Looping {
    pub fn operand_count(self) -> usize {
        use Looping::*;
        match self {
            Target | TapesMore | MoveCells => 0,
            Mark | EndStep | NextAction | Skips => 1,
            CarryTags | Entry => 2,
            Cover | Transcribe => 3,
            Open | Free => 4,
            Allocate { .. } => 5,
            CoverRuns => 6,
        }
    }

    pub fn result(self) -> Type {
        use Looping::*;
        match self {
            Open | Allocate { .. } | Entry => Type::POINTER,
            Target | NextAction => Type::WORD,
            EndStep | TapesMore | Skips => Type::BOOL,
            CarryTags | Mark | MoveCells | Cover | CoverRuns | Free | Transcribe => Type::Void,
        }
    }
}
