//! The limits of teams, of GPUs and of checkpoints, in words.

/// What the derivative of an OpenMP region cannot do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TeamLimit {
    Order,
    Message,
    Rule,
}

impl TeamLimit {
    /// What is wrong, and the remedy.
    pub(super) fn words(self) -> [&'static str; 2] {
        match self {
            TeamLimit::Order => [
                "pass active values through volatile or atomic variables",
                "use `omp atomic`, `omp critical` or a barrier",
            ],
            TeamLimit::Message => ["call MPI", "communicate between the parallel regions"],
            TeamLimit::Rule => [
                "hand pointers to a custom rule, which would add to shared shadows in a race",
                "give the rule to a function of numbers, or to one around the region",
            ],
        }
    }
}

/// What a derivative on a GPU cannot do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limit {
    Order,
    Twin(String),
    Pieces,
    Free,
    Replay(&'static str),
}

impl Limit {
    /// What is wrong, and the remedy.
    pub(super) fn words(&self) -> (String, &'static str) {
        match self {
            Limit::Order => (
                "cannot differentiate threads that are ordered by fences, or by volatile or atomic accesses"
                    .into(),
                "use `__syncthreads`, `__syncwarp`, shuffles and `atomicAdd`, or a second kernel",
            ),
            Limit::Twin(name) => (
                format!("threads share `{name}`, and no shadow can be kept for it here"),
                "pass it with `enzyme_dup`, and a zeroed shadow that the threads share too",
            ),
            Limit::Pieces => (
                "cannot differentiate device code that moves a number in parts".into(),
                "move it as a whole `float` or `double`",
            ),
            Limit::Free => (
                "cannot differentiate device code that frees memory which other threads can reach".into(),
                "free it outside the function that is differentiated",
            ),
            Limit::Replay(what) => (
                format!("the gradient of a launch runs the kernel again, and cannot, because {what}"),
                "give the kernel all its data through its arguments, or make the request within it",
            ),
        }
    }
}

/// Why a loop cannot be run again from a snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Effect(String),
    Lifetime,
    Untyped,
    Vanishes,
    Overwrites,
    Rounding,
    NotOutermost,
    Exits,
    Count,
    Request,
    Device,
}

impl Obstacle {
    /// What is wrong, and the remedy.
    pub(crate) fn words(&self) -> (String, &'static str) {
        let (what, remedy) = match self {
            Obstacle::Effect(what) => {
                return (format!("running it again would repeat {what}"), "move that out of the loop");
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
        (what.to_owned(), remedy)
    }
}
