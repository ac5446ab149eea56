//! Serves the derivative requests in an LLVM module.
//!
//! For each request: `request` reads it, `prepare` simplifies copies of the functions that it
//! reaches, `lift` turns those into the engine's IR, the engine differentiates, and `lower` turns
//! the result back. This crate does not know how a derivative is made.

pub mod across;
mod annotations;
mod binding;
mod calls;
mod custom;
mod device;
mod effects;
mod explain;
mod fortran;
mod handles;
mod inspect;
mod level;
mod libraries;
mod lift;
mod lower;
mod names;
mod openmp;
mod pass;
mod passive;
mod prepare;
mod report;
mod request;
mod rust;
mod server;
mod startup;
pub mod stopwatch;
mod support;
mod views;

pub use binding::{generate_unoptimised_code, register_pass, stop_host};
pub use enzyme_cc_protocol::Settings;
pub use pass::{differentiate, guarded, has_requests, keep_device_code};
