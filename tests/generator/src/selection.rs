//! Draws the language and the few features of one program, from those that the user allows.

use crate::catalogue::{self, AVX, CORE, EXCLUSIVE};
use crate::grammar::{Dialect, Feature};
use crate::random::Random;
use anyhow::{Result, ensure};

/// The standard library takes most of the time to compile, so few programs use it.
const SHARES: [(Dialect, usize); 3] = [(Dialect::C, 58), (Dialect::Cxx, 22), (Dialect::Library, 20)];

pub struct Selection {
    allowed: Vec<&'static Feature>,
}

impl Selection {
    pub fn all() -> Selection {
        Selection { allowed: catalogue::features().iter().filter(|feature| feature.name != CORE).collect() }
    }

    pub fn features(&self) -> &[&'static Feature] {
        &self.allowed
    }

    /// An empty `only` allows everything.
    pub fn new(only: &[String], without: &[String]) -> Result<Selection> {
        let mut allowed = Selection::all().allowed;
        for name in only.iter().chain(without) {
            ensure!(allowed.iter().any(|feature| feature.name == name), "there is no feature `{name}`");
        }
        let names = |list: &[String], feature: &Feature| list.iter().any(|name| name == feature.name);
        allowed.retain(|feature| (only.is_empty() || names(only, feature)) && !names(without, feature));
        Ok(Selection { allowed })
    }

    pub(crate) fn draw(&self, random: &mut Random) -> (Dialect, Vec<&'static Feature>) {
        let has_features = |dialect| {
            let fits = |own| own == dialect || (own == Dialect::Any && dialect == Dialect::C);
            self.allowed.iter().any(|feature| fits(feature.dialect))
        };
        let shares: Vec<_> = SHARES.into_iter().filter(|&(dialect, _)| has_features(dialect)).collect();
        let dialect = random.weighted(&shares).unwrap_or(Dialect::C);
        let mut drawn: Vec<_> = catalogue::features().iter().filter(|feature| feature.name == CORE).collect();
        let mut add = |dialects: &[Dialect], least: usize, most: usize| {
            for _ in 0..least + random.below(most - least + 1) {
                let is_new = |feature: &Feature| drawn.iter().all(|old| old.name != feature.name);
                let rest = self.allowed.iter().filter(|new| dialects.contains(&new.dialect) && is_new(new));
                let rest: Vec<_> = rest.map(|&feature| (feature, feature.weight)).collect();
                drawn.extend(random.weighted(&rest));
            }
        };
        match dialect {
            Dialect::Any | Dialect::C | Dialect::Fortran => add(&[Dialect::Any, Dialect::C], 3, 8),
            Dialect::Cxx => {
                add(&[Dialect::Cxx], 1, 3);
                add(&[Dialect::Any], 2, 4);
            }
            Dialect::Library => {
                add(&[Dialect::Library], 1, 2);
                add(&[Dialect::Any, Dialect::Cxx], 1, 4);
            }
        }
        let group = |feature: &Feature| EXCLUSIVE.iter().position(|group| group.contains(&feature.name));
        let first = drawn.iter().find_map(|feature| group(feature));
        drawn.retain(|feature| group(feature).is_none_or(|own| Some(own) == first));
        // After the draw, so that the processor changes no other program.
        drawn.retain(|feature| feature.name != AVX || has_avx());
        (dialect, drawn)
    }
}

fn has_avx() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("avx");
    #[cfg(not(target_arch = "x86_64"))]
    return false;
}
