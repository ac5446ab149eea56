//! Whole projects, built by real build systems that are told nothing but the compiler's name.

#[path = "../common/mod.rs"]
mod common;

mod ccache;
mod cmake;
mod fortran;
mod make;
mod meson;
mod plugin;

use common::{DRIVER, ENGINE, Outcome, Scratch};
use std::process::Command;

/// Valid as C and as C++. With [`LOSS`], it prints `12`, or `32` with `-DPOWER=4`.
const MAIN: &str = r#"
#include <stdio.h>
double __enzyme_autodiff(void *, ...);
double loss(double);
int main(void) { printf("%g", __enzyme_autodiff((void *)loss, 2.0)); }
"#;
const LOSS: &str = "
#ifndef POWER
#define POWER 3
#endif
double loss(double x) {
  double product = 1;
  for (int i = 0; i < POWER; i++) product *= x;
  return product;
}
";

/// A user's machine: a home, the two executables on `PATH` as `cargo install` leaves them, and sources.
struct Project(Scratch);

impl Project {
    fn with(files: &[(&str, &str)]) -> Project {
        let scratch = Scratch::with(&[&[("main.c", MAIN), ("loss.c", LOSS)], files].concat());
        scratch.write("home/.cargo/.crates.toml", "");
        scratch.run("install", &["-D", "-t", "home/.cargo/bin", DRIVER, ENGINE]).succeeds();
        Project(scratch)
    }

    fn command(&self, words: &[&str]) -> Command {
        let inherited = std::env::var_os("PATH").expect("PATH is set");
        let folders = [self.0.path("home/.cargo/bin")].into_iter().chain(std::env::split_paths(&inherited));
        let mut command = self.0.command(words[0]);
        command.args(&words[1..]).env_clear().env("HOME", self.0.path("home"));
        command.env("PATH", std::env::join_paths(folders).expect("no folder has a colon"));
        command.env("CC", "enzyme-cc").env("CXX", "enzyme-c++").env("FC", "enzyme-fc");
        command
    }

    #[track_caller]
    fn run(&self, words: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(words)).succeeds()
    }

    #[track_caller]
    fn output_of(&self, program: &str) -> String {
        self.run(&[program]).stdout
    }

    /// The file gets a later time than any that was written before, even by a coarse clock.
    fn edit(&self, name: &str, text: &str) {
        std::thread::sleep(std::time::Duration::from_millis(20));
        self.0.write(name, text);
    }
}
