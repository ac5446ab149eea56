//! What a call of a routine means to the engine, where the engine must not simply differentiate the routine's body.

use enzyme_cc_ir::Pattern;

/// A routine states its role in C, as in `ROLE(Passive)`. The engine meets routines in models, in the code that
/// preparation adds, and in an inner request's derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It may read memory, but its result has no derivative, and it writes nothing that a derivative depends on.
    Passive,
    /// Its result depends on its arguments alone, and has no derivative. A model attaches one.
    Exact,
    /// It returns its first argument.
    Identity,
    /// It has LAPACK write values without derivatives to the arrays that are its first four arguments.
    Decompose,
    /// Like `memmove`, except that the copy has no derivative.
    CopyValues,
    /// Stands for a `write` or a `read` that a library has made, and takes their arguments.
    WritesFile,
    ReadsFile,
    /// It writes four 64-bit integers behind its first argument: the bounds of a thread's part of an OpenMP loop.
    FillBounds,
    /// It returns the first iteration of a thread's share of a loop.
    ShareStart,
    /// It returns the first iteration of a chunk of a loop that is scheduled dynamically.
    ChunkStart,
    /// It takes the lock around the primal's atomic operations.
    Lock,
    /// It releases that lock.
    Unlock,
    /// Like `malloc`. Its first argument is the size.
    Allocate,
    /// Like `Allocate`, and the block holds zeros.
    AllocateZeroed,
    /// Like `free`.
    Free,
    /// It frees its first argument when the request ends.
    Defer,
    /// It reserves bytes of the tape. Its third argument pairs it with a `Pop`.
    Push,
    /// It returns the bytes that a `Push` has reserved.
    Pop,
    /// It handles the tape of a split request, which no outer request can follow.
    SplitTape,
    /// It tells a marked loop of an access. Its arguments are the context, an address, a length and a report.
    Cover,
    /// It works on tags, and is not inlined on its own account. An outer request differentiates its body.
    OnTags,
    /// Like `malloc`, through CUDA.
    GpuAllocate,
    /// Like `free`, through CUDA.
    GpuFree,
    /// Like `memmove`, for memory that may be a GPU's.
    GpuCopy,
    /// Like `memset`, for memory that may be a GPU's.
    GpuFill,
    /// It copies, clears or folds runs in memory that may be a GPU's. An outer request differentiates its body.
    GpuRuns,
    /// It shuffles a float among the lanes of a warp, and stays a call until all requests are served.
    Exchange(Pattern),
    /// It waits for the threads of a block, and likewise stays a call.
    Barrier,
}

impl Role {
    /// The role of the function with this symbol, which may be a declaration or a copy of a routine.
    ///
    /// The role goes with the name and not with the bitcode, so it also holds for the routines within a stored object.
    /// LLVM and the engine name a copy by adding a dot and more to the original's name.
    pub fn of(symbol: &str) -> Option<Role> {
        let symbol = symbol.split_once('.').map_or(symbol, |(original, _)| original);
        include!(concat!(env!("OUT_DIR"), "/roles.rs"))
    }

    /// Whether the routine calls CUDA, to handle memory.
    pub fn handles_gpu_memory(self) -> bool {
        matches!(self, Role::GpuAllocate | Role::GpuFree | Role::GpuCopy | Role::GpuFill | Role::GpuRuns)
    }
}

#[cfg(test)]
mod tests {
    use super::{Pattern, Role};

    #[test]
    fn definitions_declarations_and_copies_have_roles() {
        assert_eq!(Role::of("__enzyme_cc_push"), Some(Role::Push));
        assert_eq!(Role::of("__enzyme_cc_exchange_bfly_double"), Some(Role::Exchange(Pattern::Butterfly)));
        assert_eq!(Role::of("__enzyme_cc_fortran_multiple"), Some(Role::Identity));
        assert_eq!(Role::of("__enzyme_cc_passive_distance.12"), Some(Role::Passive));
    }

    #[test]
    fn the_start_of_a_name_gives_no_role() {
        assert_eq!(Role::of("__enzyme_cc_push_within"), None);
        assert_eq!(Role::of("__enzyme_cc_passive_invention"), None);
        assert_eq!(Role::of("push"), None);
    }
}
