//! What is installed: clang, the plugin, and the files that users' projects consume.

pub mod aliases;
pub mod cmake;
pub mod modules;
pub mod resources;
pub mod toolchain;
