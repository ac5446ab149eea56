//! Finds where floats may really be, for a program that is built with `-fno-strict-aliasing`.
//!
//! There a cast may lay any struct over them, so types prove nothing about what some bytes are not. Each claim
//! of floats therefore gets a *firm* twin, which keeps to its pointer's [`Home`], and which no type overrules.

use super::*;

/// Whether a valid program may have such a scalar at each of the fact's offsets.
pub(super) fn is_real(fact: &Fact) -> bool {
    match fact.what {
        What::Claim(scalar, _) if scalar.is_pointer() => true,
        // A pointer to a record need not lead to more than one, and a derived class goes on differently.
        What::Claim(Scalar::Float(kind), Evidence::Hint) => {
            fact.at.period() == kind.stride() as i64 || (fact.at.last() < FAR / 2 && !fact.is_blurred())
        }
        _ => fact.is_firm(),
    }
}

impl Solver<'_> {
    fn twins(&self, facts: &[Fact]) -> Vec<Fact> {
        let twin = |fact: &Fact| match fact.what {
            What::Claim(scalar, _) if scalar.is_float() && self.relaxed_aliasing => {
                Some(Fact { what: What::Claim(scalar, Evidence::Firm), ..*fact })
            }
            _ => None,
        };
        facts.iter().filter_map(twin).collect()
    }

    /// What holding a value of this type proves, with the twins.
    pub(super) fn proven_firmly(&self, ty: &Type) -> Vec<Fact> {
        let mut facts = proven(ty);
        facts.extend(self.twins(&facts));
        facts
    }

    /// The program names the members of a record at the target.
    pub(super) fn confirm_members(&mut self, target: Target, record: &Type) {
        if self.relaxed_aliasing {
            let home = target.home.holding(record, target.at);
            self.put_at_home(Target { home, ..target }, &self.twins(&claims(record, Evidence::Field)));
        }
    }

    /// The program uses the spans as these scalars.
    pub(super) fn use_as(&mut self, pointer: Site, spans: &[Span], facts: &[Fact]) {
        self.scatter(spans, facts);
        self.scatter_twins(pointer, spans.iter(), &self.twins(facts));
    }

    /// The facts travel with bytes that are moved. A guess at where those go makes nothing firm.
    pub(super) fn move_to(&mut self, pointer: Site, spans: &[Span], facts: Vec<Fact>) {
        let (twins, others): (Vec<Fact>, Vec<Fact>) = facts.into_iter().partition(Fact::is_firm);
        self.scatter(spans, &others);
        self.scatter_twins(pointer, spans.iter().filter(|span| !span.is_lost()), &twins);
    }

    fn scatter_twins<'s>(&mut self, pointer: Site, spans: impl Iterator<Item = &'s Span>, twins: &[Fact]) {
        for &Span { object, at, length } in spans.filter(|_| !twins.is_empty()) {
            let homes = self.graph.targets(pointer).filter(|to| to.object == object).map(|to| to.home);
            let home = homes.reduce(Home::join).unwrap_or(Home::ANYWHERE);
            self.put_at_home(Target { object, at, home }, &within(twins, length));
        }
    }

    fn put_at_home(&mut self, Target { object, at, home }: Target, twins: &[Fact]) {
        let place = |twin: &Fact| Some(Fact { at: home.clip(twin.at.plus(at))?, ..*twin });
        self.put(Place::Object(object), Offsets::ZERO, &twins.iter().filter_map(place).collect::<Vec<_>>());
    }
}
