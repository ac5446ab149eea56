//! What a function may do whose body is out of sight.

use super::{FloatKind, Handle, Type};
use serde::{Deserialize, Serialize};

/// The name of an atomic operation that may take a lock of the program's own making.
pub const ATOMIC_EXCHANGE: &str = "an atomic exchange";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Behaviour {
    /// Returns a new block, whose size is the product of the listed arguments.
    Allocate { size: Vec<u32>, align: Option<u32>, zeroed: bool },
    /// Releases the block that is its first argument.
    Free(Release),
    /// Returns how many bytes of the block can be used.
    BlockSize,
    /// Returns the memory of a new exception, or of the one that is being caught.
    Exception { is_caught: bool },
    /// Reserves bytes on an inner derivative's tape, or gives back those that have the same mark.
    Tape { is_push: bool, mark: u64 },
    /// The user gives its derivative. It returns nothing, and all its floats are behind its pointers.
    Rule(Rule),
    /// It belongs to BLAS or to MPI. All its floats are behind its pointers.
    Hooked(Hook),
    /// Computes on integers, or turns floats into integers or truth values. Touches no memory.
    Arithmetic,
    /// Carries no derivative. It may read through any argument.
    Passive(Writes),
    /// Waits for the other threads of a team or of a GPU's block, or for the lanes of the warp that its argument names.
    Barrier { of_warp: bool },
    /// Takes a lock, or releases one.
    Lock { is_taken: bool },
    /// Returns the first iteration of a thread's share of a loop, or of one of several chunks.
    Share { is_chunk: bool },
    /// Says something about the loop around it. Touches no memory.
    Mark(Mark),
    /// Reports an access to an inner derivative's marked loop. It takes that derivative's context, and then the operands
    /// of `Looping::Cover` or `Looping::CoverRuns`.
    Cover,
    /// Says that its first argument points at so many bytes of this scalar type.
    Declare(Type),
    /// May do anything with its arguments, so it must not meet a derivative.
    Unknown { reads: bool, writes: bool, why: Opacity },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mark {
    /// The loop is to be reversed from as many snapshots as the argument says.
    Checkpoints,
    /// The same, from as many as fit into so many bytes.
    Budget,
    /// The loop iterates to a fixed point. The argument is the tolerance of its derivative.
    Steady,
    /// Returns its argument, which says whether a steady loop is now bound to end.
    Test,
    /// Whether this code runs only to advance a marked loop, and will not be reversed.
    IsAdvancing,
    /// Returns its argument, plus the number of requests that differentiate it.
    Order,
    /// Stands for `Looping::Target` until the program is linearised.
    Target,
    /// Stands for `Looping::EndStep` likewise.
    EndStep,
}

impl Mark {
    /// Whether it is one of those that the user writes.
    pub fn marks_loop(self) -> bool {
        matches!(self, Mark::Checkpoints | Mark::Budget | Mark::Steady)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Release {
    Now,
    /// When an inner derivative ends. The call is that derivative's `Routine::Defer`.
    Deferred,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    /// Does what the call does. In reverse mode it also fills a record.
    pub forward: Handle,
    /// The function that takes that record in the reverse sweep, and the record's size.
    pub reverse: Option<(Handle, u64)>,
    /// The user's function takes pointers, so it may have effects.
    pub has_pointers: bool,
    /// The operands through which the reverse function reads the primal's memory.
    pub rereads: Vec<u32>,
    /// It leaves a pointer behind its last argument.
    pub returns_pointer: bool,
    /// It launches a kernel, which may read and write derivatives wherever its arguments lead.
    pub is_launch: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hook {
    /// The host's function that follows the call on the shadows.
    pub function: Handle,
    /// One for each operand.
    pub roles: Vec<Role>,
    /// Derivatives pass to and from other processes. The hook then also makes the call itself.
    pub communicates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Integers or handles that are read.
    Input,
    /// Integers or handles that are written.
    Output,
    Numbers(Numbers),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Numbers {
    pub reads: bool,
    pub writes: bool,
    /// Absent if only the running program knows whether they are floats.
    pub kind: Option<FloatKind>,
    /// The call itself says that they are integers.
    pub are_integers: bool,
    /// In bytes.
    pub size: Option<u64>,
}

impl Hook {
    pub fn arrays(&self) -> impl Iterator<Item = (usize, Numbers)> {
        let numbers = |(index, role): (usize, &Role)| {
            if let Role::Numbers(it) = role { Some((index, *it)) } else { None }
        };
        self.roles.iter().enumerate().filter_map(numbers)
    }
}

/// Where a passive function writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Writes {
    Nothing,
    /// The library's own object (a stream, a lock), which is the first argument, with its
    /// size if that is known.
    Object(Option<u64>),
    /// A string of this size, which is the first argument. It may copy bytes from behind the others.
    Text(u64),
    /// The Fortran array whose descriptor is this argument. It may allocate that.
    Described(u32),
    /// Text or a single number, through each argument from the first given up to the second.
    Values(u32, u32),
    /// As many items as it returns, to `buffer`. Without `size`, the items are bytes.
    Items {
        buffer: u32,
        size: Option<u32>,
        file: File,
    },
    /// As many bytes as the argument `length` says, to `buffer`. They may be copies of what its arguments lead to.
    Bytes {
        buffer: u32,
        length: u32,
    },
    /// The floating-point environment, which says how results are rounded. It may save the old one behind an argument.
    Environment,
    /// Nothing, but it returns a byte of a file.
    Character(File),
    /// A file. Its bytes are behind the argument `source`, and as many as the product of the listed ones. If none is
    /// listed, the argument is the byte itself.
    File {
        source: u32,
        factors: [Option<u32>; 2],
        file: File,
    },
    /// Integers and handles, through any argument.
    Handles,
    /// So many bytes of integers through the first argument.
    Integer(u64),
    /// Whatever its arguments lead to. The user has said that it is inactive.
    Anything,
}

impl Writes {
    pub fn size_of_object(self) -> Option<u64> {
        match self {
            Writes::Object(size) => size,
            Writes::Text(size) => Some(size),
            _ => None,
        }
    }
}

/// How a call names a file: by which of its arguments, and as what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum File {
    Descriptor(u32),
    Stream(u32),
    Unknown,
}

/// Why we cannot see what something does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Opacity {
    NoBody,
    /// The linker may choose another body.
    Replaceable,
    Variadic,
    /// It is called with other types than it was defined with.
    Mismatched,
    /// A call through a pointer, where no function in sight could be the target.
    Indirect,
    /// A call through a pointer, once the functions in sight have been tried.
    OtherTarget,
    Assembly,
    /// An instruction or intrinsic without a rule.
    Instruction,
    /// It orders memory between threads that do not wait for each other.
    Fence,
    /// Threads meet at it after others have left, in a way that the reverse sweep could not repeat.
    Departure,
    /// It has a GPU do what a reverse sweep could not retrace.
    Unordered,
    /// It starts or orders threads in a way that a reverse sweep could not retrace.
    Threads,
    /// It belongs to MPI, and has no rule. If another process may use it to reach a derivative, it is refused whatever
    /// it carries.
    Message {
        may_match: bool,
    },
    /// It belongs to Fortran's runtime, which only touches what its arguments lead to.
    Runtime,
    /// It throws a pointer.
    ThrownPointer,
    /// It can return twice, as `vfork` does. No sweep can follow that, active or not.
    ReturnsTwice,
    /// It starts a coroutine. No sweep can follow that either.
    Coroutine,
    /// A derivative is itself being differentiated, and is split.
    Tape,
    /// It brings bytes of a file into memory, and does not say how many.
    Input,
}
