//! The operations. Each variant's comment lists its operands in brackets.

use super::external::{Behaviour, Mark};
use super::{Block, FunctionId, GlobalId, Handle, Linear, Routine, Type};
use crate::rules::Math;
use crate::text::is_default;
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
    /// [arguments] Its rounding is free: sums may be reassociated, and fused with products. Apart from those two, it is one
    /// of [`Math::ON_VECTORS`].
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
    /// [destination, source, length] The two may overlap.
    Copy(Copied),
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

    /// [arguments] A runtime routine. The host adds the request's context to the arguments.
    Runtime(Routine),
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
    /// Signed, unless it is cloned from the host, whose division may be of either kind.
    Divide,
    /// The remainder of that division.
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
    /// Of unsigned integers. This and all that follow are only ever cloned from the host.
    Greater,
    NotGreater,
    /// Of signed integers.
    Below,
    Above,
    AtMost,
    AtLeast,
    /// Of floats. False if either side is NaN.
    LessOrGreater,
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
    #[serde(skip_serializing_if = "is_default")]
    pub align: u32,
    /// Volatile or atomic: never repeated, moved or dropped.
    #[serde(skip_serializing_if = "is_default")]
    pub ordered: bool,
    /// A store that adds its value to what is there, atomically.
    #[serde(skip_serializing_if = "is_default")]
    pub adds: bool,
    #[serde(skip)]
    pub source: Option<Rc<SourceType>>,
}

/// What the source language says about the bytes of a copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Copied {
    /// The struct that is being assigned.
    #[serde(skip_serializing_if = "is_default")]
    pub record: Option<Type>,
    /// Of the destination and of the source. Zero if it is not known.
    #[serde(skip_serializing_if = "is_default")]
    pub aligns: [u32; 2],
}

/// What the source language says about an access.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceType {
    pub scalar: Type,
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
    /// It depends on memory and on its arguments alone, and has no effect but on memory.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_repeatable: bool,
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

    pub fn mark(&self) -> Option<Mark> {
        if let Some(&Behaviour::Mark(mark)) = self.behaviour() { Some(mark) } else { None }
    }

    pub fn frees(&self) -> bool {
        matches!(self.behaviour(), Some(Behaviour::Free(_)))
    }

    /// The place of the last operand, if that is a condition which may be left out.
    pub fn optional_condition(&self) -> Option<usize> {
        match self {
            Op::Load(_) | Op::Linear(Linear::Load { .. }) | Op::Runtime(Routine::Take) => Some(1),
            Op::Store(_)
            | Op::Linear(Linear::Store { .. } | Linear::Accumulate { .. } | Linear::LoadAtEdge)
            | Op::Runtime(Routine::Accumulate { .. }) => Some(2),
            Op::Linear(Linear::LoadWithin) => Some(3),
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
            Op::Register(_) | Op::Runtime(Routine::SharedShadow) => true,
            Op::Identity
            | Op::Shuffle(_)
            | Op::SwapBytes
            | Op::Runtime(
                Routine::GlobalShadow | Routine::ThreadShadow | Routine::SpareShadow | Routine::Hide,
            ) => true,
            Op::External(external) => external.behaviour == Behaviour::Arithmetic && !external.side_effects,
            _ => false,
        }
    }
}
