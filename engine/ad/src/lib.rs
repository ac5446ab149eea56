//! The differentiation engine of enzyme-cc. It does no I/O and knows nothing of LLVM.
//!
//! | Module | Job |
//! |---|---|
//! | [`diagnose`] | Refusals, remarks and the trace |
//! | [`request`] | What the host asks for, and what that allows |
//! | `analysis` | Where pointers lead, what is active, what needs tags, what threads share |
//! | `linearise` | Adds linear operations on tangents |
//! | `opt` | Removes dead code, and rewrites loops |
//! | `marks` | Prepares marked loops to run again |
//! | `forward`, `reverse` | Run the linear operations as they stand, or transposed |
//! | `pipeline` | [`differentiate`], which runs all of these |

mod analysis;
pub mod diagnose;
mod findings;
mod forward;
mod linearise;
mod marks;
mod opt;
mod pipeline;
pub mod request;
mod reverse;
pub mod sparse;

pub use analysis::threads;
pub use enzyme_cc_ir::{self as ir, flow, rules};

pub use findings::{describe, findings};
pub use pipeline::{Derivative, Observer, differentiate, with_varied_operands};

use diagnose::trace::check;
