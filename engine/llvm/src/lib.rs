//! Serves the derivative requests in an LLVM module.
//!
//! For each request: `request` reads it, `prepare` simplifies copies of the functions that it
//! reaches, `lift` turns those into the engine's IR, the engine differentiates, and `lower` turns
//! the result back. This crate does not know how a derivative is made.

mod annotations;
mod binding;
mod handles;
mod level;
mod lift;
mod lower;
mod prepare;
mod report;
mod request;
mod server;
mod support;

pub use binding::{generate_unoptimised_code, register_pass, stop_host};
pub use enzyme_cc_protocol::Settings;

/// Calls nest as deeply in us as in the user's program.
const STACK_SIZE: usize = 512 << 20;

/// Replaces each request by its derivative, or reports why not to the module's context. Returns
/// whether the module changed.
///
/// # Errors
/// The message of a panic, which is always a bug of ours. The module must then be thrown away.
pub fn differentiate(module: &inkwell::module::Module, settings: &Settings) -> Result<bool, String> {
    let module = binding::Module::borrow(module);
    let has_requests = has_requests_in(module);
    if has_requests {
        let work = move || server::serve(module, settings);
        let outcome = std::thread::scope(|scope| {
            match std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work) {
                Ok(worker) => worker.join(),
                Err(_) => std::panic::catch_unwind(work),
            }
        });
        outcome.map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("unknown").to_owned()
        })?;
    }
    Ok(level::restore(module, settings) || has_requests)
}

/// Whether `differentiate` has any request to serve.
pub fn has_requests(module: &inkwell::module::Module) -> bool {
    has_requests_in(binding::Module::borrow(module))
}

fn has_requests_in(module: binding::Module) -> bool {
    module.functions().any(|function| request::Entry::of(function).is_some() && function.is_used())
}
