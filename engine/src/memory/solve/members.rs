//! Tells the integer members that lie beside an array from those that a cast lays over it.
//!
//! An array of unknown length is smeared over all that follows it, so an integer member starts out deaf to
//! such claims. Once the other facts have settled, it stays so only if the program's types bear it out.
//!
//! Hearing costs little where the shadow is ours. The caller's shadow of an integer may hold anything, which
//! would then pass for a derivative and stop the program, so there the types are more readily believed.
//!
//! Under `-fno-strict-aliasing`, a member hears every array that may really reach it: see [`super::casts`].

use super::casts::is_real;
use super::walks::{Starts, Walks, pointer_of};
use super::*;

/// An access, and some bytes that it may cover.
type Reach = (Site, Span);

#[derive(Default)]
pub(super) struct Members {
    /// The accesses that ignore an array which reaches them, and may be wrong to.
    doubtful: FxHashMap<Reach, Member>,
    /// Those that may well lie over it.
    overlaid: FxHashSet<Reach>,
}

/// Whether the fact may reach an integer member at `span` only for want of an array's length.
pub(super) fn is_smeared(fact: &Fact, span: Span) -> bool {
    let (grain, period) = (fact.at.grain(), span.at.period());
    // Only a halfword is too narrow to be used for a pointer.
    let is_foreign = is_float_claim(fact) || (span.length == 2 && is_of_pointer(fact));
    is_foreign && grain > 0 && (period == 0 || grain % period != 0)
}

impl Solver<'_> {
    /// Whether the current access ignores the arrays that are smeared over the span.
    pub(super) fn is_deaf(&mut self, source: Option<&SourceType>, span: Span) -> bool {
        let reach = (self.current.0, span);
        // Clang does not say that it names a member of a struct with a flexible array.
        let is_in_header = || self.layouts[span.object].iter().any(|layout| layout.has_header(span));
        let integer = source.filter(|source| matches!(source.scalar, Type::Int(_)));
        match integer.and_then(|source| source.member.or_else(|| is_in_header().then_some(Member::Named))) {
            None => false,
            Some(Member::Presumed) => true,
            Some(_) if self.members.overlaid.contains(&reach) => false,
            Some(member) => {
                if self.graph.facts_within(&span).any(|fact| is_smeared(&fact, span)) {
                    self.members.doubtful.insert(reach, member);
                }
                true
            }
        }
    }

    /// Has each member visited again that does not prove to lie beside the arrays.
    pub(super) fn revisit_overlaid_members(&mut self) {
        let (program, graph, members) = (self.program, &self.graph, &mut self.members);
        // A pointer's targets grow, and only the last of them count.
        (members.doubtful)
            .retain(|&(site, span), _| graph.spans(pointer_of(program, site), span.length).contains(&span));
        if members.doubtful.is_empty() {
            return;
        }
        let walks = Walks::new(program, graph);
        let starts = walks.starts(members.doubtful.keys().map(|(_, span)| span.object));
        let is_overlaid = |&(site, span): &Reach, &mut member: &mut Member| {
            let case = Case {
                graph,
                span,
                member,
                layouts: &self.layouts[span.object],
                starts: &starts[&span.object],
            };
            let start = || walks.start(pointer_of(program, site), span.object);
            let needs_proof = self.relaxed_aliasing && !self.polymorphic.contains(&span.object);
            match graph.objects[span.object].duplicated_by {
                _ if needs_proof && case.is_reached() => {
                    !start().is_some_and(|start| case.is_last_header(start))
                }
                _ if needs_proof && !case.witnesses().is_empty() => false,
                None => !case.is_beside_our_arrays(),
                Some(_) => {
                    let start = start();
                    !(case.is_beside_callers_arrays(start)
                        || case.follows_records()
                        || start.is_some_and(|start| case.is_header(start)))
                }
            }
        };
        for (reach, _) in members.doubtful.extract_if(is_overlaid) {
            self.queue.push_back((reach.0, false));
            members.overlaid.insert(reach);
        }
    }
}

/// A member in doubt, and what is known of its object.
struct Case<'a> {
    graph: &'a Graph,
    span: Span,
    member: Member,
    layouts: &'a [Layout],
    starts: &'a Starts,
}

impl Case<'_> {
    fn is_reached(&self) -> bool {
        self.graph.facts_within(&self.span).any(|fact| is_smeared(&fact, self.span) && is_real(&fact))
    }

    /// One record must hold both the member and each array that reaches it, and no type may disagree.
    fn is_beside_our_arrays(&self) -> bool {
        let witnesses = self.witnesses();
        let is_borne_out = || {
            !self.layouts.iter().any(|layout| layout.has_room(self.span))
                && self.earlier_starts().all(|start| witnesses.iter().any(|layout| layout.has_room(start)))
                && (!self.starts.is_incomplete || witnesses.iter().any(|layout| layout.holds_arrays()))
        };
        !witnesses.is_empty() && (self.is_blurred() || is_borne_out())
    }

    /// The object may be of any class that a virtual call tries, so its records need not agree.
    fn is_beside_callers_arrays(&self, start: Option<i64>) -> bool {
        // An arbitrary index reaches some integer or other, so the place that it counts from is judged.
        let span = Span { at: start.map_or(self.span.at, Offsets::exact), ..self.span };
        let is_borne_out = || {
            !Case { span, ..*self }.witnesses().is_empty()
                && !self.layouts.iter().any(|layout| layout.declares_no_integer(span))
                && self.earlier_starts().all(|start| self.is_in_record(start))
        };
        !self.witnesses().is_empty() && (self.is_blurred() || is_borne_out())
    }

    /// Whether each array before it ends within a record, as in an earlier base class. An array of one element
    /// does not count: old code puts it last, and runs past it.
    fn follows_records(&self) -> bool {
        let has_two = |start: Span| {
            self.is_in_record(start) && self.is_in_record(Span { at: start.at.shift(8), ..start })
        };
        !self.starts.is_incomplete
            && self.earlier_starts().next().is_some()
            && self.earlier_starts().all(has_two)
            && !self.layouts.iter().any(|layout| layout.has_room(self.span))
    }

    /// Whether a member that starts there precedes all arrays: the object's, or those of each block within it.
    fn is_header(&self, offset: i64) -> bool {
        let at = self.span.at;
        !self.starts.is_incomplete
            && self.starts.known.iter().all(|&start| offset < start && (at.is_exact() || start < at.grain()))
            && !self.layouts.iter().any(|layout| layout.has_float_or_pointer(self.span))
    }

    /// Whether it is in a header that holds no floats, and the first array begins just where that ends.
    fn is_last_header(&self, offset: i64) -> bool {
        let first = self.starts.known.iter().min();
        self.is_header(offset)
            && self.layouts.iter().any(|layout| first.is_some_and(|&end| layout.is_header_up_to(end)))
    }

    /// The types that have the member there, and room for an array elsewhere.
    fn witnesses(&self) -> Vec<&Layout> {
        let (narrow, roomy): (Vec<_>, Vec<_>) = self.layouts.iter().partition(|it| it.is_all_integers());
        let is_among_integers = self.member == Member::AmongIntegers
            || narrow.iter().any(|layout| layout.is_record() && layout.has_integer(self.span));
        let has_member = |layout: &&Layout| match is_among_integers {
            true => !layout.is_blurred() && layout.has_struct_of_integers(self.span),
            false => layout.has_integer(self.span),
        };
        roomy.into_iter().filter(has_member).collect()
    }

    fn is_in_record(&self, byte: Span) -> bool {
        self.layouts.iter().any(|layout| layout.is_record() && layout.has_room(byte))
    }

    /// The first byte of each array that begins before the member.
    fn earlier_starts(&self) -> impl Iterator<Item = Span> {
        let earlier = self.starts.known.iter().filter(|&&start| start <= self.span.at.last());
        earlier.map(|&start| Span { at: Offsets::exact(start), length: 1, ..self.span })
    }

    fn is_blurred(&self) -> bool {
        let mut facts = self.graph.facts_within(&self.span);
        facts.any(|fact| is_smeared(&fact, self.span) && fact.is_blurred())
    }
}
