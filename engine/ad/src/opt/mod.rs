//! Optimisations of the linearised program, and the tools that they share with the two modes.
//!
//! | Pass | Job |
//! |---|---|
//! | [`prune`] | Eliminates dead code |
//! | [`relax`] | Frees unobserved arithmetic for vectors |
//! | [`loops`] | A table of rewrites |
//! | [`guards`] | Takes the guards off products in scalar code, once the derivative is made |

pub mod edit;
pub mod guards;
pub mod interface;
pub mod liveness;
pub mod loops;
pub mod mem2reg;
pub mod prune;
pub mod relax;
pub mod writes;
