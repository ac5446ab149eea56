//! How a program ended, and assertions about that. A failed one shows the command and all it printed.

use std::fmt::{self, Display, Formatter};
use std::process::{Command, ExitStatus};

const CRASHES: [&str; 7] = [
    "PLEASE submit a bug",
    "Stack dump",
    "panicked at",
    "Assertion `",
    "due to signal",
    "internal error",
    "error in backend",
];
const LINKER_ERRORS: [&str; 3] = ["undefined reference", "undefined symbol", "linker command failed"];

pub struct Outcome {
    command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Outcome {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            command: format!("{command:?}"),
            status: output.status,
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        assert!(self.status.success(), "expected success\n{self}");
        self
    }

    /// It ended with a diagnostic of its own: it did not crash, nor leave the problem to the linker.
    #[track_caller]
    pub fn refuses(self) -> Outcome {
        assert_eq!(self.status.code(), Some(1), "expected a refusal\n{self}");
        CRASHES.iter().chain(&LINKER_ERRORS).fold(self.says("error"), |outcome, text| outcome.omits(text))
    }

    /// The text is on either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Outcome {
        assert!(self.holds(text), "expected {text:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Outcome {
        assert!(!self.holds(text), "did not expect {text:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn says_nothing(self) -> Outcome {
        assert!(self.stdout.is_empty() && self.stderr.is_empty(), "expected no output\n{self}");
        self
    }

    fn holds(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

impl Display for Outcome {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}\n{}\n{}{}", self.command, self.status, self.stdout, self.stderr)
    }
}
