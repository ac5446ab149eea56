//! A folder that lasts as long as one test, and in which that test's programs run.

use super::{CLANG, DRIVER, Outcome};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

/// Only a guard against hangs: far more than anything needs on a busy machine.
const TIME_LIMIT: &str = "300s";

pub struct Scratch(TempDir);

impl Scratch {
    /// Starts with these files, each a name and a text.
    pub fn with(files: &[(&str, &str)]) -> Scratch {
        let scratch = Scratch(TempDir::new().expect("a temporary folder can be made"));
        files.iter().for_each(|(name, text)| scratch.write(name, text));
        scratch
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("the folder can be made");
        fs::write(path, text).expect("the file can be written");
    }

    /// Another process writes it: a descriptor of ours could leak into a child that a parallel test
    /// starts, and a file that is open for writing cannot be run.
    pub fn write_executable(&self, name: &str, text: &str) {
        self.write("executable.txt", text);
        self.run("install", &["executable.txt", name]).succeeds();
    }

    #[track_caller]
    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.bytes(name)).into_owned()
    }

    /// The names of all that it holds, sorted.
    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).expect("the folder can be listed").flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    /// `timeout` ends the program's children too, and passes on its exit code or signal.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("timeout");
        command.args(["--verbose", "--kill-after=10s", TIME_LIMIT]).arg(program);
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command
    }

    pub fn run(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command(program).args(arguments))
    }

    pub fn cc(&self, arguments: &[&str]) -> Outcome {
        self.run(DRIVER, arguments)
    }

    pub fn clang(&self, arguments: &[&str]) -> Outcome {
        self.run(CLANG, arguments)
    }

    /// Builds an executable with the driver, runs it, and returns what it prints.
    #[track_caller]
    pub fn output_of(&self, arguments: &[&str]) -> String {
        self.cc(&[&["-o", "program"], arguments].concat()).succeeds();
        self.run("./program", &[]).succeeds().stdout
    }
}
