//! The pass on a module of C, C++ or Fortran.

use crate::across::Snapshot;
use crate::binding::Module;
use crate::explain::Explainer;
use crate::inspect::entries::has_requests_in;
use crate::server::{self, Served, Stage};
use crate::{Settings, annotations, device, level};

pub fn run(module: Module, settings: &Settings) -> Result<(), String> {
    let has_requests = has_requests_in(module);
    let notes = device::prepare_host(module, settings)?;
    if has_requests {
        server::unwrap(module, settings);
    }
    annotations::direct_inactive_calls(module);
    let snapshot = Snapshot::take(module, settings);
    let stage = Stage::File { id: snapshot.as_ref().map(Snapshot::id) };
    let served = if has_requests { server::serve(module, settings, stage) } else { Served::default() };
    if !has_requests {
        Explainer::new(module, settings, false).publish();
    }
    if served.has_errors && settings.is_fortran {
        module.fail("a derivative could not be made");
    }
    snapshot.into_iter().for_each(|snapshot| snapshot.embed(module, &served));
    level::restore(module, &settings.file);
    notes.map_or(Ok(()), |notes| device::finish_host(module, notes, !served.pending.is_empty()))
}
