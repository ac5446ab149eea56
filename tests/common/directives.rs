//! What the comments of a test program ask for. Each is a line `NAME: TEXT`, and may come several times.
//!
//! - `flags` gives more arguments for the compiler, which follow the source.
//! - `levels` names the levels at which the program is built, in place of the usual ones.
//! - `shadows: auto` spares it the build in which all memory is tagged.
//! - `ranks`: the program is built through MPI's wrapper, and run on so many ranks. `-O1` uses MPICH.
//! - `expect-error`: the build is refused with a diagnostic that holds each text, and leaves nothing behind.
//! - `expect-warning`: the build succeeds, and prints each text.
//! - `expect-abort`: the build succeeds, and the program prints each text and fails.

use super::Outcome;
use libtest_mimic::{Arguments, Trial};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const COMMENT_STARTS: [&str; 4] = ["// ", "; ", "! ", "# "];
const EXPECTATIONS: [&str; 3] = ["expect-error", "expect-warning", "expect-abort"];
const SIGABRT: i32 = 6;

pub struct Directives(Vec<(String, String)>);

impl Directives {
    pub fn of(source: &Path) -> Directives {
        let text = fs::read_to_string(source).expect("the program can be read");
        let comments =
            text.lines().filter_map(|line| COMMENT_STARTS.iter().find_map(|start| line.strip_prefix(start)));
        let read = |(name, text): (&str, &str)| {
            assert!(
                !name.starts_with("expect-") || EXPECTATIONS.contains(&name),
                "unknown directive `{name}`"
            );
            (name.to_owned(), text.to_owned())
        };
        Directives(comments.filter_map(|comment| comment.split_once(": ")).map(read).collect())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |directive| directive.0 == name).map(|directive| &*directive.1)
    }

    pub fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    pub fn flags(&self) -> Vec<String> {
        self.all("flags").flat_map(|text| shlex::split(text).expect("the flags' quotes are closed")).collect()
    }

    pub fn levels<'a>(&'a self, usual: &'a str) -> impl Iterator<Item = &'a str> {
        self.all("levels").next().unwrap_or(usual).split_whitespace()
    }

    /// Whether the program is to run to its end, whatever shadows it gets.
    pub fn allows_tags(&self) -> bool {
        !self.has("shadows") && !EXPECTATIONS.iter().any(|name| self.has(name))
    }

    /// Returns whether there is a program to run.
    pub fn judge_build(&self, built: Outcome) -> bool {
        match self.has("expect-error") {
            true => self.all("expect-error").fold(built.refuses(), Outcome::says),
            false => self.all("expect-warning").fold(built.succeeds(), Outcome::says),
        };
        !self.has("expect-error")
    }

    pub fn judge_run(&self, ran: Outcome) {
        if !self.has("expect-abort") {
            ran.succeeds();
            return;
        }
        // From 124 up, the codes are those of `timeout`, but for that by which a launcher reports an abort.
        let stopped = matches!(ran.status.code(), Some(1..124 | 134)) || ran.status.signal() == Some(SIGABRT);
        assert!(stopped, "expected the program to stop itself\n{ran}");
        self.all("expect-abort").fold(ran, Outcome::says);
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("the folder can be listed");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("the entry can be read").path()).collect();
    paths.sort();
    paths
}

/// A trial for each build of each source with one of the extensions, in the folders of `root`.
/// A build is a line of flags.
pub fn trials(
    root: &Path,
    extensions: &[&str],
    builds: fn(&Path, &Directives) -> Vec<String>,
    check: fn(&Path, &str),
) -> Vec<Trial> {
    let is_source = |path: &PathBuf| extensions.iter().any(|&known| path.extension() == Some(known.as_ref()));
    let groups = entries(root).into_iter().filter(|path| path.is_dir());
    let mut trials = Vec::new();
    for source in groups.flat_map(|group| entries(&group)).filter(is_source) {
        let name = source.strip_prefix(root).expect("it was found there").display();
        for build in builds(&source, &Directives::of(&source)) {
            let source = source.clone();
            trials.push(trial(format!("{name}:{build}"), move || check(&source, &build)));
        }
    }
    assert!(!trials.is_empty(), "no programs in {}", root.display());
    trials
}

pub fn trial(name: impl Into<String>, check: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, move || {
        check();
        Ok(())
    })
}

pub fn run_trials(trials: Vec<Trial>) -> ExitCode {
    // Each failure is reported with its test, so the default hook would print it twice.
    std::panic::set_hook(Box::new(|_| {}));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
