//! Proves that a polynomial is not negative, from facts of the same form.
//!
//! The method is pivoting, as in the simplex algorithm. A fact `n - i - 1 >= 0` is solved for one of its symbols,
//! as in `n = i + 1 + slack`, and that is substituted everywhere. The goal is proved once it is a sum of products of
//! numbers that are not negative.
//!
//! The search is depth first and has a budget. Where that runs out, nothing is proved.

use super::polynomial::{Monomial, Polynomial, Symbol};
use std::cell::Cell;

const DEEPEST: usize = 5;
const PIVOTS_FOR_ONE_GOAL: usize = 30;

pub struct Prover {
    /// What is left for all goals together.
    pivots: Cell<usize>,
}

impl Prover {
    pub fn with_budget(pivots: usize) -> Prover {
        Prover { pivots: Cell::new(pivots) }
    }

    pub fn is_exhausted(&self) -> bool {
        self.pivots.get() == 0
    }

    /// Whether `goal >= 0` follows if no fact is negative. The later facts are tried first.
    pub fn proves(&self, goal: &Polynomial, facts: &[Polynomial]) -> bool {
        let granted = self.pivots.get().min(PIVOTS_FOR_ONE_GOAL);
        let mut left = granted;
        let is_proved = search(goal, facts, 0, &mut left);
        self.pivots.set(self.pivots.get() - (granted - left));
        is_proved
    }
}

fn is_doubtful((monomial, coefficient): &(Monomial, i128)) -> bool {
    *coefficient < 0 || monomial.iter().any(|symbol| symbol.may_be_negative())
}

fn is_evident(polynomial: &Polynomial) -> bool {
    !polynomial.terms().any(|term| is_doubtful(&term))
}

fn search(goal: &Polynomial, facts: &[Polynomial], depth: usize, pivots: &mut usize) -> bool {
    if is_evident(goal) {
        return true;
    }
    if depth == DEEPEST {
        return false;
    }
    let wanted = bounds_wanted(goal);
    for fact in facts.iter().rev().filter(|fact| !is_evident(fact)) {
        for &(symbol, sign) in wanted.iter().filter(|&&(symbol, sign)| fact.slope(symbol) == Some(sign)) {
            let Some(left) = pivots.checked_sub(1) else { return false };
            *pivots = left;
            // The search numbers its own slacks from one.
            let excess = Polynomial::from(Symbol::Slack(depth + 1)).minus(fact);
            let solution = Polynomial::from(symbol).plus(&if sign > 0 { excess } else { excess.negated() });
            let Some(goal) = goal.with(symbol, &solution) else { continue };
            let mut facts: Vec<_> = facts.iter().filter_map(|fact| fact.with(symbol, &solution)).collect();
            if !symbol.may_be_negative() {
                facts.push(solution);
            }
            if search(&goal, &facts, depth + 1, pivots) {
                return true;
            }
        }
    }
    false
}

/// The symbols whose bounds could help: with 1 for a lower bound, and -1 for an upper one.
fn bounds_wanted(goal: &Polynomial) -> Vec<(Symbol, i128)> {
    let (mut doubtful, others): (Vec<_>, Vec<_>) = goal.terms().partition(is_doubtful);
    doubtful.retain(|(monomial, _)| !monomial.is_empty());
    let mut wanted = Vec::new();
    for (monomial, coefficient) in &doubtful {
        let is_at_fault = |symbol: &&Symbol| *coefficient < 0 || symbol.may_be_negative();
        wanted.extend(monomial.iter().filter(is_at_fault).map(|&symbol| (symbol, coefficient.signum())));
    }
    // If only the constant is negative, another term must outweigh it.
    if wanted.is_empty() {
        wanted.extend(others.into_iter().flat_map(|(monomial, _)| monomial).map(|symbol| (symbol, 1)));
    }
    wanted.sort_unstable();
    wanted.dedup();
    wanted
}

#[cfg(test)]
mod tests {
    use super::{Polynomial, Prover, Symbol};
    use crate::flow::Scope;
    use crate::ir::Value;

    #[test]
    fn a_row_ends_before_the_next_only_if_its_index_is_bounded() {
        let n = Polynomial::from(Symbol::Value(Value::from_u32(0)));
        let [rows, column] = [1, 2].map(|number| Polynomial::from(Symbol::Counter(Scope::from_u32(number))));
        let gap = rows.offset(1).times(&n).unwrap().minus(&column).offset(-1);
        let prover = Prover::with_budget(100);
        assert!(prover.proves(&gap, &[n.minus(&column).offset(-1)]));
        assert!(!prover.proves(&gap, &[n.minus(&column)]));
        assert!(!prover.proves(&gap, &[]));
    }
}
