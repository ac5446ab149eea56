//! Serves the derivative requests in an LLVM module.
//!
//! For each request: `request` reads it, `prepare` simplifies copies of the functions that it
//! reaches, `lift` turns those into the engine's IR, the engine differentiates, and `lower` turns
//! the result back. This crate does not know how a derivative is made.

pub mod across;
mod annotations;
mod binding;
mod check;
mod deriver;
pub mod device;
mod explain;
mod fortran;
mod handles;
mod level;
mod libraries;
mod lift;
mod lower;
mod openmp;
mod prepare;
mod report;
mod request;
mod rust;
mod server;
mod support;
mod views;

pub use binding::{generate_unoptimised_code, register_pass, stop_host};
pub use enzyme_cc_protocol::Settings;

/// Calls nest as deeply in us as in the user's program.
const STACK_SIZE: usize = 512 << 20;

/// Replaces each request by its derivative, or leaves it to the link, or reports why not to the module's
/// context.
///
/// # Errors
/// The message of a panic, which is always a bug of ours. The module must then be thrown away.
pub fn differentiate(module: &inkwell::module::Module, settings: &Settings) -> Result<(), String> {
    let module = binding::Module::borrow(module);
    if settings.is_rust {
        return std::panic::catch_unwind(|| rust::compile(module, settings)).map_err(panic_message);
    } else if settings.is_fortran {
        fortran::mark_functions(module);
        fortran::statements::restate(module);
    }
    let has_requests = has_requests_in(module);
    let work = move || {
        if module.is_device() {
            return device::serve(module, &settings.clone().of_device());
        }
        let notes = device::prepare_host(module, settings)?;
        if has_requests {
            server::unwrap(module, settings);
        }
        annotations::direct_inactive_calls(module);
        let snapshot = across::Snapshot::take(module, settings);
        let stage = server::Stage::File { id: snapshot.as_ref().map(across::Snapshot::id) };
        let served =
            if has_requests { server::serve(module, settings, stage) } else { server::Served::default() };
        if !has_requests {
            explain::Explainer::new(module, settings, false).publish();
        }
        if served.has_errors && settings.is_fortran {
            module.fail("a derivative could not be made");
        }
        snapshot.into_iter().for_each(|snapshot| snapshot.embed(module, &served));
        level::restore(module, &settings.file);
        notes.map_or(Ok(()), |notes| device::finish_host(module, notes, &served))
    };
    let outcome = if has_requests || module.is_device() {
        guarded(work)
    } else {
        std::panic::catch_unwind(work).map_err(panic_message)
    };
    outcome.map(|ended| ended.unwrap_or_else(|problem| stop_host(&problem)))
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
pub fn has_requests(module: &inkwell::module::Module) -> bool {
    has_requests_in(binding::Module::borrow(module))
}

fn has_requests_in(module: binding::Module) -> bool {
    module.functions().any(|function| request::Entry::of(function).is_some() && function.is_used())
}
