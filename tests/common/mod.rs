//! What the integration tests share: a scratch folder in which to run programs, and their outcomes.

#![allow(dead_code, unused_imports, reason = "each test executable uses its own part of this module")]

pub mod directives;
pub mod manual;
pub mod mpi;
mod outcome;
mod scratch;

pub use outcome::Outcome;
pub use scratch::Scratch;

use std::path::{Path, PathBuf};

pub const DRIVER: &str = env!("CARGO_BIN_EXE_enzyme-cc");
pub const ENGINE: &str = env!("CARGO_BIN_EXE_enzyme-cc-engine");
/// The compiler that the driver stands in for.
pub const CLANG: &str = "clang-22";
pub const LEVELS: [&str; 4] = ["-O0", "-O1", "-O2", "-O3"];

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
