//! Random choices that depend on the seed alone, on every machine.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

pub struct Random(ChaCha8Rng);

impl Random {
    /// The streams of one seed are independent.
    pub fn new(seed: u64, stream: u64) -> Random {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream(stream);
        Random(generator)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.0.next_u64() % bound as u64) as usize
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    /// One of the items, in proportion to its weight; none if nothing has weight.
    pub fn weighted<T: Copy>(&mut self, items: &[(T, usize)]) -> Option<T> {
        let total: usize = items.iter().map(|(_, weight)| weight).sum();
        let mut rest = self.below(total.max(1));
        for &(item, weight) in items {
            if rest < weight {
                return Some(item);
            }
            rest -= weight;
        }
        None
    }
}
