//! Replaces each start of an OpenMP team by a plain call of a simplified copy, so that the analyses see through it.
//!
//! The copy is marked as a team's and is never inlined, unless the region runs on one thread. A call of the runtime
//! whose region cannot be read stays, and has unknown effects.

use super::Preparer;
use super::copies::LIGHT;
use crate::binding::Value;
use crate::languages::jobs::Rewriter;
use crate::languages::openmp::{self, regions::Entry};

impl Preparer<'_> {
    pub(super) fn jobs(&self) -> Rewriter<'_> {
        Rewriter {
            module: self.module,
            runtime: self.runtime,
            jobs: self.options.jobs,
            is_serial: self.options.is_serial,
            has_marks: self.options.has_marks,
        }
    }

    pub(super) fn rewrite_regions(&mut self, function: Value) {
        if !self.options.has_regions {
            return;
        }
        let module = self.module;
        let mut calls = function.calls();
        calls.retain(|call| !self.is_simplified(call.callee()));
        let entries: Vec<Entry> = calls
            .into_iter()
            .filter_map(|call| Entry::of(module, call, &mut |body| self.simplified_copy(body)))
            .collect();
        let plans: Vec<_> = entries.iter().filter_map(|entry| Some((entry, entry.plan(&entries)?))).collect();
        for (entry, by_value) in &plans {
            let call = entry.rewrite(module, self.runtime, by_value, self.options.is_serial);
            self.jobs().drain_before(call.callee().instructions().last().expect("it returns"));
            let region = self.simplified_copy(call.callee());
            call.set_callee(region);
            if !self.options.is_serial {
                region.attributes().set_string(openmp::TEAM, "");
                self.summaries.entry(region).and_modify(|summary| summary.can_inline = false);
            }
        }
        if !plans.is_empty() {
            self.run_passes(function, LIGHT);
        }
    }
}
