//! The pass: what happens to each module at the start of the compiler's pipeline. `host`, `gpu` and `rust` list the steps.
//!
//! Afterwards each request has become a derivative, a call of a symbol that the link defines, or an error.

mod gpu;
mod host;
mod rust;

pub use gpu::keep_device_code;

use crate::Settings;
use crate::binding::{HostModule, Module, stop_host};
use crate::inspect::entries::has_requests_in;
use crate::languages::fortran;

/// Preparation recurses as deeply as the calls of the user's program nest.
const STACK_SIZE: usize = 512 << 20;

/// Replaces each request by its derivative, or leaves it to the link, or reports why not to the module's
/// context.
///
/// # Errors
/// The message of a panic, which is always a bug of ours. The module must then be thrown away.
pub fn differentiate(module: &HostModule, settings: &Settings) -> Result<(), String> {
    let module = Module::borrow(module);
    if settings.is_rust {
        return std::panic::catch_unwind(|| rust::run(module, settings)).map_err(panic_message);
    }
    if settings.is_fortran {
        fortran::mark_functions(module);
        fortran::statements::rewrite(module);
        fortran::mpi_f08::complete(module);
    }
    let outcome = if module.is_device() {
        guarded(move || gpu::run(module, &settings.clone().of_device()))
    } else if has_requests_in(module) {
        guarded(move || host::run(module, settings))
    } else {
        std::panic::catch_unwind(|| host::run(module, settings)).map_err(panic_message)
    };
    if let Err(problem) = outcome? {
        stop_host(&problem);
    }
    Ok(())
}

/// Runs on a stack that is large enough. Fails with the message of a panic.
pub fn guarded<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, String> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
        worker.map_err(|error| format!("cannot start a thread: {error}"))?.join().map_err(panic_message)
    })
}

fn panic_message(panic: Box<dyn std::any::Any + Send>) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("unknown").to_owned()
}

/// Whether `differentiate` has any request to serve.
pub fn has_requests(module: &HostModule) -> bool {
    has_requests_in(Module::borrow(module))
}
