//! Grows a program from a seed. It always ends, and fills each hole with something that is in scope there.

use crate::catalogue::{ALIASING, ARCHIVES, CORE};
use crate::grammar::{Destination, Dialect, Feature, Hole, Kind, Reach, Rule, Sort};
use crate::random::Random;
use crate::selection::Selection;
use crate::tree::{Choice, Language, Node, Program};
use std::collections::BTreeSet;

const ROOT: Sort = "target";
const STATEMENT: Sort = "statement";
/// A jump out of the code at hand, which only some holes allow.
const EXIT: Sort = "exit";

const STATEMENT_DEPTH: usize = 4;
const EXPRESSION_DEPTH: usize = 2;

impl Program {
    /// Each attempt of a seed is another program with the same choice of features.
    pub fn grow(seed: u64, attempt: u64, selection: &Selection) -> Program {
        let (dialect, features) = selection.draw(&mut Random::new(seed, 0));
        Program::from_features(seed, attempt, dialect, features)
    }

    pub(crate) fn from_features(
        seed: u64,
        attempt: u64,
        dialect: Dialect,
        features: Vec<&'static Feature>,
    ) -> Program {
        let mut random = Random::new(seed, 1 + attempt);
        let lines_left = if dialect == Dialect::Library { 15 } else { 20 } + random.below(25);
        let mut grower = Grower { random, features, used: BTreeSet::new(), lines_left, names: 0 };
        let root = grower.node(ROOT, &Scope::default());
        let overlaps = grower.used.contains(ALIASING) && grower.random.percent(40);
        Program {
            seed,
            language: match dialect {
                Dialect::C => Language::C,
                Dialect::Fortran => Language::Fortran,
                _ => Language::Cxx,
            },
            root,
            offset: if overlaps { grower.random.below(4) } else { 4 },
            archived: grower.used.contains(ARCHIVES),
        }
    }
}

#[derive(Clone, Default)]
struct Scope {
    /// Outermost first.
    bindings: Vec<(Reach, Choice)>,
    statement_depth: usize,
    expression_depth: usize,
}

impl Scope {
    fn of_sort(&self, sort: Sort) -> impl Iterator<Item = Choice> {
        self.bindings.iter().map(|&(_, choice)| choice).filter(move |choice| choice.rule.sort == sort)
    }

    fn within(&self, destination: Destination, hole: &'static Hole, binder: usize) -> Scope {
        let is_visible = |reach| match destination {
            Destination::Use => true,
            Destination::Define => reach >= Reach::File,
            Destination::Remote | Destination::Shared => reach == Reach::Program,
            // This code runs outside the request, where no binding holds yet.
            Destination::Before | Destination::After | Destination::Caller | Destination::Pass => false,
        };
        let keeps_exits = hole.inherits_exits || hole.sort == EXIT;
        let mut scope = self.clone();
        scope.bindings.retain(|(reach, old)| is_visible(*reach) && (keeps_exits || old.rule.sort != EXIT));
        let new =
            hole.bindings.iter().map(|new| (new.reach, Choice { rule: &new.rule, binder: Some(binder) }));
        scope.bindings.extend(new);
        scope
    }
}

struct Grower {
    random: Random,
    features: Vec<&'static Feature>,
    used: BTreeSet<&'static str>,
    lines_left: usize,
    names: usize,
}

impl Grower {
    fn node(&mut self, sort: Sort, scope: &Scope) -> Node {
        let leaves = self.leaves(sort, scope);
        let wants_compound = leaves.is_empty() || self.goes_deeper(sort, scope);
        let compounds = if wants_compound { self.compounds(sort, scope) } else { Vec::new() };
        let choices = if compounds.is_empty() { &leaves } else { &compounds };
        let choice = self.random.weighted(choices).unwrap_or_else(|| panic!("nothing gives a `{sort}` here"));

        self.used.insert(choice.rule.feature);
        self.lines_left =
            self.lines_left.saturating_sub(choice.rule.lines() + usize::from(sort == STATEMENT));
        self.names += 1;
        let id = choice.binder.unwrap_or(self.names);
        let mut inner = scope.clone();
        if sort == STATEMENT {
            inner.statement_depth += 1;
            inner.expression_depth = 0;
        } else if !leaves.is_empty() && choice.rule.kind == Kind::Compound {
            inner.expression_depth += 1;
        }
        let holes = choice.rule.holes();
        let children = holes.map(|(at, hole)| self.node(hole.sort, &inner.within(at, hole, id))).collect();
        let outermost = scope.of_sort(sort).find(|choice| choice.rule.holes().next().is_none());
        Node { choice, id, children, outermost }
    }

    fn goes_deeper(&mut self, sort: Sort, scope: &Scope) -> bool {
        let chance = match sort {
            STATEMENT if scope.statement_depth == 0 => 85,
            STATEMENT if scope.statement_depth >= STATEMENT_DEPTH || self.lines_left == 0 => 0,
            STATEMENT => 55,
            _ if scope.expression_depth >= EXPRESSION_DEPTH => 0,
            "value" => 55 - 15 * scope.expression_depth,
            _ => 20,
        };
        self.random.percent(chance)
    }

    /// Inner bindings are the likelier, so that what a rule declares gets used.
    fn leaves(&self, sort: Sort, scope: &Scope) -> Vec<(Choice, usize)> {
        let bound = scope.of_sort(sort).enumerate().map(|(position, choice)| (choice, 3 + 2 * position));
        let rules = self.features.iter().flat_map(|feature| self.usable(feature, sort, Kind::Leaf, scope));
        bound.chain(rules.map(|rule| (Choice { rule, binder: None }, rule.weight))).collect()
    }

    /// A feature's share does not depend on how many rules it has, and is larger until it has been used.
    fn compounds(&self, sort: Sort, scope: &Scope) -> Vec<(Choice, usize)> {
        let mut choices = Vec::new();
        for feature in &self.features {
            let share = match (feature.name, feature.dialect, self.used.contains(feature.name)) {
                (CORE, ..) if sort == STATEMENT => 500,
                (CORE, ..) => 6_000,
                (_, Dialect::Library, false) => 40_000,
                (_, _, false) => 5_000,
                (_, _, true) => 1_000,
            };
            let is_affordable = |rule: &&Rule| sort == STATEMENT || self.lines_left > 0 || rule.lines() == 0;
            let mut rules: Vec<_> = self.usable(feature, sort, Kind::Compound, scope).collect();
            rules.retain(|rule| feature.name == CORE || is_affordable(rule));
            let total: usize = rules.iter().map(|rule| rule.weight).sum();
            let weigh = |rule: &'static Rule| (Choice { rule, binder: None }, share * rule.weight / total);
            choices.extend(rules.into_iter().map(weigh));
        }
        choices
    }

    /// The feature's rules whose holes can all be filled. A hole with bindings brings what it needs.
    fn usable(
        &self,
        feature: &'static Feature,
        sort: Sort,
        kind: Kind,
        scope: &Scope,
    ) -> impl Iterator<Item = &'static Rule> {
        feature.rules.iter().filter(move |rule| rule.sort == sort && rule.kind == kind).filter(move |rule| {
            let mut open =
                rule.holes().filter(|(at, hole)| *at == Destination::Use && hole.bindings.is_empty());
            open.all(|(_, hole)| self.can_fill(hole.sort, scope))
        })
    }

    fn can_fill(&self, sort: Sort, scope: &Scope) -> bool {
        let rules =
            || self.features.iter().flat_map(|feature| &feature.rules).filter(|rule| rule.sort == sort);
        if scope.of_sort(sort).next().is_some() {
            true
        } else if rules().any(|rule| rule.kind == Kind::Leaf) {
            self.features.iter().any(|feature| self.usable(feature, sort, Kind::Leaf, scope).next().is_some())
        } else {
            rules().any(|rule| rule.kind == Kind::Compound && rule.feature == CORE)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::print::{Numbers, Printed};

    #[test]
    fn a_seed_always_gives_the_same_program() {
        let text = || Printed::of(&Program::grow(7, 0, &Selection::all()), Numbers::Double).files;
        assert_eq!(text(), text());
    }

    #[test]
    fn names_are_used_only_below_their_binders() {
        for seed in 0..200 {
            assert!(Program::grow(seed, 0, &Selection::all()).root.binders_outside().is_empty());
        }
    }
}
