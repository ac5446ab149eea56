//! Gets the engine into a host: as a pass plugin for clang and `opt`, and as a tool on bitcode and links.

mod cache;
mod compile;
mod guard;
mod link;
mod plugin;
pub mod tool;
mod trace;
