//! Finds a short, fixed list of seeds that between them use every rule of the grammar.

use crate::grammar::Rule;
use crate::selection::Selection;
use crate::tree::Program;
use std::collections::HashSet;

/// Several times what the rarest rule needs.
const SEARCHED: u64 = 5_000;

/// Each seed whose first program uses a rule that no earlier one does.
pub fn covering_seeds(selection: &Selection) -> Vec<u64> {
    cover(selection).0
}

fn cover(selection: &Selection) -> (Vec<u64>, HashSet<*const Rule>) {
    let mut reached = HashSet::new();
    let adds_rules = |&seed: &u64| {
        let before = reached.len();
        let program = Program::grow(seed, 0, selection);
        let choices = program.root.nodes().into_iter().map(|node| node.choice);
        reached
            .extend(choices.filter(|choice| choice.binder.is_none()).map(|choice| &raw const *choice.rule));
        reached.len() > before
    };
    ((0..SEARCHED).filter(adds_rules).collect(), reached)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::{AVX, features};
    use crate::grammar::Kind;

    #[test]
    fn every_rule_is_reached() {
        let (_, reached) = cover(&Selection::all());
        for feature in features().iter().filter(|feature| feature.name != AVX) {
            for (position, rule) in feature.rules.iter().enumerate() {
                let is_reached = rule.kind == Kind::Simplest || reached.contains(&&raw const *rule);
                assert!(is_reached, "rule {position} of `{}` is never used", feature.name);
            }
        }
    }
}
