//! Builds and runs each program in `tests/programs/*/` at `-O0` and `-O2`. One in C is also built with all memory tagged.
//! One in another language, or on several ranks, takes long, and gets only one of the two levels.
//!
//! With `LONG_TESTS=1`, each is built at all four levels, and with all memory tagged. `PROGRAM_LEVELS="-O1 -O3"` chooses
//! other levels.
//!
//! A program passes if it builds and exits with 0, unless its [`Directives`] say otherwise.

mod common;

use common::directives::{Directives, run_trials, trials};
use common::mpi::Mpi;
use common::{DRIVER, Outcome, Scratch, in_repository};
use std::path::Path;
use std::process::ExitCode;

fn builds(source: &Path, directives: &Directives) -> Vec<String> {
    let is_long = std::env::var_os("LONG_TESTS").is_some();
    let is_quick = source.extension() == Some("c".as_ref()) && !directives.has("ranks");
    let usual = match (is_long, is_quick) {
        (true, _) => "-O0 -O1 -O2 -O3",
        (_, true) => "-O0 -O2",
        _ => ["-O0", "-O2"][source.file_name().unwrap_or_default().len() % 2],
    };
    let usual = std::env::var("PROGRAM_LEVELS").unwrap_or_else(|_| usual.into());
    let mut builds: Vec<String> = directives.levels(&usual).map(String::from).collect();
    if directives.allows_tags() && (is_long || source.extension() == Some("c".as_ref())) {
        builds
            .extend(directives.levels("-O1").take(1).map(|level| format!("{level} --enzyme-shadows=tagged")));
    }
    builds
}

fn check(source: &Path, flags: &str) {
    let (directives, scratch) = (Directives::of(source), Scratch::with(&[]));
    let mpi = if flags.starts_with("-O1") { Mpi::Mpich } else { Mpi::Open };
    let ranks = directives.all("ranks").next();
    let mut build = ranks.map_or_else(|| scratch.command(DRIVER), |_| mpi.compiler(&scratch, source));
    build.args(flags.split(' ')).arg("-I").arg(in_repository("tests/programs"));
    if directives
        .judge_build(Outcome::of(build.arg(source).args(directives.flags()).args(["-lm", "-o", "program"])))
    {
        directives.judge_run(match ranks {
            Some(ranks) => Outcome::of(mpi.launcher(&scratch, ranks).arg("./program")),
            None => scratch.run("./program", &[]),
        });
    } else {
        assert_eq!(scratch.files(), [""; 0], "a refused build left files behind");
    }
}

fn main() -> ExitCode {
    run_trials(trials(&in_repository("tests/programs"), &["c", "cpp", "f", "f90", "ll"], builds, check))
}
