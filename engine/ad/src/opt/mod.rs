//! Optimisations of the linearised program, and the tools that they share with the two modes.
//!
//! The passes are [`prune`], which eliminates dead code, [`relax`], which frees unobserved arithmetic for vectors, and the table of rewrites in [`loops`].

pub mod edit;
pub mod liveness;
pub mod loops;
pub mod prune;
pub mod relax;
pub mod writes;
