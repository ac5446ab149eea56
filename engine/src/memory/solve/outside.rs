//! Makes objects for what the pointers in outside memory led to when the request began.

use super::walks::pointer_of;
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
        }
    }

    /// Finds the arrays that are declared, read and written as floats of one kind.
    pub(super) fn mark_float_arrays(&mut self) {
        for (object, data) in self.graph.objects.iter_mut().filter(|(_, data)| !data.is_internal()) {
            let mut kinds = self.layouts[object].iter().map(Layout::float_kind);
            data.array_of = kinds.next().filter(|&first| kinds.all(|kind| kind == first)).flatten();
        }
        for (site, inst) in self.program.instructions() {
            let used = match inst.op {
                Op::Load(_) => inst.ty.float_kind(),
                Op::Store(_) => self.program[site.with(inst.args[0])].ty.float_kind(),
                Op::Copy(Copied::Floats(kind) | Copied::FromFloats(kind)) => Some(kind),
                Op::Copy(_) => None,
                _ => continue,
            };
            for target in self.graph.values[pointer_of(self.program, site)].targets() {
                let declared = &mut self.graph.objects[target.object].array_of;
                declared.take_if(|&mut kind| used != Some(kind));
            }
        }
    }

    /// Finds what lies only behind such arrays.
    pub(super) fn mark_conjectures(&mut self) {
        let objects = &mut self.graph.objects;
        let mut pending = Vec::new();
        for (object, data) in objects.iter_mut() {
            data.is_conjectured = matches!(data.origin, Origin::Behind(_));
            pending.extend((!data.is_conjectured).then_some(object));
        }
        while let Some(holder) = pending.pop() {
            let initial = self.outside.initial.get(&holder).filter(|_| objects[holder].array_of.is_none());
            for &(_, pointee) in initial.into_iter().flatten() {
                pending.extend(std::mem::take(&mut objects[pointee].is_conjectured).then_some(pointee));
            }
        }
    }
}

/// Where offsets are lost, any pointer seems to be a virtual table's. Each use would then add an object.
fn leads_to_no_data(global: &Global, at: Offsets) -> bool {
    global.is_virtual_table || (at.is_exact() && global.nulls.contains(&(at.first() as u64)))
}
