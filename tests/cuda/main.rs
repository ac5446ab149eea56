//! Builds each program in `tests/cuda/*/` and `bench/cuda/` for two GPUs, and runs its device code on the CPU.
//!
//! Besides the usual [`Directives`] there are `ptx-has` and `ptx-omits`, about the optimised PTX,
//! `races`, for a program whose primal has some, and `needs-cublas`, which lists its routines.

#[path = "../common/mod.rs"]
mod common;
mod driver;
mod emulation;
mod retarget;

use common::directives::{Directives, run_trials, trial, trials};
use common::{DRIVER, Outcome, Scratch, in_repository};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const ARCHITECTURES: [&str; 2] =
    ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"];

/// A command that finds the user's toolkit, or else the one that `scripts/setup.sh` has installed.
fn with_toolkit(scratch: &Scratch, program: &str) -> Command {
    let mut command = scratch.command(program);
    command.envs(own_toolkit().map(|folder| ("CUDA_HOME", folder)));
    command
}

fn own_toolkit() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("cuda");
    (folder.exists() && std::env::var_os("CUDA_HOME").is_none()).then_some(folder)
}

fn nvcc(scratch: &Scratch, arguments: &[&str]) -> Outcome {
    Outcome::of(with_toolkit(scratch, DRIVER).arg("--cuda").args(arguments))
}

fn check(source: &Path, level: &str) {
    let (directives, scratch) = (Directives::of(source), Scratch::with(&[]));
    let source = source.to_str().expect("the path is text");
    let architectures = &ARCHITECTURES[usize::from(level == "-O0")..];
    let built = nvcc(&scratch, &[architectures, &[level, "--keep", "-c", source, "-o", "host.o"]].concat());
    if !directives.judge_build(built) {
        return assert!(!scratch.path("host.o").exists(), "a refused build left its object behind");
    }
    // The tests' toolkit has no cuBLAS.
    let absent = directives.all("needs-cublas").flat_map(str::split_whitespace);
    let absent: Vec<String> = absent.map(|name| format!("-Wl,--defsym=cublas{name}=main")).collect();
    nvcc(&scratch, &[vec!["host.o", "-o", "for-gpu"], absent.iter().map(String::as_str).collect()].concat())
        .succeeds();
    let kept =
        scratch.files().into_iter().find(|name| name.ends_with(".sm_90.ll")).expect("device code is kept");
    directives.judge_run(emulation::emulate(
        &scratch,
        &scratch.text(&kept),
        &["host.o"],
        !directives.has("races"),
    ));
    if level != "-O0" && (directives.has("ptx-has") || directives.has("ptx-omits")) {
        let ptx = nvcc(&scratch, &["-arch=sm_90", "-ptx", source, "-o", "-"]).succeeds();
        directives.all("ptx-omits").fold(directives.all("ptx-has").fold(ptx, Outcome::says), Outcome::omits);
    }
}

fn check_the_manual() {
    let (scratch, blocks) = (Scratch::with(&[]), common::manual::blocks("cuda"));
    for (example, number) in blocks.iter().filter(|block| block.extension().is_some()).zip(1..) {
        check(&example.frame(&scratch, "cuda", number), "-O3");
    }
}

fn main() -> ExitCode {
    let builds = |_: &Path, directives: &Directives| directives.levels("-O0 -O3").map(String::from).collect();
    let programs = ["tests/cuda", "bench"].map(|root| trials(&in_repository(root), &["cu"], builds, check));
    let manual = trial("manual", check_the_manual);
    run_trials(programs.into_iter().flatten().chain(driver::trials()).chain([manual]).collect())
}
