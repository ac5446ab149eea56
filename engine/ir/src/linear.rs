//! The operations on tangents. Each variant's comment lists its operands in brackets.

use super::{Block, FloatKind, FunctionId, Handle, Pattern, Run, Tagging};
use serde::{Deserialize, Serialize};

/// Some bytes of an operand, and where they go in the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    pub operand: u32,
    pub from: u64,
    pub to: u64,
    pub size: u64,
}

/// Which zeros make a product zero, even if the other side is infinite or NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Guard {
    None,
    Derivative,
    Both,
}

/// The small set of operations that reverse mode transposes. A tangent is a float or a vector of
/// floats. A constant tangent is zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Linear {
    /// [tangent, tangent]
    Add,
    /// [tangent, factor]
    Scale { guard: Guard },
    /// [tangent, factor, message, the operation's value and operands] A `Scale` that calls this function of the host's.
    Watched { guard: Guard, host: Handle },
    /// [condition, tangent, tangent]
    Select,
    /// [one tangent for each listed predecessor]
    Phi(Vec<Block>),
    /// [tangent]
    Convert,
    /// [tangents] Bytes that no move fills are zero.
    Rearrange(Vec<Move>),
    /// [shadow, optional condition]
    Load { align: u32 },
    /// [first address, end, shadow, optional condition] A common `Load`, with all that it reads in its loop.
    LoadWithin,
    /// [condition, shadow, optional condition] A `Load` that other threads can only share if the condition holds.
    LoadAtEdge,
    /// [tangent, shadow, optional condition]
    Store { align: u32 },
    /// [tangent, shadow, optional condition] Adds atomically.
    Accumulate { align: u32 },
    /// [mask of lanes, tangent, lane, bounds]
    Exchange(Pattern),
    /// [members] Reverse mode meets the other threads here again.
    Barrier,
    /// [ticket, is the lock taken] Reverse mode passes here in the opposite order of the threads.
    Lock,
    /// [] Reverse mode runs the steps of the hook before it.
    Retrace,
    /// [tangent, size, mark] Stores to the cell of that size which the latest `Scratch` has reserved. Reverse mode pops it.
    Cell,
    /// [table] Reverse mode calls this routine, once for all directions.
    Tags(Tagging),
    /// [destination, source, length] Only forward mode can copy bytes of no known kind.
    Copy(Run, Option<FloatKind>),
    /// [destination, length]
    Clear(Run),
    /// [record] Reverse mode calls this function of the host's on it, with the memory that it reads as it is now.
    Host(Handle),
    /// [tangent, message] The tangent goes no further. Forward mode stops the program unless it is zero.
    Discard,
    /// [message] A tangent that is taken for zero. Reverse mode stops the program unless its adjoint is.
    Unknown,
    /// [] One of the function's tangent parameters.
    Parameter(u32),
    /// [tangent] One of the function's tangent results.
    Return(u32),
    /// [tangent] One of the next call's tangent arguments.
    Argument(u32),
    /// [] One of the latest call's tangent results.
    Result(u32),
    /// [operands] Reverse mode calls this function on them and on the seeds. It has tangent arguments and
    /// results as a call does.
    Replay(FunctionId),
    /// [tangent, adjoint] Part of the tangent's adjoint is known already.
    Seed,
    /// [address, old value] Undoes a store during the reverse sweep.
    Restore { align: u32, visible: bool },
    /// [address, saved bytes, length] Undoes a copy or a fill during the reverse sweep.
    RestoreBytes { visible: bool },
}
