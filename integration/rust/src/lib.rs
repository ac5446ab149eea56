//! Exact derivatives of Rust functions, on stable Rust. Build with `cargo enzyme`, which comes with `enzyme-cc`.
//!
//! ```
//! let area = |sides: &[f64]| sides[0] * sides[1];
//! assert_eq!(enzyme_autodiff::gradient(area, &[2.0, 3.0]), [3.0, 2.0]);
//! ```
//!
//! | For | Use |
//! |---|---|
//! | One output | [`gradient`], [`value_and_gradient`], [`hessian`], [`hvp`] |
//! | Several outputs | [`jvp`], [`vjp`], [`jacobian`], [`sparse_jacobian`] |
//! | A function of any signature | [`autodiff_reverse`], [`autodiff_forward`] |
//! | Solvers and long simulations | [`root`], [`steady_state`], [`checkpoint`] |
//! | Code that is not to be differentiated | [`inactive`], [`with_derivative`] |
//!
//! The features `glam`, `nalgebra`, `ndarray` and `num-complex` implement [`Shadow`] and [`Point`] for those crates.

#![warn(missing_docs)]

mod gradients;
mod jacobians;
mod other_crates;
#[doc(hidden)]
pub mod request;
mod rules;
mod shadow;
mod solvers;
mod sparse;
#[cfg(cargo_enzyme)]
mod threads;

pub use enzyme_autodiff_macros::{Shadow, autodiff_forward, autodiff_reverse};
pub use gradients::{Point, Real, gradient, hessian, hvp, value_and_gradient};
pub use jacobians::{Output, jacobian, jvp, vjp};
pub use rules::with_derivative;
pub use shadow::Shadow;
pub use solvers::{
    __enzyme_checkpoint as checkpoint, __enzyme_checkpoint_within as checkpoint_within,
    __enzyme_steady_state as steady_state, root,
};
pub use sparse::sparse_jacobian;

/// Runs `work`, and takes all that it computes for constant. The compiler does not look inside.
///
/// ```
/// use enzyme_autodiff::{gradient, inactive};
/// assert_eq!(gradient(|x: &[f64]| x[0] * inactive(|| x[0]), &[3.0]), [3.0]);
/// ```
#[inline(never)]
pub fn inactive<R>(work: impl FnOnce() -> R) -> R {
    work()
}
