//! Polynomials with integer coefficients, in loop counters and in values that are no polynomial themselves.
//!
//! The arithmetic is exact. A product that would be large, in any sense, does not exist.

use crate::flow::Scope;
use crate::ir::Value;
use smallvec::SmallVec;
use std::collections::BTreeMap;

const HIGHEST_DEGREE: usize = 4;
const MOST_TERMS: usize = 32;
const LARGEST_COEFFICIENT: u128 = 1 << 62;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symbol {
    /// An address, or an integer taken as signed.
    Value(Value),
    /// The number of the loop's iteration, from zero.
    Counter(Scope),
    /// What a value is at a second, later time.
    LaterValue(Value),
    /// What a counter is at that time.
    LaterCounter(Scope),
    /// Some number that is not negative.
    Slack(usize),
}

impl Symbol {
    pub fn may_be_negative(self) -> bool {
        matches!(self, Symbol::Value(_) | Symbol::LaterValue(_))
    }
}

/// A product of symbols, in order. The empty one is the number one.
pub type Monomial = SmallVec<[Symbol; 3]>;

/// No coefficient is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Polynomial(BTreeMap<Monomial, i128>);

impl From<i128> for Polynomial {
    fn from(number: i128) -> Polynomial {
        Polynomial::from_iter([(Monomial::new(), number)])
    }
}

impl From<Symbol> for Polynomial {
    fn from(symbol: Symbol) -> Polynomial {
        Polynomial::from_iter([(Monomial::from_elem(symbol, 1), 1)])
    }
}

/// Sums the terms.
impl FromIterator<(Monomial, i128)> for Polynomial {
    fn from_iter<Terms: IntoIterator<Item = (Monomial, i128)>>(terms: Terms) -> Polynomial {
        let mut sum = BTreeMap::new();
        for (mut monomial, coefficient) in terms {
            monomial.sort_unstable();
            *sum.entry(monomial).or_default() += coefficient;
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Polynomial(sum)
    }
}

impl Polynomial {
    pub fn terms(&self) -> impl Iterator<Item = (Monomial, i128)> {
        self.0.iter().map(|(monomial, &coefficient)| (monomial.clone(), coefficient))
    }

    /// A symbol may be listed several times.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.0.keys().flatten().copied()
    }

    pub fn has(&self, symbol: Symbol) -> bool {
        self.symbols().any(|found| found == symbol)
    }

    /// The symbol's coefficient, if it only occurs by itself.
    pub fn slope(&self, symbol: Symbol) -> Option<i128> {
        let occurs_once = self.symbols().filter(|&found| found == symbol).count() == 1;
        self.0.get(&[symbol][..]).copied().filter(|_| occurs_once)
    }

    pub fn is_linear_in(&self, symbol: Symbol) -> bool {
        self.0.keys().all(|monomial| monomial.iter().filter(|&&found| found == symbol).count() < 2)
    }

    pub fn plus(&self, other: &Polynomial) -> Polynomial {
        self.terms().chain(other.terms()).collect()
    }

    pub fn minus(&self, other: &Polynomial) -> Polynomial {
        self.plus(&other.negated())
    }

    pub fn offset(&self, number: i128) -> Polynomial {
        self.plus(&number.into())
    }

    pub fn negated(&self) -> Polynomial {
        self.terms().map(|(monomial, coefficient)| (monomial, -coefficient)).collect()
    }

    pub fn times(&self, other: &Polynomial) -> Option<Polynomial> {
        let mut terms = Vec::new();
        for (left, one) in &self.0 {
            for (right, another) in &other.0 {
                let coefficient = one.checked_mul(*another)?;
                if left.len() + right.len() > HIGHEST_DEGREE
                    || coefficient.unsigned_abs() > LARGEST_COEFFICIENT
                {
                    return None;
                }
                terms.push((left.iter().chain(right).copied().collect(), coefficient));
            }
        }
        Some(Polynomial::from_iter(terms)).filter(|product| product.0.len() <= MOST_TERMS)
    }

    /// Puts `replacement` in the symbol's place. It may hold the symbol itself.
    pub fn with(&self, symbol: Symbol, replacement: &Polynomial) -> Option<Polynomial> {
        let mut terms = Vec::new();
        for (mut monomial, coefficient) in self.terms() {
            let degree = monomial.len();
            monomial.retain(|found| *found != symbol);
            let power = degree - monomial.len();
            if power == 0 {
                terms.push((monomial, coefficient));
                continue;
            }
            let mut term = Polynomial::from_iter([(monomial, coefficient)]);
            for _ in 0..power {
                term = term.times(replacement)?;
            }
            terms.extend(term.0);
        }
        Some(Polynomial::from_iter(terms))
    }

    pub fn renamed(&self, rename: impl Fn(Symbol) -> Symbol) -> Polynomial {
        self.terms()
            .map(|(monomial, coefficient)| (monomial.into_iter().map(&rename).collect(), coefficient))
            .collect()
    }

    /// Takes away multiples of a term, so that what remains has small coefficients.
    pub fn remainder(&self, (factors, divisor): &(Monomial, i128)) -> Polynomial {
        let is_divisible = |monomial: &Monomial| {
            let count =
                |within: &Monomial, symbol: &Symbol| within.iter().filter(|&found| found == symbol).count();
            factors.iter().all(|factor| count(monomial, factor) >= count(factors, factor))
        };
        let centred = |coefficient: i128| (coefficient + divisor / 2).rem_euclid(*divisor) - divisor / 2;
        let reduce = |(monomial, coefficient)| {
            let rest = if is_divisible(&monomial) { centred(coefficient) } else { coefficient };
            (monomial, rest)
        };
        self.terms().map(reduce).collect()
    }
}
