//! Serves the derivative requests in an LLVM module.
//!
//! For each request: `request` reads it, `prepare` simplifies copies of the functions that it
//! reaches, `lift` turns those into the engine's IR, the engine differentiates, and `lower` turns
//! the result back. This crate does not know how a derivative is made.
//!
//! A module imports only those above it:
//!
//! | Module | Job |
//! |---|---|
//! | `effects` | What library functions do to memory |
//! | `inspect` | What unoptimised code shows |
//! | `runtime` | Links the runtime's routines into a module |
//! | `diagnose` | Errors, remarks and timings |
//! | `custom`, `languages`, `libraries` | What users' rules, front ends and libraries with derivatives need |
//! | `calls` | Says what each call is |
//! | `request`, `prepare`, `lift`, `lower`, `views` | The phases |
//! | `driver` | Takes each request of a module through the phases |
//! | `across` | Merges modules at link |
//! | `pass` | The entry point when compiling |

pub mod across;
mod calls;
mod custom;
mod diagnose;
mod driver;
mod effects;
mod inspect;
mod languages;
mod libraries;
mod lift;
mod lower;
mod pass;
mod prepare;
mod request;
mod runtime;
mod views;

use enzyme_cc_binding as binding;

pub use binding::{generate_unoptimised_code, register_pass, stop_host};
pub use diagnose::stopwatch;
pub use enzyme_cc_protocol::Settings;
pub use pass::{differentiate, guarded, has_requests, keep_device_code};
