//! The command line: what clang takes, and the flags that are ours.

pub mod clang_options;
pub mod code_flags;
pub mod command_line;
pub mod keys;
pub mod response_files;
