//! What is installed: clang, the plugin, and the files that users' projects consume.

pub mod aliases;
pub mod cmake;
pub mod modules;
mod mpi_f08;
pub mod resources;
pub mod toolchain;
