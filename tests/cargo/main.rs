//! `cargo enzyme`, as it is installed. The packages share one target folder, so that each dependency is built once.

#[path = "../common/mod.rs"]
mod common;

mod build;
mod errors;
mod manual;
mod programs;

use common::{DRIVER, ENGINE, Outcome, Scratch, in_repository};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

fn lasting(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cargo").join(name)
}

/// Holds copies of the executables, with their dates.
static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut install = Command::new("install");
    install.args(["-D", "-p", "-t"]).arg(lasting("bin")).args([
        DRIVER,
        ENGINE,
        env!("CARGO_BIN_EXE_cargo-enzyme"),
    ]);
    Outcome::of(&mut install).succeeds();
    lasting("bin")
});

fn cargo(scratch: &Scratch, arguments: &str) -> Command {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([INSTALLED.clone()].into_iter().chain(std::env::split_paths(&path)));
    // A run may wait for the others' builds, so it gets more time than the scratch folder's own commands.
    let mut command = Command::new("timeout");
    command.args(["--kill-after=10s", "1200s", env!("CARGO")]).current_dir(scratch.path(""));
    command.env("PATH", path.expect("the folders have plain names")).env("XDG_CACHE_HOME", lasting("cache"));
    command.env("CARGO_TARGET_DIR", lasting("target")).env("CARGO_TERM_COLOR", "never");
    for name in ["CC", "CXX", "CARGO_INCREMENTAL", "RUSTFLAGS"] {
        command.env_remove(name);
    }
    command.args(arguments.split(' '));
    command
}

fn run(scratch: &Scratch, arguments: &str) -> Outcome {
    Outcome::of(&mut cargo(scratch, arguments))
}

/// A package that depends on the installed crate. Its version keeps its builds apart from the others'. Their
/// executables have one name, so only one test may finish any.
fn package(version: &str, main: &str) -> Scratch {
    let scratch = Scratch::with(&[("src/main.rs", main)]);
    let folder = run(&scratch, "enzyme --print-crate").succeeds().stdout;
    let manifest = format!(
        "package = {{ name = 'app', version = '0.0.0-{version}', edition = '2024' }}\n\
         dependencies.enzyme-autodiff.path = '{}'\n",
        folder.trim_end()
    );
    scratch.write("Cargo.toml", &manifest);
    std::fs::copy(in_repository("tests/cargo/workspace/Cargo.lock"), scratch.path("Cargo.lock"))
        .expect("it is there");
    scratch
}
