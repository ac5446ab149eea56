//! The limits of OpenMP teams, of GPUs and of checkpoints, each with its message and its remedy.

/// What the user is told about a fault.
pub struct Wording {
    /// What is wrong.
    pub message: String,
    /// What the user can do about it.
    pub remedy: String,
}

impl Wording {
    fn new(message: impl Into<String>, remedy: &str) -> Wording {
        Wording { message: message.into(), remedy: remedy.to_owned() }
    }
}

/// What the derivative of an OpenMP region cannot do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TeamLimit {
    /// Threads pass active values through volatile or atomic accesses, whose order the reverse sweep cannot
    /// repeat.
    Order,
    /// Threads call MPI.
    Message,
    /// Threads call a custom rule that takes pointers.
    Rule,
}

impl TeamLimit {
    pub(super) fn wording(self) -> Wording {
        let (what, remedy) = match self {
            TeamLimit::Order => (
                "pass active values through volatile or atomic variables",
                "use `omp atomic`, `omp critical` or a barrier",
            ),
            TeamLimit::Message => ("call MPI", "communicate between the parallel regions"),
            TeamLimit::Rule => (
                "hand pointers to a custom rule, which would add to shared shadows in a race",
                "give the rule to a function of numbers, or to one around the region",
            ),
        };
        Wording::new(format!("cannot differentiate a parallel region whose threads {what}"), remedy)
    }
}

/// What a derivative on a GPU cannot do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeviceLimit {
    /// Threads are ordered by something other than barriers.
    Order,
    /// The engine cannot keep a shadow for this `__shared__` or `__device__` variable.
    SharedVariable(String),
    /// A warp shuffle moves something other than one whole `float` or `double`.
    Pieces,
    /// A `free` would have to wait for the end of the request.
    Free,
    /// The kernel cannot run a second time, for this reason.
    Replay(&'static str),
}

impl DeviceLimit {
    pub(super) fn wording(&self) -> Wording {
        match self {
            DeviceLimit::Order => Wording::new(
                "cannot differentiate threads that are ordered by fences, or by volatile or atomic accesses",
                "use `__syncthreads`, `__syncwarp`, shuffles and `atomicAdd`, or a second kernel",
            ),
            DeviceLimit::SharedVariable(name) => Wording::new(
                format!("threads share `{name}`, and no shadow can be kept for it here"),
                "pass it with `enzyme_dup`, and a zeroed shadow that the threads share too",
            ),
            DeviceLimit::Pieces => Wording::new(
                "cannot differentiate device code that moves a number in parts",
                "move it as a whole `float` or `double`",
            ),
            DeviceLimit::Free => Wording::new(
                "cannot differentiate device code that frees memory which other threads can reach",
                "free it outside the function that is differentiated",
            ),
            DeviceLimit::Replay(what) => Wording::new(
                format!("the gradient of a launch runs the kernel again, and cannot, because {what}"),
                "give the kernel all its data through its arguments, or make the request within it",
            ),
        }
    }
}

/// Why a loop cannot be run again from a snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The loop has this effect, which must not happen twice.
    Effect(String),
    /// A heap block's lifetime crosses the boundary of an iteration.
    Lifetime,
    /// The loop uses tagged memory, which snapshots do not cover.
    Untyped,
    /// Memory that the loop reads may be freed before the reverse sweep.
    Vanishes,
    /// Code after the loop may overwrite what the loop reads.
    Overwrites,
    /// The program changes the rounding mode.
    Rounding,
    NotOutermost,
    /// The loop has several exits.
    Exits,
    /// The number of snapshots is not loop-invariant.
    Count,
    /// The request is split or nested.
    Request,
    Device,
}

impl Obstacle {
    /// The message is a clause about the loop, which the caller completes to a sentence.
    pub(crate) fn wording(&self) -> Wording {
        let (what, remedy) = match self {
            Obstacle::Effect(what) => {
                return Wording::new(
                    format!("running it again would repeat {what}"),
                    "move that out of the loop",
                );
            }
            Obstacle::Lifetime => (
                "this block is not allocated and freed within one iteration",
                "allocate the state before the loop",
            ),
            Obstacle::Untyped => (
                "it keeps active values in tagged memory",
                "`-Rpass=enzyme` says which memory that is; give it one type, and a shadow",
            ),
            Obstacle::Vanishes => (
                "what this reads may be gone by the reverse sweep",
                "copy it to the function's own heap first",
            ),
            Obstacle::Overwrites => {
                ("this later code may overwrite what it reads", "let the loop read a copy")
            }
            Obstacle::Rounding => (
                "this changes how its steps would round when they run again",
                "set the rounding mode before the request",
            ),
            Obstacle::NotOutermost => {
                ("it lies within another loop or a recursion", "mark the outermost loop")
            }
            Obstacle::Exits => {
                ("it can be left in more than one place", "put all the tests into its condition")
            }
            Obstacle::Count => {
                ("the number of snapshots may change while it runs", "put that number in a local variable")
            }
            Obstacle::Device => ("it runs on a GPU", "remove the mark"),
            Obstacle::Request => ("the request is split, or is itself differentiated", "remove the mark"),
        };
        Wording::new(what, remedy)
    }
}
