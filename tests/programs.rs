//! Builds and runs each program in `tests/programs/*/`, at each optimisation level.
//!
//! A program passes if it builds and exits with 0, unless its [`Directives`] say otherwise.

mod common;

use common::directives::{Directives, run_trials, trials};
use common::mpi::Mpi;
use common::{DRIVER, LEVELS, Outcome, Scratch, in_repository};
use std::path::Path;
use std::process::ExitCode;

fn check(source: &Path, level: &str) {
    let (directives, scratch) = (Directives::of(source), Scratch::with(&[]));
    let (ranks, mpi) = (directives.all("ranks").next(), if level == "-O1" { Mpi::Mpich } else { Mpi::Open });
    let mut build = ranks.map_or_else(|| scratch.command(DRIVER), |_| mpi.compiler(&scratch, source));
    build.args([level, "-I"]).arg(in_repository("tests/programs")).arg(source).args(directives.flags());
    if directives.judge_build(Outcome::of(build.args(["-lm", "-o", "program"]))) {
        directives.judge_run(match ranks {
            Some(ranks) => Outcome::of(mpi.launcher(&scratch, ranks).arg("./program")),
            None => scratch.run("./program", &[]),
        });
    } else {
        assert_eq!(scratch.files(), [""; 0], "a refused build left files behind");
    }
}

fn main() -> ExitCode {
    run_trials(trials(&in_repository("tests/programs"), &["c", "cpp", "f", "f90", "ll"], &LEVELS, check))
}
