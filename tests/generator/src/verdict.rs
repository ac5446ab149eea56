//! Reads how a compiler or a program ended. Anything but success is a failure of exactly one kind.

use crate::toolchain::Build;
use std::fmt::{self, Display, Formatter};
use std::process::Output;

const COMPILER_CRASHES: [&str; 7] = [
    "panicked at",
    "Assertion `",
    "internal error",
    "error in backend",
    "due to signal",
    "Stack dump",
    "linker command failed",
];
/// The line that says most about a failure holds the earliest of these.
const HEADLINES: [&str; 7] =
    ["panicked at", "Assertion `", "SUMMARY: ", "error: ", "WRONG ", "timeout: ", ""];

/// The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// The generator's own fault.
    Invalid,
    WrongValue,
    /// Also a hang, or a failure to link.
    CompilerCrash,
    /// Also a hang, or an error that AddressSanitizer finds.
    ProgramCrash,
    Leak,
    RunTimeStop,
    Refusal,
}

impl Display for Verdict {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.pad(match self {
            Verdict::Invalid => "invalid program",
            Verdict::WrongValue => "wrong value",
            Verdict::CompilerCrash => "compiler crash",
            Verdict::ProgramCrash => "program crash",
            Verdict::Leak => "leak",
            Verdict::RunTimeStop => "run-time stop",
            Verdict::Refusal => "refusal",
        })
    }
}

#[derive(Clone)]
pub struct Failure {
    pub verdict: Verdict,
    /// One line of what was printed.
    pub headline: String,
    /// None if the compiler under test had no part in it.
    pub(crate) build: Option<Build>,
}

impl Failure {
    pub(crate) fn of(verdict: Verdict, output: &Output) -> Failure {
        let text = printed(output);
        let lines: Vec<_> = text.lines().collect();
        let headline =
            match HEADLINES.iter().find_map(|mark| lines.iter().position(|line| line.contains(mark))) {
                // A panic has its message on the line after its location.
                Some(at) if lines[at].ends_with(':') && at + 1 < lines.len() => lines[at..at + 2].join(" "),
                Some(at) => lines[at].to_owned(),
                None => output.status.to_string(),
            };
        Failure { verdict, headline, build: None }
    }

    pub(crate) fn of_build(output: &Output) -> Option<Failure> {
        let text = printed(output);
        let verdict = match output.status.code() {
            Some(0) => return None,
            Some(1) if !COMPILER_CRASHES.iter().any(|mark| text.contains(mark)) => Verdict::Refusal,
            _ => Verdict::CompilerCrash,
        };
        Some(Failure::of(verdict, output))
    }

    pub(crate) fn of_run(output: &Output) -> Option<Failure> {
        let text = printed(output);
        let verdict = match output.status.code() {
            Some(0) => return None,
            _ if text.contains("ERROR: AddressSanitizer") => Verdict::ProgramCrash,
            _ if text.contains("ERROR: LeakSanitizer") => Verdict::Leak,
            _ if text.contains("error: ") => Verdict::RunTimeStop,
            Some(1) if text.contains("WRONG ") => Verdict::WrongValue,
            _ => Verdict::ProgramCrash,
        };
        Some(Failure::of(verdict, output))
    }

    /// Whether the two may have one cause: the verdict is the same, and so is any diagnostic, apart from
    /// its location, names and numbers. A panic is known by its place in the compiler.
    pub(crate) fn resembles(&self, other: &Failure) -> bool {
        self.verdict == other.verdict && self.gist() == other.gist()
    }

    fn gist(&self) -> String {
        if let Some((_, panic)) = self.headline.split_once("panicked at ") {
            return panic.split(' ').take(1).collect();
        }
        let message = self.headline.split_once("error: ").map_or("", |(_, message)| message);
        message.split('`').step_by(2).flat_map(str::chars).filter(char::is_ascii_alphabetic).collect()
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.build {
            Some(build) => write!(out, "{} at {build}: {}", self.verdict, self.headline),
            None => write!(out, "{}: {}", self.verdict, self.headline),
        }
    }
}

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stderr[..], &output.stdout[..]].concat()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    const EXIT_1: i32 = 1 << 8;
    const SIGABRT: i32 = 6;

    fn ended(status: i32, text: &str) -> Output {
        Output { status: ExitStatus::from_raw(status), stdout: Vec::new(), stderr: text.into() }
    }

    #[test]
    fn a_refusal_is_told_from_a_crash() {
        let verdict = |text| Failure::of_build(&ended(EXIT_1, text)).map(|failure| failure.verdict);
        assert_eq!(verdict("a.c:1:2: error: cannot differentiate `f`"), Some(Verdict::Refusal));
        assert_eq!(verdict("clang: error: linker command failed"), Some(Verdict::CompilerCrash));
    }

    #[test]
    fn each_way_for_a_program_to_end_has_its_verdict() {
        let verdict = |status, text| Failure::of_run(&ended(status, text)).map(|failure| failure.verdict);
        assert_eq!(verdict(0, ""), None);
        assert_eq!(verdict(EXIT_1, "WRONG reverse: shadow[0]"), Some(Verdict::WrongValue));
        assert_eq!(verdict(EXIT_1, "==1==ERROR: LeakSanitizer: detected"), Some(Verdict::Leak));
        assert_eq!(verdict(SIGABRT, "a.c:1:2: error: no shadow"), Some(Verdict::RunTimeStop));
        assert_eq!(verdict(SIGABRT, "free(): invalid pointer"), Some(Verdict::ProgramCrash));
    }
}
