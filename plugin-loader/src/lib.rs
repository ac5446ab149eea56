//! Gets the engine into a host: as a pass plugin for clang and `opt`, and as a tool on bitcode.

mod guard;
mod plugin;
pub mod tool;
