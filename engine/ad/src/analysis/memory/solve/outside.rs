//! Makes objects for what the caller's memory pointed at when the request began.
//!
//! Nothing is known of that memory in advance, so it is discovered lazily: when some bytes of an argument or
//! a global turn out to be a pointer, they get a pointee. The pointee is named after that argument or global,
//! the instruction that is being visited, and the pointer's offset. There are finitely many such names, so a list or a tree folds
//! into a cycle.

use super::Solver;
use crate::analysis::memory::facts::Fact;
use crate::analysis::memory::{Duplication, Object, Offsets, Origin};
use crate::ir::{Global, Site};
use crate::request::Activity;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Outside {
    /// The pointees, by their argument or global, by the instruction that first needed them, and by their member.
    behind: FxHashMap<(Object, Site, Option<i64>), Object>,
    /// The pointers that each object held when the request began: their offsets, and their pointees.
    initial: FxHashMap<Object, Vec<(Offsets, Object)>>,
}

impl Solver<'_> {
    /// An object that existed before the request turns out to hold a pointer at these offsets.
    pub(super) fn add_initial_pointer(&mut self, holder: Object, at: Offsets) {
        let data = &self.graph.objects[holder];
        if matches!(data.origin, Origin::Global(id) if leads_to_no_data(&self.program.globals[id], at)) {
            return;
        }
        let root = if let Origin::Behind(root) = data.origin { root } else { holder };
        let duplicated_by = data.duplicated_by.map(|by| Duplication { activity: Activity::Duplicated, ..by });
        let known = self.outside.initial.get(&holder).into_iter().flatten();
        let overlapping = known.filter(|(other, _)| other.overlaps(1, at, 1)).map(|known| known.1);
        let mut pointees: Vec<Object> = overlapping.collect();
        pointees.sort_unstable();
        pointees.dedup();
        if pointees.is_empty() {
            // The type of a record shows all its pointers at once, and those may lead to unlike data.
            let member = at.is_exact().then(|| at.first());
            let key = (root, self.current.site, member);
            let existing = self.outside.behind.get(&key).copied();
            let pointee =
                existing.unwrap_or_else(|| self.add_object(Origin::Behind(root), None, duplicated_by));
            self.outside.behind.insert(key, pointee);
            pointees.push(pointee);
        }
        for pointee in pointees {
            self.outside.initial.entry(holder).or_default().push((at, pointee));
            self.graph.objects[holder].facts.insert(Fact { at, ..Fact::points_to(pointee, Offsets::ZERO) });
            if self.graph.objects[holder].is_aliased {
                self.mark_aliased(pointee);
            }
        }
    }
}

/// Whether the pointer is known to be null, or to be an entry of a virtual table. Where offsets are
/// imprecise, any pointer seems to come from such a table, and each use would add an object.
fn leads_to_no_data(global: &Global, at: Offsets) -> bool {
    global.is_virtual_table || (at.is_exact() && global.nulls.contains(&(at.first() as u64)))
}
