//! Numbers that derivatives pass to the runtime, or get from it. The runtime's C headers are generated from these.

/// The bits of the phase that a library's hook is called with.
pub mod hook_phase {
    /// The library's routine has run. Without this bit, it is about to.
    pub const AFTER: u64 = 1;
    /// The hook tapes its steps for the reverse sweep. Without this bit, it computes tangents at once.
    pub const REVERSE: u64 = 2;
    /// An outer request differentiates the hook in reverse mode.
    pub const UNDER_REVERSE: u64 = 4;
    /// The last array is no operand of the routine's, but stands for memory that earlier calls were given.
    pub const REMEMBERED: u64 = 8;
}

/// Stands for all threads of a GPU's block at a barrier. No mask of a warp's lanes is this large.
pub const WHOLE_BLOCK: u64 = 1 << 32;

/// The bits that describe a marked loop.
pub mod traits {
    /// It iterates to a fixed point. Without this bit, it has checkpoints.
    pub const STEADY: u64 = 1;
    /// The request is in forward mode.
    pub const FORWARD: u64 = 2;
    /// An outer request in forward mode adds tangents to it.
    pub const NESTED: u64 = 4;
    /// Its mark gives bytes, and not a number of snapshots.
    pub const HAS_BUDGET: u64 = 8;
    /// It allocates or frees blocks that outlive a step.
    pub const KEEPS_BLOCKS: u64 = 16;
    /// Reversing a step leaves the state as it is.
    pub const REVERSAL_ONLY_READS: u64 = 32;
    /// Several steps will be reversed at once, and each is likely to tape no more than the state's size.
    pub const HAS_LIGHT_STEPS: u64 = 64;
}

/// The fields of the word that describes an access to a marked loop. Zero is a write to primal memory.
pub mod report {
    pub const IS_READ: u64 = 1;
    pub const IS_TAGGED: u64 = 2;
    /// The loop does not expect an outer request.
    pub const IS_SEALED: u64 = 4;
    /// Where the kind of the derivatives starts, if it writes some.
    pub const KIND_BIT: u64 = 4;
    /// Where a number starts that is zero for the primal, and tells the derivatives of nested requests apart.
    pub const ORDER_BIT: u64 = 8;
    /// Where a number starts that stands for the instruction. The runtime uses those below [`FIRST_SITE`].
    pub const SITE_BIT: u64 = 16;
    pub const FIRST_SITE: u64 = 3;
    /// How many the engine uses.
    pub const ENGINES_SITES: u64 = 509;

    /// A write to derivatives of this kind.
    pub const fn of_derivatives(kind: crate::FloatKind) -> u64 {
        1 << ORDER_BIT | (kind as u64) << KIND_BIT
    }

    /// The reports that an outer request makes of this one: of the same bytes, and of their tangents.
    pub const fn of_outer_request(inner: u64) -> [u64; 2] {
        let order = (inner % (1 << SITE_BIT)) >> ORDER_BIT << ORDER_BIT;
        [inner + order, inner + order + (1 << ORDER_BIT)]
    }
}

/// The exits of a marked loop are numbered from one. Those from this number on cannot be made to go on.
pub const OTHER_EXIT: u64 = 1 << 20;
/// The target of a step that must reach the latch.
pub const NO_EXIT: u64 = OTHER_EXIT - 1;

/// What the driver of a marked loop does next.
#[derive(Clone, Copy)]
pub enum Action {
    /// The whole loop has been reversed.
    Finish,
    /// Run one iteration without derivatives.
    Advance,
    /// Run both sweeps of one iteration, or of several.
    Reverse,
}

/// How a routine on tags is told which file is meant.
#[derive(Clone, Copy)]
pub enum FileHandle {
    Descriptor,
    Stream,
    Unknown,
}

/// What a probe reports to the check against finite differences.
#[derive(Clone, Copy)]
pub enum ProbeEvent {
    Read,
    Write,
    /// The root has this argument.
    Argument,
    /// These bytes are the request's own, though an access may take them for the caller's.
    Own,
    Free,
    /// Active floats are compared. The address is a message, and the length the bits of their distance as a double.
    Compare,
}
