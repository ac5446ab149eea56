//! Optimisations of the linearised program. Both modes profit from them.

pub mod loops;
pub mod prune;
