//! The pass on a module of C, C++ or Fortran.

use crate::Settings;
use crate::across::Snapshot;
use crate::binding::{Module, Value};
use crate::diagnose::explain::Explainer;
use crate::diagnose::stopwatch;
use crate::driver::startup::Startup;
use crate::driver::{self, Served, Stage};
use crate::inspect::annotations;
use crate::inspect::entries::{has_requests_in, requests};
use crate::languages::gpu;
use crate::languages::level;

pub fn run(module: Module, settings: &Settings) -> Result<(), String> {
    let has_requests = has_requests_in(module);
    let notes = gpu::prepare_host(module, settings)?;
    if has_requests {
        driver::unwrap(module, settings);
    }
    annotations::direct_inactive_calls(module);
    let snapshot = Snapshot::take(module, settings);
    let stage = Stage::File { id: snapshot.as_ref().map(Snapshot::id) };
    let served = if has_requests {
        stopwatch::watch(&module.source_name(), settings.time_report, || serve(module, settings, stage))
    } else {
        // The report may hold a section from when the file had requests.
        Explainer::new(module, settings, false).publish();
        Served::default()
    };
    if served.has_errors && settings.is_fortran {
        module.fail("a derivative could not be made");
    }
    if let Some(snapshot) = snapshot {
        snapshot.embed(module, &served);
    }
    level::restore(module, &settings.file);
    if let Some(notes) = notes {
        gpu::finish_host(module, notes, !served.pending.is_empty())?;
    }
    Ok(())
}

/// In a shared library, the derivatives also check that the loader has not replaced the functions that they stand for.
fn serve(module: Module, settings: &Settings, stage: Stage) -> Served {
    let requests = requests(module);
    let first = requests.first().and_then(|request| request.0.location());
    let mut holders: Vec<Value> = requests.iter().map(|request| request.0.block().function()).collect();
    holders.dedup();
    let served = driver::serve(module, settings, stage);
    if module.is_for_library()
        && !served.has_errors
        && !served.interposable.is_empty()
        && served.pending.len() < requests.len()
    {
        let startup = Startup::new(module, first);
        for function in served.interposable.iter().filter_map(|symbol| module.function(symbol)) {
            startup.expect_here(function);
        }
        startup.finish(holders);
    }
    served
}
