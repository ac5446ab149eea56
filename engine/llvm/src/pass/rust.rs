//! The pass on one of rustc's modules, whose requests all wait for the link.

use crate::Settings;
use crate::across::{Snapshot, export_all};
use crate::binding::{Module, Value};
use crate::driver::{Served, define_markers};
use crate::inspect::entries::requests;
use crate::languages::level;
use crate::languages::rust;
use crate::languages::rust::amendments::{IS_DERIVED, MAY_START_THREADS, answer};
use crate::request::pending;
use enzyme_cc_protocol::symbols;

pub fn run(module: Module, settings: &Settings) {
    rust::mark(module);
    let requests: Vec<Value> = requests(module).into_iter().map(|request| request.0).collect();
    export_all(module);
    if let Some(snapshot) = Snapshot::take(module, settings) {
        for (number, &request) in requests.iter().enumerate() {
            pending::defer(module, request, &symbols::pending(snapshot.id(), number));
        }
        snapshot.embed(module, &Served { pending: (0..requests.len()).collect(), ..Served::default() });
    }
    for question in [IS_DERIVED, MAY_START_THREADS] {
        answer(module, question, false, |_| true);
    }
    define_markers(module);
    level::restore(module, &settings.file);
}
