//! Builds each program in `tests/cuda/*/` and `bench/cuda/` for GPUs of NVIDIA and of AMD, and runs its device code on the CPU.
//!
//! Besides the usual [`Directives`] there are `ptx-has` and `ptx-omits`, about the optimised PTX,
//! `races`, for a program whose primal has some, `needs-cublas`, which lists its routines, `needs-nvidia` and
//! `needs-amd`, and `long`, for a program that only `make test-long` builds.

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
    command.envs(std::env::var_os("LLM_C").map(|folders| ("CPATH", folders)));
    command.envs(own_toolkit().map(|folder| ("CUDA_HOME", folder)));
    command
}

fn is_long() -> bool {
    std::env::var_os("LONG_TESTS").is_some()
}

fn own_toolkit() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("cuda");
    (folder.exists() && std::env::var_os("CUDA_HOME").is_none()).then_some(folder)
}

fn nvcc(scratch: &Scratch, arguments: &[&str]) -> Outcome {
    Outcome::of(with_toolkit(scratch, DRIVER).arg("--cuda").args(arguments))
}

/// With the user's device libraries, or else those that `scripts/setup.sh` has installed.
fn hipcc(scratch: &Scratch, arguments: &[&str]) -> Outcome {
    let own = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("rocm/lib/amdgcn/bitcode");
    let libraries = std::env::var_os("HIP_DEVICE_LIB_PATH").unwrap_or(own.into());
    Outcome::of(scratch.command(DRIVER).env("HIP_DEVICE_LIB_PATH", libraries).args(arguments))
}

fn check(source: &Path, level: &str) {
    let (directives, scratch) = (Directives::of(source), Scratch::with(&[]));
    let source = source.to_str().expect("the path is text");
    let architectures = &ARCHITECTURES[usize::from(level == "-O0" || !is_long())..];
    let built = nvcc(&scratch, &[architectures, &[level, "--keep", "-c", source, "-o", "host.o"]].concat());
    if !directives.judge_build(built) {
        return assert!(!scratch.path("host.o").exists(), "a refused build left its object behind");
    }
    // The tests' toolkit has no cuBLAS.
    let absent = directives.all("needs-cublas").flat_map(str::split_whitespace);
    let absent: Vec<String> = absent.map(|name| format!("-Wl,--defsym=cublas{name}=main")).collect();
    nvcc(&scratch, &[vec!["host.o", "-o", "for-gpu"], absent.iter().map(String::as_str).collect()].concat())
        .succeeds();
    directives.judge_run(emulate(&scratch, "sm_90", &directives));
    if level != "-O0" && (directives.has("ptx-has") || directives.has("ptx-omits")) {
        let ptx = nvcc(&scratch, &["-arch=sm_90", "-ptx", source, "-o", "-"]).succeeds();
        directives.all("ptx-omits").fold(directives.all("ptx-has").fold(ptx, Outcome::says), Outcome::omits);
    }
}

/// Each level is built for another GPU.
fn check_as_hip(source: &Path, level: &str) {
    let (directives, scratch) = (Directives::of(source), Scratch::with(&[]));
    let hipcc = |arguments: &[&str]| hipcc(&scratch, &[&["--hip"], arguments].concat());
    let source = source.to_str().expect("the path is text");
    let architecture = if level == "-O0" { "gfx90a" } else { "gfx942" };
    if directives.judge_build(hipcc(&[
        &format!("--offload-arch={architecture}"),
        level,
        "--keep",
        "-c",
        source,
        "-o",
        "host.o",
    ])) {
        hipcc(&["host.o", "-o", "for-gpu"]).succeeds();
        directives.judge_run(emulate(&scratch, architecture, &directives));
    }
}

fn emulate(scratch: &Scratch, architecture: &str, directives: &Directives) -> Outcome {
    let is_kept = |name: &String| name.ends_with(&format!(".{architecture}.ll"));
    let kept = scratch.files().into_iter().find(is_kept).expect("device code is kept");
    emulation::emulate(scratch, &scratch.text(&kept), &["host.o"], !directives.has("races"))
}

fn check_the_manual() {
    let (scratch, blocks) = (Scratch::with(&[]), common::manual::blocks("cuda"));
    for (example, number) in blocks.iter().filter(|block| block.extension().is_some()).zip(1..) {
        check(&example.frame(&scratch, "cuda", number), "-O3");
    }
}

fn main() -> ExitCode {
    let builds = |path: &Path, directives: &Directives| {
        let levels = || directives.levels("-O0 -O3").filter(|_| is_long() || !directives.has("long"));
        let is_portable =
            path.parent().is_some_and(|it| it.ends_with("programs")) && !directives.has("needs-nvidia");
        let for_amd = levels()
            .filter(|&level| (is_portable || directives.has("needs-amd")) && (is_long() || level == "-O3"));
        levels()
            .filter(|_| !directives.has("needs-amd"))
            .map(String::from)
            .chain(for_amd.map(|level| format!("hip{level}")))
            .collect()
    };
    let check = |source: &Path, build: &str| match build.strip_prefix("hip") {
        Some(level) => check_as_hip(source, level),
        None => check(source, build),
    };
    let programs = ["tests/cuda", "bench"].map(|root| trials(&in_repository(root), &["cu"], builds, check));
    let manual = trial("manual", check_the_manual);
    let outside = std::env::var_os("LLM_C")
        .map(|_| trial("llm.c", move || check(&in_repository("tests/real/transformer_kernels.cu"), "-O3")));
    run_trials(
        programs.into_iter().flatten().chain(driver::trials()).chain([manual]).chain(outside).collect(),
    )
}
