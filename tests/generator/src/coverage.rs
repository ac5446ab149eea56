//! Finds a short, fixed list of seeds that between them use every rule of the grammar.

use crate::grammar::Rule;
use crate::selection::Selection;
use crate::tree::Program;
use std::cmp::Reverse;
use std::collections::HashSet;

/// Several times what the rarest rule needs.
const SEARCHED: u64 = 12_000;

type Rules = HashSet<*const Rule>;

/// Seeds whose first programs use every rule, in ascending order.
pub fn covering_seeds(selection: &Selection) -> Vec<u64> {
    cover(selection).0
}

/// Takes the seed that adds the most rules, the lowest of equals, until none adds any.
fn cover(selection: &Selection) -> (Vec<u64>, Rules) {
    let mut candidates: Vec<_> = (0..SEARCHED).map(|seed| (seed, rules_of(seed, selection))).collect();
    let (mut seeds, mut reached) = (Vec::new(), Rules::new());
    while let Some((seed, added)) = candidates.iter().min_by_key(|(_, rules)| Reverse(rules.len())).cloned() {
        candidates.retain_mut(|(_, rules)| {
            rules.retain(|rule| !added.contains(rule));
            !rules.is_empty()
        });
        seeds.push(seed);
        reached.extend(added);
    }
    seeds.sort_unstable();
    (seeds, reached)
}

fn rules_of(seed: u64, selection: &Selection) -> Rules {
    let program = Program::grow(seed, 0, selection);
    let choices = program.root.nodes().into_iter().map(|node| node.choice);
    choices.filter(|choice| choice.binder.is_none()).map(|choice| &raw const *choice.rule).collect()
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
