//! Makes objects for what the pointers in outside memory led to when the request began.

use super::*;

#[derive(Default)]
pub(super) struct Outside {
    /// What lies behind a root, by the instruction that first needed it: this folds recursive types.
    behind: FxHashMap<(Object, Site), Object>,
    /// The pointers that each object held.
    initial: FxHashMap<Object, Vec<(Offsets, Object)>>,
}

impl Solver<'_> {
    /// An outside object turns out to hold a pointer.
    pub(super) fn add_initial_pointer(&mut self, holder: Object, at: Offsets) {
        let data = &self.graph.objects[holder];
        if matches!(data.origin, Origin::Global(id) if leads_to_no_data(&self.program.globals[id], at)) {
            return;
        }
        let root = if let Origin::Behind(root) = data.origin { root } else { holder };
        let duplicated_by = data.duplicated_by.map(|(index, _)| (index, Activity::Duplicated));
        let known = self.outside.initial.get(&holder).into_iter().flatten();
        let overlapping = known.filter(|(other, _)| other.overlaps(1, at, 1)).map(|known| known.1);
        let mut pointees: Vec<Object> = overlapping.collect();
        pointees.sort_unstable();
        pointees.dedup();
        if pointees.is_empty() {
            let key = (root, self.current.0);
            let existing = self.outside.behind.get(&key).copied();
            let pointee =
                existing.unwrap_or_else(|| self.add_object(Origin::Behind(root), None, duplicated_by));
            self.outside.behind.insert(key, pointee);
            pointees.push(pointee);
        }
        for pointee in pointees {
            self.outside.initial.entry(holder).or_default().push((at, pointee));
            self.graph.objects[holder].facts.insert(Fact { at, ..points(pointee, Offsets::ZERO) });
            if self.graph.objects[holder].is_aliased {
                self.alias(pointee);
            }
        }
    }
}

/// Where offsets are lost, any pointer seems to be a virtual table's. Each use would then add an object.
fn leads_to_no_data(global: &Global, at: Offsets) -> bool {
    global.is_virtual_table || (at.is_exact() && global.nulls.contains(&(at.first() as u64)))
}
