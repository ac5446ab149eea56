//! Builds and runs each program in `tests/programs/*/`, at each optimisation level.
//!
//! A program passes if it builds and exits with 0, unless its [`Directives`] say otherwise.

mod common;

use common::directives::{Directives, run_trials, trials};
use common::{DRIVER, LEVELS, Outcome, Scratch, in_repository};
use std::path::Path;
use std::process::ExitCode;

fn check(source: &Path, level: &str) {
    let (directives, scratch) = (Directives::of(source), Scratch::with(&[]));
    let mut build = scratch.command(DRIVER);
    build.args([level, "-I"]).arg(in_repository("tests/programs")).arg(source).args(directives.flags());
    if directives.judge_build(Outcome::of(build.args(["-lm", "-o", "program"]))) {
        directives.judge_run(scratch.run("./program", &[]));
    } else {
        assert_eq!(scratch.files(), [""; 0], "a refused build left files behind");
    }
}

fn main() -> ExitCode {
    run_trials(trials(&in_repository("tests/programs"), &["c", "cpp", "f", "f90", "ll"], &LEVELS, check))
}
