//! Exact derivatives of Rust functions, on stable Rust. Build with `cargo enzyme`.
//!
//! [`gradient`], [`value_and_gradient`], [`jvp`] and [`jacobian`] take closures over slices.
//! [`autodiff_reverse`] and [`autodiff_forward`] put a derivative beside a function of any signature.
//! [`root`], [`steady_state`] and [`checkpoint`] serve solvers and long simulations.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod request;
mod shadow;
mod slices;
mod solvers;

pub use enzyme_autodiff_macros::{Shadow, autodiff_forward, autodiff_reverse};
pub use shadow::Shadow;
pub use slices::{Output, Real, gradient, jacobian, jvp, value_and_gradient};
pub use solvers::{
    __enzyme_checkpoint as checkpoint, __enzyme_checkpoint_within as checkpoint_within,
    __enzyme_steady_state as steady_state, root,
};

/// Runs `work`, and takes all that it computes for constant. The compiler does not look inside.
#[inline(never)]
pub fn inactive<R>(work: impl FnOnce() -> R) -> R {
    work()
}
