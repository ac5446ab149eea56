//! Names, sizes and numbers on which the runtime and the code that calls it must agree.
//!
//! The build script generates the runtime's `abi/` headers from these, and from those of [`enzyme_cc_ir`]. Where a size
//! is that of a C struct, the runtime asserts it.

/// How the symbol of each public routine starts.
pub const PREFIX: &str = "__enzyme_cc_";

/// The words of a `Context` on a CPU. A GPU's is smaller.
pub const CONTEXT_WORDS: u64 = 17;
/// The bytes of a tape's `Chunk` before its data.
pub const CHUNK_HEADER: u64 = 48;
/// The largest alignment of a thunk's slots, which may be read in whole registers and as aligned vectors.
pub const SLOT_ALIGN: u64 = 64;
/// Each argument of a kernel's derivative starts at a multiple of this, within its block.
pub const KERNEL_SLOT: u64 = 16;
/// How many copies of the block of shadows a kernel's gradient gets.
pub const SHADOW_COPIES: u64 = 64;
/// How far behind a kernel's address on the host its copies are registered: with a log, and with few registers.
pub const LOGGING_KERNEL: u64 = 3;
/// See [`LOGGING_KERNEL`].
pub const BOUNDED_KERNEL: u64 = 4;
/// The words before the entries of a kernel's log.
pub const LOG_HEADER: u64 = 2;
/// The words of the `Argument` through which a library's hook gets each operand.
pub const ARGUMENT_WORDS: u64 = 9;
/// The words of the `Record` in which the check against finite differences counts a request's calls.
pub const CHECK_RECORD_WORDS: u64 = 2;
/// The most numbers that the arms of a branch may yield, in a trial of whether one is a shortcut.
pub const MOST_RESULTS: usize = 32;
/// What a trial is given in place of a float's kind, for a store of anything else.
pub const NOT_A_FLOAT: i32 = -1;

/// The convention by which a program calls a library's routine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    C,
    Fortran,
    Lapacke,
    LapackeWork,
    /// The runtime's own, in which each matrix has two strides, a [`Part`] and a [`Rest`].
    Strided,
}

/// The elements of a matrix that are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    Lower,
    Upper,
}

/// What a matrix has outside its [`Part`], and on its diagonal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Zeros,
    /// The transpose of the part.
    Mirror,
    /// Zeros outside, and ones on the diagonal.
    Unit,
    /// Zeros outside and on the diagonal.
    Strict,
    /// The conjugate transpose of the part. The diagonal is real.
    Hermitian,
}

/// Where a thread may wait for others, or let them go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meeting {
    Event,
    /// It signals to another thread, or waits for a signal.
    Waking,
    /// Returns a mark, for the end of a scope of threads.
    ScopeStart,
    /// The thread is to be joined where the scope ends.
    Detaching,
    /// Joins the threads that have been started and detached since the mark.
    ScopeEnd,
    Joining,
    // At each of the rest, the thread may run tasks.
    TaskWait,
    TaskYield,
    Dependences,
    GroupEnd,
    /// Comes before each barrier of a team, and at its end.
    TeamEnd,
}
