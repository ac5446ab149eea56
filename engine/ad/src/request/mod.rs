//! What the host asks for. The *host* is the compiler around the engine.
//!
//! The first function of the program is its *root*. The root returns nothing, and all its derivatives travel
//! through memory: the host passes by-value inputs and the result by address. The root of the derivative
//! takes the same parameters, and then a shadow for each that has one.
//!
//! A [`Request`] states facts about the call and the user's settings. What follows from those for each pass
//! is derived in one place, `capabilities.rs`.

mod capabilities;
pub mod uniformity;

use crate::ir::{Global, GlobalId, Handle, Type};
use crate::request::uniformity::{Axes, Uniformity};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    Forward,
    #[default]
    Reverse,
}

/// Which memory is tagged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Shadows {
    /// Only the memory that cannot be proved to have a shadow of its own shape.
    #[default]
    Auto,
    /// All active memory, if the request allows tags.
    Tagged,
    /// None: what would need tags is refused, or checked at run time.
    Direct,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    pub mode: Mode,
    pub parameters: Vec<Parameter>,
    /// The number of directions, which is more than one in vector mode.
    pub width: u32,
    /// The two sweeps are separate calls. The caller's memory may change between them, and the reverse
    /// sweep may run more than once.
    pub is_split: bool,
    /// The second half of a split request may be in forward mode. That runs the function again, so the first
    /// half keeps a journal of the memory that it has read.
    pub keeps_journal: bool,
    /// The derivative will itself be differentiated, so it must keep to what the engine can follow.
    pub is_nested: bool,
    /// One of the requests that differentiate it is in reverse mode.
    pub is_under_reverse: bool,
    /// The host's constant that names the folder for snapshots which do not fit their budget.
    pub snapshot_folder: Option<Handle>,
    /// The bytes within which to checkpoint the loop that tapes most, if no loop is marked.
    pub tape_budget: Option<u64>,
    /// The host may turn accesses into calls, and trace derivatives from loads to stores. So the tape should
    /// hold neither addresses nor active values, and addresses should not be compared.
    pub has_views: bool,
    /// Zero times anything is zero, in every product.
    pub strong_zero: bool,
    pub shadows: Shadows,
    /// A pointer that is passed as its own shadow is constant.
    pub runtime_activity: bool,
    /// The host can ask again once it has seen more of the program.
    pub can_wait: bool,
    /// The host has given the functions of strings their bodies, as far as it can.
    pub follows_strings: bool,
    /// Why functions have no body, for messages.
    pub absences: std::rc::Rc<crate::diagnose::refusal::Absences>,
    /// Some of the request's memory may be a GPU's, which only copies, fills and launches can reach.
    pub has_gpu_memory: bool,
    /// The threads of an OpenMP team may make the request at once, on the same shadows.
    pub is_in_team: bool,
    /// The root reaches much code through many function pointers, so an analysis is unlikely to prove
    /// anything.
    pub is_framework: bool,
    /// The host wants all remarks about the source.
    pub explains: bool,
    /// The host's function that stops the program at a NaN or infinite derivative: see `linearise::traps`.
    pub trap: Option<Handle>,
    /// The host's function that is told of each access: see `linearise::probe`.
    pub probe: Option<Handle>,
    /// Present if many threads of a GPU make the request at once.
    pub kernel: Option<Kernel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// The axes whose indices the kernel may read. Those along x always count as read.
    pub axes: Axes,
    /// The host has run the primal kernel before, and runs the gradient on copies of the inputs.
    pub is_replayed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub activity: Activity,
    /// The parameter points at the host's copy of a value, or at the host's place for the result.
    pub is_by_value: bool,
    /// What the caller knows about where the pointer leads.
    pub identity: Identity,
    pub shadow_identity: Identity,
    /// How many bytes the shadow is known to have.
    pub shadow_size: Option<u64>,
    /// Types that the caller knows to start at the pointer.
    pub pointee: Vec<Type>,
    /// In a kernel: how the shadow differs between threads, or how the primal does if there is no shadow.
    pub uniformity: Uniformity,
    /// In a kernel or a team: the shadow is a variable of the thread's own, or the primal is if there is no
    /// shadow.
    pub is_local: bool,
    /// While the kernel runs, the shadow is only reached through this parameter.
    pub has_sole_shadow: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Activity {
    #[default]
    Constant,
    Duplicated,
    /// Duplicated, and the caller has no use for the primal memory, which may not even exist.
    ShadowOnly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Identity {
    #[default]
    Unknown,
    /// No other pointer reaches this memory.
    Unique,
    /// Within a variable or a heap block. Different numbers mean different ones.
    Object(u32),
    /// So many bytes into a global.
    Global(GlobalId, i64),
}

impl Parameter {
    /// Whether the parameter is this whole global, and its shadow can stand for all of it.
    pub(crate) fn is_whole(&self, id: GlobalId, global: &Global) -> bool {
        let mut element = &global.ty;
        while let Type::Array(_, inner) = element {
            element = inner;
        }
        // The address of a record may be meant as that of its first member.
        let has_whole_shadow =
            !element.is_aggregate() || self.shadow_size.is_some_and(|size| size >= global.ty.size());
        self.identity == Identity::Global(id, 0) && has_whole_shadow
    }
}
