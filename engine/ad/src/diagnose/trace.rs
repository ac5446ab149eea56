//! Checks the IR between passes, and tells the host's logger what happens. The target of a record is the name of its pass.
//!
//! At the level `debug` come the decisions, and at `trace` also the whole program after each pass.

use super::remarks::Remark;
use crate::ir::{self, Handle, Program};
use rustc_hash::FxHashMap;

const DECISIONS: &str = "decisions";

/// Verifying is cheap beside the host's own passes, so it is never skipped.
pub(crate) fn check(program: &Program, pass: &str) {
    log::trace!(target: pass, "{program}");
    if let Err(problems) = ir::verify(program) {
        panic!("the IR is malformed after {pass}: {}", problems[..problems.len().min(3)].join("; "));
    }
}

pub(crate) fn wants_decisions() -> bool {
    log::log_enabled!(target: DECISIONS, log::Level::Debug)
}

/// Names each remark's instruction as the text of the primal program does.
pub(crate) fn decisions(primal: &Program, remarks: &[Remark]) {
    if !wants_decisions() {
        return;
    }
    let mut names: FxHashMap<Handle, String> = FxHashMap::default();
    for (site, inst) in primal.instructions() {
        if let Some(location) = inst.source.location {
            names.insert(
                location,
                format!("@{} {}", primal.functions[site.function].signature.name, site.value),
            );
        }
    }
    for remark in remarks {
        let name = remark.location.and_then(|location| names.get(&location));
        log::debug!(target: DECISIONS, "{}: {}", name.map_or("the request", String::as_str), remark.text);
    }
}
