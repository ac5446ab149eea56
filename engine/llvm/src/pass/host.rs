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
    let serve =
        || stopwatch::watch(&module.source_name(), settings.time_report, || serve(module, settings, stage));
    let served = if has_requests { serve() } else { Served::default() };
    if !has_requests {
        Explainer::new(module, settings, false).publish();
    }
    if served.has_errors && settings.is_fortran {
        module.fail("a derivative could not be made");
    }
    snapshot.into_iter().for_each(|snapshot| snapshot.embed(module, &served));
    level::restore(module, &settings.file);
    notes.map_or(Ok(()), |notes| gpu::finish_host(module, notes, !served.pending.is_empty()))
}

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
        served
            .interposable
            .iter()
            .filter_map(|symbol| module.function(symbol))
            .for_each(|it| startup.expect_here(it));
        startup.finish(holders);
    }
    served
}
