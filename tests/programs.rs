//! Builds and runs each program in `tests/programs/*/`, at each optimisation level.
//!
//! A program passes if it builds and exits with 0. Comments that start a line may change that:
//!
//! - `flags: WORDS` gives more arguments for the compiler, which follow the source.
//! - `levels: WORDS` names the only levels at which a costly program is built.
//! - `expect-error: TEXT`, any number of times: the build is refused with a diagnostic that holds each
//!   text, and leaves nothing behind.
//! - `expect-warning: TEXT`, any number of times: the build succeeds, and prints each text.
//! - `expect-abort: TEXT`: the build succeeds, and the program prints the text and fails.

mod common;

use common::{DRIVER, LEVELS, Outcome, Scratch, in_repository};
use libtest_mimic::{Arguments, Trial};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const EXTENSIONS: [&str; 3] = ["c", "cpp", "ll"];
const COMMENT_STARTS: [&str; 4] = ["// ", "; ", "! ", "# "];
const SIGABRT: i32 = 6;

#[derive(Default)]
struct Directives {
    flags: Vec<String>,
    levels: Option<String>,
    errors: Vec<String>,
    warnings: Vec<String>,
    aborts: Vec<String>,
}

impl Directives {
    fn of(source: &Path) -> Directives {
        let text = fs::read_to_string(source).expect("the program can be read");
        let comments =
            text.lines().filter_map(|line| COMMENT_STARTS.iter().find_map(|start| line.strip_prefix(start)));
        let mut directives = Directives::default();
        for (name, value) in comments.filter_map(|comment| comment.split_once(": ")) {
            match name {
                "flags" => {
                    directives.flags.extend(shlex::split(value).expect("the flags' quotes are closed"))
                }
                "levels" => directives.levels = Some(value.to_owned()),
                "expect-error" => directives.errors.push(value.to_owned()),
                "expect-warning" => directives.warnings.push(value.to_owned()),
                "expect-abort" => directives.aborts.push(value.to_owned()),
                _ => assert!(!name.starts_with("expect-"), "unknown directive `{name}`"),
            }
        }
        directives
    }
}

fn check(source: &Path, level: &str) {
    let Directives { flags, errors, warnings, aborts, .. } = Directives::of(source);
    let scratch = Scratch::with(&[]);
    let mut build = scratch.command(DRIVER);
    build.args([level, "-I"]).arg(in_repository("tests/programs")).arg(source).args(flags);
    let built = Outcome::of(build.args(["-lm", "-o", "program"]));
    if !errors.is_empty() {
        errors.iter().fold(built.refuses(), |outcome, text| outcome.says(text));
        assert_eq!(scratch.files(), [""; 0], "a refused build left files behind");
        return;
    }
    warnings.iter().fold(built.succeeds(), |outcome, text| outcome.says(text));

    let ran = scratch.run("./program", &[]);
    if aborts.is_empty() {
        ran.succeeds();
        return;
    }
    // From 124 up, the codes are those of `timeout`.
    let stopped = matches!(ran.status.code(), Some(1..124)) || ran.status.signal() == Some(SIGABRT);
    assert!(stopped, "expected the program to stop itself\n{ran}");
    aborts.iter().fold(ran, |outcome, text| outcome.says(text));
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("the folder can be listed");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("the entry can be read").path()).collect();
    paths.sort();
    paths
}

fn main() -> ExitCode {
    let root = in_repository("tests/programs");
    let is_source = |path: &PathBuf| EXTENSIONS.iter().any(|&known| path.extension() == Some(known.as_ref()));
    let groups = entries(&root).into_iter().filter(|path| path.is_dir());
    let mut trials = Vec::new();
    for source in groups.flat_map(|group| entries(&group)).filter(is_source) {
        let name = source.strip_prefix(&root).expect("it was found there").display();
        let only = Directives::of(&source).levels;
        let levels = LEVELS.into_iter().filter(|level| only.as_ref().is_none_or(|only| only.contains(level)));
        trials.extend(levels.map(|level| {
            let source = source.clone();
            Trial::test(format!("{name}:{level}"), move || {
                check(&source, level);
                Ok(())
            })
        }));
    }
    assert!(!trials.is_empty(), "no programs in {}", root.display());
    // Each failure is reported with its test, so the default hook would print it twice.
    std::panic::set_hook(Box::new(|_| {}));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
