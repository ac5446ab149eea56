//! Runs a CUDA or HIP program on the CPU, under ThreadSanitizer.

use crate::common::{CLANG, Outcome, Scratch, in_repository};
use crate::retarget::retarget;
use std::path::PathBuf;
use std::sync::OnceLock;

/// A function that is never called may use an intrinsic that the runner lacks.
const LAZILY: &str = "-Wl,--unresolved-symbols=ignore-all,-z,lazy";
const SANITIZE: &str = "-fsanitize=thread";

/// The runner's objects, which are built once.
fn runner() -> &'static [PathBuf] {
    static OBJECTS: OnceLock<Vec<PathBuf>> = OnceLock::new();
    let build = |name: &str| {
        let object = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("cuda-runner-{name}.o"));
        let mut command = std::process::Command::new(CLANG);
        command
            .args(["-std=c++20", "-O1", "-g", "-Wall", "-Werror", "-c"])
            .args((name == "arithmetic").then_some(SANITIZE));
        Outcome::of(
            command.arg(in_repository(&format!("tests/cuda/runner/{name}.cpp"))).arg("-o").arg(&object),
        )
        .succeeds();
        object
    };
    OBJECTS.get_or_init(|| {
        ["amd", "arithmetic", "cublas", "library", "runtime", "warps", "threads"].map(build).into()
    })
}

/// `device_code` is the text that `--keep` leaves, and `host` are objects in the folder.
pub fn emulate(scratch: &Scratch, device_code: &str, host: &[&str], reports_races: bool) -> Outcome {
    scratch.write("device.ll", &retarget(device_code));
    let mut link = scratch.command(CLANG);
    link.args([
        "--driver-mode=g++",
        "-fuse-ld=lld",
        "-w",
        SANITIZE,
        "-rdynamic",
        "--rtlib=compiler-rt",
        "device.ll",
    ])
    .args(host)
    .args(runner());
    Outcome::of(link.args([LAZILY, "-o", "emulated"])).succeeds();
    let options = format!("halt_on_error=1 report_bugs={}", u8::from(reports_races));
    Outcome::of(scratch.command("./emulated").env("TSAN_OPTIONS", options))
}
