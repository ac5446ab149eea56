//! Checks seeds on several threads. The compiler is only blamed for a program that is valid.

use crate::case::Case;
use crate::catalogue::{ESCAPING_EXCEPTIONS, TASKS, THREADS};
use crate::fortran;
use crate::oracle::{self, Answer};
use crate::random::Random;
use crate::selection::Selection;
use crate::shrink::shrink;
use crate::toolchain::{Build, Toolchain};
use crate::tree::Program;
use crate::verdict::{Failure, Verdict};
use anyhow::{Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, mpsc};
use std::thread;

const LEVELS: [&str; 2] = ["-O0", "-O2"];
/// One seed in this many is built with AddressSanitizer.
const SANITIZED: u64 = 10;
/// How many programs a seed may draw, until the oracle finds good inputs for one.
const ATTEMPTS: u64 = 20;
/// The seed's random numbers that choose the level of the tagged build. No attempt grows from them.
const LEVEL_STREAM: u64 = u64::MAX;

pub struct Campaign {
    pub toolchain: Toolchain,
    pub selection: Selection,
    /// Where failing cases are written.
    pub keep: Option<PathBuf>,
    pub shrinks: bool,
    /// Checks the generator alone, and leaves out the compiler under test.
    pub only_validates: bool,
    pub writes_fortran: bool,
}

struct Report {
    seed: u64,
    /// Those that are left after shrinking.
    features: BTreeSet<&'static str>,
    failure: Option<Failure>,
    saved: Option<PathBuf>,
}

impl Campaign {
    /// Writes a line for each failure as it comes, in no fixed order.
    pub fn run(
        &self,
        seeds: impl Iterator<Item = u64> + Send,
        jobs: usize,
        out: &mut impl Write,
    ) -> Result<Summary> {
        let seeds = Mutex::new(seeds);
        let next = || seeds.lock().expect("no thread panics while it holds the lock").next();
        thread::scope(|scope| {
            let (sender, reports) = mpsc::channel();
            for sender in vec![sender; jobs] {
                scope.spawn(move || {
                    std::iter::from_fn(next).try_for_each(|seed| sender.send(self.check(seed)).ok())
                });
            }
            let mut summary = Summary::default();
            for report in reports {
                let report = report?;
                if report.failure.is_some() {
                    writeln!(out, "{report}")?;
                }
                summary.add(&report);
            }
            Ok(summary)
        })
    }

    /// The seed's case; or its program, if the oracle cannot run that.
    pub fn case(&self, seed: u64) -> Result<Result<Case, (Program, Failure)>> {
        for attempt in 0..ATTEMPTS {
            let program = Program::grow(seed, attempt, &self.selection);
            match oracle::ask(&program, &self.toolchain)? {
                Answer::Known(truth) => return Ok(Ok(Case::new(program, *truth))),
                Answer::Invalid(failure) => return Ok(Err((program, failure))),
                Answer::Wild => {}
            }
        }
        bail!("seed {seed} gives no tame program in {ATTEMPTS} attempts")
    }

    fn check(&self, seed: u64) -> Result<Report> {
        if self.writes_fortran {
            return self.check_fortran(&fortran::grow(seed));
        }
        let mut case = match self.case(seed)? {
            Ok(case) => case,
            Err((program, failure)) => return self.report_oracle(&program, failure),
        };
        let mut failure = if self.only_validates { None } else { self.gravest_failure(&case)? };
        if let Some(found) = failure.take_if(|_| self.shrinks) {
            let (small, found) = shrink(case, found, &self.toolchain)?;
            (case, failure) = (small, Some(found));
        }
        if failure.is_some() || self.only_validates {
            failure = case.validate(&self.toolchain)?.or(failure);
        }
        let saved =
            failure.as_ref().zip(self.keep.as_ref()).map(|(failure, folder)| case.save(failure, folder));
        Ok(Report { seed, features: case.program.features(), saved: saved.transpose()?, failure })
    }

    /// Each seed takes one of the builds, since flang is slow.
    fn check_fortran(&self, program: &Program) -> Result<Report> {
        let build = Build { sanitizer: None, ..builds(program)[program.seed as usize % 3] };
        let failure = fortran::check(program, &self.toolchain, build)?;
        let name = format!("seed_{}.f90", program.seed);
        let saved = if failure.is_some() { self.save(&name, &fortran::source(program))? } else { None };
        Ok(Report { seed: program.seed, features: program.features(), failure, saved })
    }

    fn save(&self, name: &str, text: &str) -> Result<Option<PathBuf>> {
        let Some(folder) = &self.keep else { return Ok(None) };
        fs::create_dir_all(folder)?;
        fs::write(folder.join(name), text)?;
        Ok(Some(folder.join(name)))
    }

    fn gravest_failure(&self, case: &Case) -> Result<Option<Failure>> {
        let mut failures = Vec::new();
        for build in builds(&case.program) {
            failures.extend(case.check(&self.toolchain, build)?);
        }
        Ok(failures.into_iter().min_by_key(|failure| failure.verdict))
    }

    fn report_oracle(&self, program: &Program, failure: Failure) -> Result<Report> {
        let saved = self.save(&format!("seed_{}_oracle.cpp", program.seed), &oracle::source(program))?;
        Ok(Report { seed: program.seed, features: program.features(), failure: Some(failure), saved })
    }
}

/// The default settings at each level, and then tagged shadows at one level.
fn builds(program: &Program) -> [Build; 3] {
    let has_openmp = program.uses(TASKS);
    let sanitizer = if program.seed.is_multiple_of(SANITIZED) || program.uses(ESCAPING_EXCEPTIONS) {
        Some("-fsanitize=address")
    } else {
        // ThreadSanitizer does not see how libomp orders its threads.
        (program.seed % 2 == 1 && program.uses_any(&THREADS) && !has_openmp).then_some("-fsanitize=thread")
    };
    let [low, high] = LEVELS.map(|level| Build { level, sanitizer, has_openmp, tagged: false });
    // A draw, since a remainder of the seed would tie the level to the sanitizer or to the kind of request.
    let level = LEVELS[Random::new(program.seed, LEVEL_STREAM).below(LEVELS.len())];
    [low, high, Build { level, tagged: true, ..low }]
}

impl Display for Report {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let outcome = self.failure.as_ref().map_or("passed".to_owned(), Failure::to_string);
        write!(out, "seed {}: {outcome} [{}]", self.seed, Vec::from_iter(self.features.clone()).join(","))?;
        self.saved.iter().try_for_each(|path| write!(out, " {}", path.display()))
    }
}

#[derive(Default)]
pub struct Summary {
    programs: usize,
    verdicts: BTreeMap<Verdict, usize>,
    /// How many programs used each, and how many of those failed.
    features: BTreeMap<&'static str, (usize, usize)>,
}

impl Summary {
    pub fn failures(&self) -> usize {
        self.verdicts.values().sum()
    }

    fn add(&mut self, report: &Report) {
        self.programs += 1;
        if let Some(failure) = &report.failure {
            *self.verdicts.entry(failure.verdict).or_default() += 1;
        }
        for feature in &report.features {
            let (used, failed) = self.features.entry(feature).or_default();
            *used += 1;
            *failed += usize::from(report.failure.is_some());
        }
    }
}

impl Display for Summary {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "{:<22} {:>8} {:>8}", "feature", "programs", "failed")?;
        for (feature, (used, failed)) in &self.features {
            writeln!(out, "{feature:<22} {used:>8} {failed:>8}")?;
        }
        write!(out, "\n{} programs, {} failed", self.programs, self.failures())?;
        self.verdicts.iter().try_for_each(|(verdict, count)| write!(out, "; {verdict}: {count}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tagged_build_takes_every_level_with_and_without_the_sanitizer() {
        let serial = Selection::new(&["loops".into()], &[]).unwrap();
        let tagged = |seed| builds(&Program::grow(seed, 0, &serial))[2].to_string();
        assert_eq!(
            Vec::from_iter((0..200).map(tagged).collect::<BTreeSet<_>>()),
            [
                "-O0 --enzyme-shadows=tagged",
                "-O0 -fsanitize=address --enzyme-shadows=tagged",
                "-O2 --enzyme-shadows=tagged",
                "-O2 -fsanitize=address --enzyme-shadows=tagged",
            ]
        );
    }
}
