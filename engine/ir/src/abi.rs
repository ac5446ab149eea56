//! Numbers that derivatives pass to the runtime, or get from it. The runtime's C headers are generated from these.

/// The bits of the phase that a library's hook is called with.
pub mod hook_phase {
    /// The library's routine has run. Without this bit, it is about to.
    pub const AFTER: u64 = 1;
    /// The hook tapes its steps for the reverse sweep. Without this bit, it computes tangents at once.
    pub const REVERSE: u64 = 2;
}

/// Stands for all threads of a GPU's block at a barrier. No mask of a warp's lanes is this large.
pub const WHOLE_BLOCK: u64 = 1 << 32;

/// What the schedule of a checkpointed loop asks for next.
#[derive(Clone, Copy)]
pub enum CheckpointAction {
    /// The whole loop has been reversed.
    Finish,
    /// Run one iteration without derivatives.
    Advance,
    /// Run both sweeps of one iteration.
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
