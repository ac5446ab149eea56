//! Tells the integer members that lie beside an array from those that a cast lays over it.
//!
//! An array of unknown length is smeared over all that follows it, so an integer member starts out deaf to
//! such claims. Whether it belongs to the array after all shows only once the other facts have settled.

use super::*;

/// An access, and some bytes that it may cover.
type Reach = (Site, Span);

#[derive(Default)]
pub(super) struct Members {
    /// What the declaration of a variable or a parameter puts in its object.
    declarations: FxHashMap<Object, Vec<Fact>>,
    /// The accesses that ignore an array which reaches them, and may be wrong to.
    doubtful: FxHashSet<Reach>,
    /// Those that proved to lie over it.
    overlaid: FxHashSet<Reach>,
}

/// Whether the fact may reach an integer member at `span` only for want of an array's length.
pub(super) fn is_smeared(fact: &Fact, span: Span) -> bool {
    let (grain, period) = (fact.at.grain(), span.at.period());
    // Only a halfword is too narrow to be used for a pointer.
    let is_foreign = is_float_claim(fact) || (span.length == 2 && is_of_pointer(fact));
    is_foreign && grain > 0 && (period == 0 || grain % period != 0)
}

/// The scalars that are claimed for a byte, for one reason.
fn scalars_at(facts: impl Iterator<Item = Fact>, why: Evidence, offset: i64) -> Vec<Scalar> {
    let covers = |fact: &Fact| fact.at.overlaps(fact.what.size(), Offsets::exact(offset), 1);
    let scalar = |fact: Fact| match fact.what {
        What::Claim(scalar, evidence) if evidence == why => Some(scalar),
        _ => None,
    };
    facts.filter(covers).filter_map(scalar).collect()
}

fn is_plain(scalar: &Scalar) -> bool {
    matches!(scalar, Scalar::Plain(_))
}

impl Solver<'_> {
    pub(super) fn declare_object(&mut self, object: Object, facts: Vec<Fact>) {
        self.put(Place::Object(object), Offsets::ZERO, &facts);
        self.members.declarations.entry(object).or_default().extend(facts);
    }

    /// Whether the current access ignores the arrays that are smeared over the span.
    pub(super) fn is_deaf(&mut self, source: Option<&SourceType>, span: Span) -> bool {
        let reach = (self.current.0, span);
        match source.filter(|source| matches!(source.scalar, Type::Int(_))).and_then(|source| source.member) {
            None => false,
            Some(Member::Named) if self.members.overlaid.contains(&reach) => false,
            Some(Member::Named) if span.at.is_exact() => {
                if self.graph.facts_within(&span).any(|fact| is_smeared(&fact, span)) {
                    self.members.doubtful.insert(reach);
                }
                true
            }
            Some(_) => true,
        }
    }

    /// Has each member visited again that now proves to lie over an array.
    pub(super) fn revisit_overlaid_members(&mut self) {
        if self.members.doubtful.is_empty() {
            return;
        }
        let mut doubtful = std::mem::take(&mut self.members.doubtful);
        let starts = self.array_starts(doubtful.iter().map(|(_, span)| span.object).collect());
        let found: Vec<Reach> =
            doubtful.extract_if(|(_, span)| self.lies_over_array(*span, &starts[&span.object])).collect();
        self.queue.extend(found.iter().map(|&(site, _)| (site, false)));
        self.members.overlaid.extend(found);
        self.members.doubtful = doubtful;
    }

    fn lies_over_array(&self, span @ Span { object, at, .. }: Span, starts: &FxHashSet<i64>) -> bool {
        // Scalars that overlap each other are no array, but a sign that offsets have been lost.
        let is_blurred = |fact: Fact| is_smeared(&fact, span) && fact.at.grain() < fact.what.size();
        if self.graph.facts_within(&span).any(is_blurred) {
            return false;
        }
        let mut before = starts.iter().filter(|start| (0..=at.first()).contains(start));
        let declaration = self.members.declarations.get(&object).into_iter().flatten().copied();
        let scalars = scalars_at(declaration, Evidence::Hint, at.first());
        // A parameter may point at the first part of something larger, but a variable is all there is.
        let is_certain = !scalars.is_empty() && self.graph.objects[object].size.is_some();
        !scalars.iter().any(is_plain)
            && before.any(|&start| is_certain || !self.record_has_room(object, start))
    }

    /// The lowest offset of each access that walks over floats or pointers; an arbitrary index makes it
    /// negative. In an object that nothing walks over, they are those of the arrays that were copied there.
    fn array_starts(&self, objects: FxHashSet<Object>) -> FxHashMap<Object, FxHashSet<i64>> {
        let mut starts: FxHashMap<_, FxHashSet<i64>> =
            objects.into_iter().map(|object| (object, Default::default())).collect();
        for (site, inst) in self.program.instructions() {
            let (pointer, ty) = match inst.op {
                Op::Load(_) => (inst.args[0], &inst.ty),
                Op::Store(_) => (inst.args[1], &self.program[site.with(inst.args[0])].ty),
                _ => continue,
            };
            if ty.float_kind().is_some() || ty.is_pointer() {
                for target in self.graph.targets(site.with(pointer)).filter(|target| !target.at.is_exact()) {
                    starts.entry(target.object).and_modify(|starts| _ = starts.insert(target.at.first()));
                }
            }
        }
        let is_array = |fact: &Fact| !fact.at.is_exact() && (is_float_claim(fact) || is_of_pointer(fact));
        for (&object, starts) in starts.iter_mut().filter(|(_, starts)| starts.is_empty()) {
            starts.extend(self.graph.objects[object].facts.iter().filter(is_array).map(|it| it.at.first()));
        }
        starts
    }

    /// Whether a record whose members the program names has floats, pointers or mere storage at the offset.
    fn record_has_room(&self, object: Object, offset: i64) -> bool {
        let fields = scalars_at(self.graph.objects[object].facts.iter(), Evidence::Field, offset);
        let covers = |((start, _), &size): (&(Target, _), &i64)| {
            start.object == object && start.at.overlaps(size, Offsets::exact(offset), 1)
        };
        if fields.is_empty() { self.declared.iter().any(covers) } else { !fields.iter().all(is_plain) }
    }
}
