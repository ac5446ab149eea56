//! The operations. Each variant's comment lists its operands in brackets.

use super::external::Behaviour;
use super::{Block, FloatKind, FunctionId, GlobalId, Handle, Type};
use crate::rules::Math;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Op {
    /// Stands in no block, like constants and variables.
    Parameter(u32),
    Constant(Constant),
    /// A place for loads and stores while the reverse sweep is built; the host never sees one. It starts
    /// at zero in each iteration of the innermost loop that holds all its accesses.
    Variable(Type),

    /// [one value for each listed predecessor]
    Phi(Vec<Block>),
    /// [value] The value itself. It marks where a value has left the loop that computed it.
    Identity,
    /// [count] The loop with this header repeats `count` times, unless it is left before its latch.
    Repeats(Block),

    /// [arguments] Float arithmetic, or a function of the rule table.
    Math(Math),
    /// [left, right] A sum or a product of derivatives. Sums may be reassociated, and the two fused.
    Relaxed(Math),
    /// [left, right]
    Integer(IntegerOp),
    /// [left, right]
    Compare(Predicate),
    /// [value]
    Cast(Cast),
    /// [condition, if true, if false]
    Select,
    /// [base, indices...]
    Address(Rc<Address>),

    /// [aggregate]
    Extract(Vec<u32>),
    /// [aggregate, member]
    Insert(Vec<u32>),
    /// [vector, lane]
    ExtractLane,
    /// [vector, element, lane]
    InsertLane,
    /// [first, second] Lanes are numbered through both.
    Shuffle(Vec<Option<u32>>),
    /// [value]
    SwapBytes,
    /// [left, right] The sum of two bytes of an inner derivative's adjoints, of which one is zero.
    MergeBytes,

    /// [] Says which thread of a GPU this is.
    Register(Register),
    /// [mask of lanes, value, lane, bounds] The value of another lane of the warp.
    Exchange(Pattern),
    /// [count]
    Alloca {
        element: Type,
        align: u32,
    },
    /// [address, optional condition] Zero where the condition fails.
    Load(Access),
    /// [value, address, optional condition]
    Store(Access),
    /// [destination, source, length] The two may overlap. The type is that of the copied record, if known.
    Copy(Option<Type>),
    /// [destination, byte, length]
    Fill,

    /// [arguments] Yields nothing itself: see `Result`.
    Call(FunctionId),
    /// [call]
    Result(u32),
    /// [the host's operands] A call without a body, or an instruction that is not modelled.
    External(Rc<External>),
    /// [call] Whether the call unwound, in which case its results are undefined.
    Threw,
    /// [call] What the call unwound with.
    Caught,

    /// [arguments] A support routine. The host adds the request's context to the arguments.
    Support(Routine),
    /// An operation on tangents. These exist only between linearising and the two modes.
    Linear(Linear),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Constant {
    Zero,
    Undefined,
    /// The same in every lane.
    Int(u128),
    /// The same in every lane.
    Float(f64),
    Global(GlobalId),
    /// A text for messages at run time: the source position of the instruction, then this.
    Message(String),
    /// A constant of the host's. Unless it may point at data, it lists its bytes if they are integers'.
    Foreign(Handle, Option<Vec<u8>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum IntegerOp {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    /// Any division; only ever cloned from the host.
    Divide,
    /// Any remainder; only ever cloned from the host.
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Predicate {
    /// False if either side is NaN.
    Equal,
    /// True if either side is NaN.
    NotEqual,
    /// Unsigned for integers; false if either side is NaN.
    Less,
    /// Of integers, signed or not. These and the next are only ever cloned from the host.
    Below,
    Above,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cast {
    /// Keeps the low bytes, and fills with zeros: bit casts, truncation, pointers to and from integers.
    Bits,
    SignExtend,
    /// From one width of float to another.
    Float,
    IntToFloat,
    FloatToInt,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Address {
    /// The bytes added by the constant indices.
    pub offset: i64,
    pub terms: Vec<Index>,
    /// The record that the base points at, if the source says so.
    pub record: Option<Type>,
}

/// A variable index, which adds `scale` bytes for each unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub operand: u32,
    pub scale: i64,
    pub least: i64,
    pub most: i64,
    /// The index is always a multiple of this.
    pub multiple: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Access {
    pub align: u32,
    /// Volatile or atomic: never repeated, moved or dropped.
    pub ordered: bool,
    /// A store that adds its value to what is there, atomically.
    pub adds: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Rc<SourceType>>,
}

/// What the source language says about an access.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceType {
    pub scalar: Type,
    /// It names a member of a struct.
    pub member: bool,
    /// What a pointer points at.
    pub pointee: Option<Type>,
    /// The user compiles with strict aliasing, so accesses of other scalar types are elsewhere.
    pub strict: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct External {
    /// How messages refer to it.
    pub name: String,
    pub behaviour: Behaviour,
    /// The host could not drop it even if its result were unused.
    pub side_effects: bool,
}

/// CUDA's `threadIdx`, `blockIdx`, `blockDim` and `gridDim`, each along one of three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Register {
    Thread(u8),
    Block(u8),
    BlockSize(u8),
    GridSize(u8),
}

/// How a lane names the one that it reads from, as in PTX's `shfl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pattern {
    Index,
    Up,
    Down,
    Butterfly,
}

/// The same stretch of each record in an array. If that is smaller than the floats that are added in
/// it, those lie at aligned addresses, among other bytes whose adjoints are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub period: u64,
    pub offset: u64,
    pub size: u64,
    /// An address that comes with it may be that of a borrowed shadow.
    pub is_borrowed: bool,
}

impl Run {
    pub const EVERY_BYTE: Run = Run { period: 1, offset: 0, size: 1, is_borrowed: false };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Routine {
    /// [size, mark] Reserves a multiple of eight bytes on the tape. The mark pairs it with its `Pop`, for
    /// the sake of an outer derivative.
    Push,
    /// [size, mark] Gives back the latest reservation, whose contents stay readable.
    Pop,
    /// [size, mark] A `Push` that is never reversed.
    Scratch,
    /// [address] The same, though the host cannot tell how it was computed.
    Hide,
    /// [] The top of the tape.
    Position,
    /// [position] Gives back all that has been reserved since.
    Rewind,
    /// [snapshots, steps or zero, size, message] Returns a record of that size, which is part of a loop's state.
    OpenCheckpoints,
    /// [record] An iteration of that loop begins.
    BeginStep,
    /// [address, size] These bytes are part of its state too, and are about to change.
    Cover,
    /// [address, length, period, offset, size]
    CoverRuns,
    /// [record] Zero once the loop is reversed. Otherwise 1 to run a step, or 2 to reverse one.
    NextAction,
    /// [block, word, word, deallocator] Calls the deallocator when the request ends.
    Defer,
    /// [address, size] Writes the present contents back when the request ends.
    Redo,
    /// [table] Names the table of the shadows of globals.
    SetGlobalShadows,
    /// [index, optional size] An entry of that table. With a size, each thread of a team has its own.
    GlobalShadow,
    /// [address] Looks a borrowed shadow up, if the address is marked as one. Otherwise it is the result.
    Borrow,
    /// [shadow, size, is visible] Has `Turn` zero the shadow. A visible one gets its contents back in the end.
    Wipe,
    /// [shadow, message] These bytes of the caller's hold a pointer. If they meet an adjoint, the program stops.
    Reserve,
    /// [address, size] Adds the present contents to the journal.
    Note,
    /// [] Between the two sweeps, wipes what was asked for and all borrowed shadows.
    Turn,
    /// [] The number of the direction, until `widen` puts that in its place.
    Lane,
    /// [number] Zeroed memory of ample size, which is the same for the same number.
    SpareShadow,
    /// [arguments] Calls a function of the host's.
    Host(Handle),
    /// [arguments] Calls a hook of the host's, with the context.
    Hook(Handle),
    /// [] Runs the steps that the latest hook has left on the tape.
    Retrace,
    /// [address] Whether nothing overwrites what this reads before the reverse sweep. It becomes a constant.
    IsIntact,
    /// [message or null] Whether the team has other threads. With a message, the program stops if that is the caller's team.
    Company,
    /// [] The number of this event among all that the request's threads take or release locks in.
    Ticket,
    /// [ticket, was the lock taken] Waits until all later events have been reversed.
    AwaitTurn,
    /// [first address, end] The place of the first address in the thread's own sums for those shadows.
    Window(FloatKind),
    /// [destination, source, length, run, message] A `FoldRuns` onto shadows that other threads add to.
    FoldShared(Option<FloatKind>),
    /// [condition, message] Stops the program if the condition holds.
    FailIf,
    /// [destination, source, length, run] A run is passed as its four fields.
    CopyRuns,
    /// [destination, length, run]
    ClearRuns,
    /// [destination, source, length, run, message] Moves the destination's adjoints
    /// onto the source's. Without a kind they are parts of floats, which can only fill empty bytes.
    FoldRuns(Option<FloatKind>),
    /// [address, bytes, size, message] Adds part of an adjoint, once the rest has arrived.
    AddPiece(Option<FloatKind>),
    /// [address, size, message] Stops the program if some of the bytes are waiting for the rest of their float.
    ExpectWhole,
    /// [left, right, message] Joins two words that hold different bytes of adjoints.
    MergePieces,
    /// [global, direction] The shadow of a variable that threads share.
    Twin,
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
}

/// Some bytes of an operand, and where they go in the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    pub operand: u32,
    pub from: u64,
    pub to: u64,
    pub size: u64,
}

/// The small set of operations that reverse mode transposes. A tangent is a float, a vector of
/// floats, or an integer that holds loose bytes of floats. A constant tangent is zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Linear {
    /// [tangent, tangent]
    Add,
    /// [tangent, factor] If guarded, zero times anything is zero.
    Scale { guarded: bool },
    /// [tangent, factor, message, the operation's value and operands] A `Scale` that calls this function of the host's.
    Watched { guarded: bool, host: Handle },
    /// [condition, tangent, tangent]
    Select,
    /// [one tangent for each listed predecessor]
    Phi(Vec<Block>),
    /// [tangent]
    Convert,
    /// [tangents] Bytes that no move fills are zero.
    Rearrange(Vec<Move>),
    /// [shadow, optional condition] Loose bytes may belong to naturally aligned floats of this kind.
    Load { align: u32, within: Option<FloatKind> },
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
    /// [destination, source, length]
    Copy(Run, Option<FloatKind>),
    /// [destination, length]
    Clear(Run),
    /// [record] Reverse mode calls this function of the host's on it.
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

impl Op {
    /// Whether the value stands in no block, and so can be used anywhere in its function.
    pub fn is_floating(&self) -> bool {
        matches!(self, Op::Parameter(_) | Op::Constant(_) | Op::Variable(_))
    }

    pub fn is_linear(&self) -> bool {
        matches!(self, Op::Linear(_))
    }

    pub fn predecessors(&self) -> Option<&Vec<Block>> {
        match self {
            Op::Phi(blocks) | Op::Linear(Linear::Phi(blocks)) => Some(blocks),
            _ => None,
        }
    }

    pub fn predecessors_mut(&mut self) -> Option<&mut Vec<Block>> {
        match self {
            Op::Phi(blocks) | Op::Linear(Linear::Phi(blocks)) => Some(blocks),
            _ => None,
        }
    }

    pub fn behaviour(&self) -> Option<&Behaviour> {
        match self {
            Op::External(external) => Some(&external.behaviour),
            _ => None,
        }
    }

    /// Whether derivatives pass through it to or from other processes.
    pub fn communicates(&self) -> bool {
        matches!(self.behaviour(), Some(Behaviour::Hooked(hook)) if hook.communicates)
    }

    /// Whether the result depends on the operands alone, and computing it again is harmless.
    pub fn is_pure(&self) -> bool {
        match self {
            Op::Math(_) | Op::Relaxed(_) | Op::Integer(_) | Op::Compare(_) | Op::Cast(_) | Op::Select => true,
            Op::Address(_) | Op::Extract(_) | Op::Insert(_) | Op::ExtractLane | Op::InsertLane => true,
            Op::Register(_) | Op::Support(Routine::Twin) => true,
            Op::Identity
            | Op::Shuffle(_)
            | Op::SwapBytes
            | Op::MergeBytes
            | Op::Support(Routine::GlobalShadow | Routine::Borrow | Routine::SpareShadow | Routine::Hide) => {
                true
            }
            Op::External(external) => external.behaviour == Behaviour::Arithmetic && !external.side_effects,
            _ => false,
        }
    }
}
