//! What the driver does besides compiling.

pub mod doctor;
pub mod llvm_tools;
