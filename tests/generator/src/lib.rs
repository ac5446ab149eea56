//! Tests a differentiating compiler on generated programs, against an oracle that shares no code with it.
//!
//! A seed grows a [`Program`] from the grammar in `features/`. Plain clang runs it on dual numbers, which
//! gives inputs and the Jacobian there. The same program on `double`, with requests that check themselves
//! against that Jacobian, goes to the compiler under test. `docs/testing.md` is the manual.

mod campaign;
mod case;
mod catalogue;
mod coverage;
mod declarations;
pub mod fortran;
mod grammar;
mod grow;
mod oracle;
mod print;
mod random;
mod request;
mod selection;
mod shrink;
mod toolchain;
mod tree;
mod verdict;

pub use campaign::{Campaign, Summary};
pub use case::Case;
pub use coverage::covering_seeds;
pub use random::Random;
pub use selection::Selection;
pub use toolchain::Toolchain;
pub use tree::Program;
pub use verdict::{Failure, Verdict};
