//! Gives each of OpenMP's parallel regions a draft, which a team runs.

use super::{LIGHT, Preparer};
use crate::binding::Value;
use crate::languages::openmp::{self, regions::Entry};

impl Preparer<'_> {
    pub(super) fn restate_regions(&mut self, function: Value) {
        let module = self.module;
        let calls = function.calls().into_iter().filter(|_| self.options.has_regions);
        let calls: Vec<Value> = calls.filter(|call| !self.drafts.contains_key(&call.callee())).collect();
        let entries: Vec<Entry> = calls
            .into_iter()
            .filter_map(|call| Entry::of(module, call, &mut |body| self.draft(body)))
            .collect();
        let plans: Vec<_> = entries.iter().filter_map(|entry| Some((entry, entry.plan(&entries)?))).collect();
        for (entry, by_value) in &plans {
            let call = entry.restate(module, self.runtime, by_value, self.options.is_serial);
            let region = self.draft(call.callee());
            call.set_callee(region);
            if !self.options.is_serial {
                region.attributes().set_string(openmp::TEAM, "");
                self.drafts.entry(region).and_modify(|draft| draft.can_inline = false);
            }
        }
        if !plans.is_empty() {
            self.simplify(function, LIGHT);
        }
    }
}
