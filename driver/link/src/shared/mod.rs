//! Shared libraries whose code can be differentiated.
//!
//! Such a library keeps the frames of its objects. A derivative that is made from them at a later link finds the
//! library's private functions and variables at their offsets in the symbol table, which hold for as long as the
//! library's build id does.

mod needed;
mod symbols;

pub(crate) use needed::{Found, needed_by};
pub use symbols::{Library, Place};
