//! The limits of OpenMP teams, of GPUs and of marked loops, each with its message and its remedy.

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
    /// Threads meet after others have left.
    Departure,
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
            DeviceLimit::Departure => Wording::new(
                "cannot differentiate this meeting of threads, because some may have left the function or the loop",
                "let all threads come here, and put the work of those that have none under an `if`",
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

/// Why a marked loop cannot run again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The named function may overwrite an active array, or one that a library or a rule reads.
    Overwrites(String),
    /// Threads make a call whose result would have to be transcribed.
    EffectInTeam,
    /// A block outlives its step, and cannot be given the same address again.
    Lifetime,
    /// Active bytes come back from a file.
    File,
    /// The program changes the rounding mode.
    Rounding,
    /// Each thread of a team runs the loop, and they depend on each other.
    InTeam,
    ThreadLocal,
    /// In forward mode, a rule writes tangents that cannot be watched.
    Rule,
    /// The loop's derivatives are of a kind whose convergence is not measured.
    Kind,
    /// The request is nested, and needs tags.
    Tags,
    /// The request is nested in one in reverse mode.
    UnderReverse,
    /// The request is nested by way of a pointer.
    Unforeseen,
    Device,
}

impl Obstacle {
    /// The message is a clause about the loop, which the caller completes to a sentence.
    pub(crate) fn wording(&self) -> Wording {
        let (what, remedy) = match self {
            Obstacle::Overwrites(name) => {
                return Wording::new(
                    format!("`{name}` may overwrite memory that this reads, and does not say which bytes"),
                    "compile that function with enzyme-cc, give it a buffer of its own, or call it outside the loop",
                );
            }
            Obstacle::EffectInTeam => (
                "its threads use what a call with side effects gives, and would not get that again",
                "make the call before the parallel region, and copy its results to an array",
            ),
            Obstacle::Lifetime => (
                "this block outlives its step, and comes from a parallel region, a custom rule or an inner request",
                "allocate it before the loop",
            ),
            Obstacle::File => ("it reads active values back from a file", "keep them in memory"),
            Obstacle::Rounding => (
                "this changes how its steps would round when they run again",
                "set the rounding mode before the request",
            ),
            Obstacle::InTeam => (
                "each thread of a parallel region runs it, and they wait for each other or share what it reads",
                "put the parallel region inside the loop",
            ),
            Obstacle::ThreadLocal => {
                ("its threads keep active values in thread-local variables", "use private variables")
            }
            Obstacle::Rule => (
                "in forward mode, a custom rule with pointers writes tangents out of sight",
                "use reverse mode, or give the rule to a function of numbers",
            ),
            Obstacle::Kind => {
                ("its state is neither `float`, `double` nor `long double`", "use one of those")
            }
            Obstacle::Tags => (
                "the request is nested, and the loop keeps active values in tagged memory",
                "remove the mark, or give that memory one type and a shadow; `-Rpass=enzyme` says which it is",
            ),
            Obstacle::UnderReverse => (
                "its derivative is itself differentiated in reverse mode",
                "make the outer request in forward mode, or use `root`",
            ),
            Obstacle::Unforeseen => (
                "its derivative is differentiated again, through a pointer to a function",
                "let the outer request's function call the inner one by name",
            ),
            Obstacle::Device => ("it runs on a GPU, or launches a kernel", "remove the mark"),
        };
        Wording::new(what, remedy)
    }
}
