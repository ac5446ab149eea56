//! What the host asks for.
//!
//! The root of the program returns nothing, and all its derivatives travel through memory: the host
//! passes by-value inputs and the result by address. The root of the derivative takes the same
//! parameters, and then a shadow for each that has one.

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
    /// That which nothing is proved about.
    #[default]
    Auto,
    /// All that can be.
    Tagged,
    /// None: what would need tags is refused, or checked at run time.
    Direct,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    pub mode: Mode,
    pub parameters: Vec<Parameter>,
    /// How many directions there are.
    pub width: u32,
    /// The two sweeps are separate calls. The caller's memory may change between them, and the reverse
    /// sweep may run more than once.
    pub is_split: bool,
    /// The second half may be in forward mode.
    pub keeps_journal: bool,
    /// The derivative will itself be differentiated, so it must keep to what the engine can follow.
    pub is_nested: bool,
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
    pub absences: std::rc::Rc<crate::diagnose::refusal::Absences>,
    /// Some of its memory may be a GPU's, which only copies, fills and launches can reach.
    pub has_gpu_memory: bool,
    /// The threads of an OpenMP team may make the request at once, on the same shadows.
    pub is_in_team: bool,
    /// It reaches much code through many pointers, of which an analysis is unlikely to prove anything.
    pub is_framework: bool,
    /// The host wants the facts about the source.
    pub explains: bool,
    /// The host's function that stops the program at a spoilt derivative: see `traps`.
    pub trap: Option<Handle>,
    /// The host's function that hears of each access: see `linearise::probe`.
    pub probe: Option<Handle>,
    /// Present if many threads of a GPU make the request at once.
    pub kernel: Option<Kernel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// Those whose indices it may read. It is taken to read those along x.
    pub axes: Axes,
    /// The host has run its primal before, and runs the gradient on copies of the inputs.
    pub is_replayed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub activity: Activity,
    /// It points at the host's copy of a value, or at its place for the result.
    pub is_by_value: bool,
    /// What the caller knows about where the pointer leads.
    pub identity: Identity,
    pub shadow_identity: Identity,
    pub shadow_size: Option<u64>,
    /// Types that the caller knows to start at the pointer.
    pub pointee: Vec<Type>,
    /// In a kernel: how it differs between threads, or how its shadow does if it has one.
    pub uniformity: Uniformity,
    /// In a kernel or a team: its shadow is the thread's own variable, or it is itself if it has none.
    pub is_local: bool,
    /// While the kernel runs, its shadow is only reached through this parameter.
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
    /// Within a variable or a heap block, which is not that of any other number.
    Object(u32),
    /// So many bytes into a global.
    Global(GlobalId, i64),
}

impl Parameter {
    /// Whether the parameter is this global, and its shadow is known to be as large.
    pub(crate) fn is_whole(&self, id: GlobalId, global: &Global) -> bool {
        let uniform = |mut ty: &Type| loop {
            match ty {
                Type::Array(_, element) => ty = element,
                other => return !other.is_aggregate(),
            }
        };
        self.identity == Identity::Global(id, 0)
            && (uniform(&global.ty) || self.shadow_size.is_some_and(|size| size >= global.ty.size()))
    }
}
