//! The runtime routines, which the host provides. Each variant's comment lists its operands in brackets.

use super::{FloatKind, Handle, Looping, Pattern, Tagging};
use serde::{Deserialize, Serialize};

/// The same stretch of each record in an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub period: u64,
    pub offset: u64,
    pub size: u64,
}

impl Run {
    pub const EVERY_BYTE: Run = Run { period: 1, offset: 0, size: 1 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Routine {
    /// [size, mark] Reserves a multiple of eight bytes on the tape. The mark pairs it with its `Pop`, for
    /// the sake of an outer derivative.
    Push,
    /// [size, mark] Gives back the latest reservation, whose contents stay readable.
    Pop,
    /// [size, mark] A `Push` that is not itself reversed.
    Scratch,
    /// [size, alignment] A block of the object with this number, or its zeroed shadow. Reverse mode puts a `Push` or an
    /// `Acquire` in its place.
    Temporary(u32),
    /// [size] A block from the request's pool, aligned to a cache line. A shadow holds zeros, and must be left so.
    Acquire { is_shadow: bool },
    /// [block or null] Gives a block back to the pool, unless the word before it is zero.
    Release,
    /// [address] Returns the address, in a way that hides from the host's optimiser how it was computed.
    Hide,
    /// [] The top of the tape.
    Position,
    /// [position] Gives back all that has been reserved since.
    Rewind,
    /// [operands] Works for a marked loop.
    Loop(Looping),
    /// [block, word, word, deallocator] Calls the deallocator when the request ends.
    Defer,
    /// [address, size] Writes the present contents back when the request ends.
    Redo,
    /// [table] Names the table of the shadows of globals.
    SetGlobalShadows,
    /// [index] An entry of that table.
    GlobalShadow,
    /// [index, size] The shadow of a thread-local variable, of which each thread of a team has its own.
    ThreadShadow,
    /// [address, size] Adds the present contents to the journal.
    Note,
    /// [operands] Works on tags.
    Tags(Tagging),
    /// [] The number of the direction, until `widen` puts that in its place.
    Lane,
    /// [number] Zeroed memory of ample size, which is the same for the same number.
    SpareShadow,
    /// [arguments] Calls a function of the host's.
    Host(Handle),
    /// [arguments] Calls a hook of the host's, with the context.
    Hook(Handle),
    /// [arguments] The same, once for all directions. So many arguments are common to them, and the rest follow for each.
    Message(Handle, u32),
    /// [] Runs the steps that the latest hook has left on the tape.
    Retrace,
    /// [address] Whether nothing overwrites what this reads before the reverse sweep. It becomes a constant.
    IsIntact,
    /// [message or null] Whether the team has other threads. With a message, the program stops if that is the caller's team.
    Company,
    /// [] The number of this event among all that the request's threads take or release locks in.
    Ticket,
    /// [] Takes or releases the lock of the primal's atomic operations.
    LockAtomics { is_taken: bool },
    /// [ticket, was the lock taken] Waits until all later events have been reversed.
    AwaitTurn,
    /// [first address, end] The place of the first address in the thread's own sums for those shadows.
    Window(FloatKind),
    /// [destination, source, length, run, message] A `FoldRuns` onto shadows that other threads add to.
    FoldShared(FloatKind),
    /// [condition, message] Stops the program if the condition holds.
    FailIf,
    /// [destination, source, length, run] A run is passed as its three fields.
    CopyRuns,
    /// [destination, length, run]
    ClearRuns,
    /// [destination, source, length, run, message] Moves the destination's adjoints onto the source's.
    FoldRuns(FloatKind),
    /// [global, direction] The shadow of a variable that threads share.
    SharedShadow,
    /// [axes, message] Stops the program if the launch extends along one of these.
    ExpectFlat,
    /// [members] Waits for these lanes of the warp, or for the block, or for the team unless it is zero.
    Barrier,
    /// [] Waits once more for the threads that have met at a `Barrier`, if any have.
    LastBarrier,
    /// [address, float, optional condition] Adds atomically. The lanes of a warp may first sum what they have for one address.
    Accumulate { by_warp: bool },
    /// [address, optional condition] Reads a float and leaves zero, atomically.
    Take,
    /// [mask of lanes, float, lane, bounds]
    Exchange(Pattern),
    /// [mask of lanes, float, lane, bounds, is uniform] The sum over the lanes that would read from this one.
    Collect(Pattern),
    /// [] Does nothing, but keeps the host from merging the branch that leads here with a later one.
    KeepBranch,
    /// [pool, list, is present, column, value] The list with one more term of a sparse derivative, if that is present.
    /// A list is a word, and zero is the empty one. The pool is the address of a pointer that starts as null.
    AddTerm,
    /// [pool, list, factor] The list with all its terms scaled.
    ScaleTerms,
    /// [pool, list, address of a factor] The list from its first term on. Multiplies the factor by that term's scale.
    NextTerm,
    /// [pool, list, addresses of a factor, a column and a value] Stores the first term, and does `NextTerm` on the rest.
    ReadTerm,
    /// [pool] Frees all lists.
    DropTerms,
}
