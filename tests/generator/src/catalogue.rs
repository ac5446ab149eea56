//! Every feature, parsed once. The few that mean something to the code are named here.

use crate::grammar::{self, Feature, Kind, Rule, Sort};
use std::sync::LazyLock;

/// Arithmetic and assignment, which every program has. A file may add sorts to it that several features share.
pub const CORE: &str = "core";
/// The arguments of the request may overlap.
pub const ALIASING: &str = "aliasing";
/// The other files may be linked from an archive.
pub const ARCHIVES: &str = "archives";
/// Needs a processor that has it.
pub const AVX: &str = "avx";
/// The derivative of such a loop cannot be differentiated in reverse mode.
pub const STEADY_STATES: &str = "steady-states";
/// Each request is also made with `failing` set, and always under the sanitizers.
pub const ESCAPING_EXCEPTIONS: &str = "escaping-exceptions";
/// A request that starts threads can be neither split nor nested.
pub const THREADS: [&str; 2] = ["threads", "std-threads"];
/// Needs OpenMP. The oracle does without, and so runs each task at once.
pub const TASKS: &str = "tasks";
/// A program has features of at most one of these groups. A loop with jobs cannot run again from a snapshot, and libomp
/// fails an assertion of its own when a thread ends that has run tasks.
pub const EXCLUSIVE: [&[&str]; 3] = [&THREADS, &[TASKS], &["checkpoints", STEADY_STATES]];
/// Derivatives are only as precise as `float`.
pub const SINGLE_PRECISION: [&str; 3] = ["float", "floats-in-integers", "float-bytes"];
/// Numbers may be moved in parts, which a nested request cannot always follow.
pub const IN_PARTS: [&str; 5] = ["variant", "byte-swaps", "byte-buffers", "string-buffers", "char-vectors"];

const FILES: [&str; 16] = [
    include_str!("../features/core.txt"),
    include_str!("../features/control.txt"),
    include_str!("../features/kernels.txt"),
    include_str!("../features/memory.txt"),
    include_str!("../features/state.txt"),
    include_str!("../features/prepared.txt"),
    include_str!("../features/carriers.txt"),
    include_str!("../features/offsets.txt"),
    include_str!("../features/bytes.txt"),
    include_str!("../features/numbers.txt"),
    include_str!("../features/files.txt"),
    include_str!("../features/classes.txt"),
    include_str!("../features/exceptions.txt"),
    include_str!("../features/containers.txt"),
    include_str!("../features/utilities.txt"),
    include_str!("../features/threads.txt"),
];

static FEATURES: LazyLock<Vec<Feature>> =
    LazyLock::new(|| FILES.into_iter().flat_map(grammar::parse).collect());

pub fn features() -> &'static [Feature] {
    &FEATURES
}

pub fn simplest(sort: Sort) -> impl Iterator<Item = &'static Rule> {
    let rules = features().iter().flat_map(|feature| &feature.rules);
    rules.filter(move |rule| rule.sort == sort && rule.kind == Kind::Simplest)
}
