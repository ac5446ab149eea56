//! Finding clang and the plugin, and ending as clang ends.

use crate::common::{DRIVER, ENGINE, Outcome, Scratch};
use crate::{SLOPE, with_cube};
use std::os::unix::process::ExitStatusExt;

/// With a script `./fake` that claims to be this clang, and does `otherwise` when asked to compile.
fn with_fake_clang(version: &str, otherwise: &str) -> Scratch {
    let scratch = with_cube();
    let script =
        format!("#!/bin/sh\n[ \"$1\" = --version ] && exec echo clang version {version}\n{otherwise}\n");
    scratch.write_executable("fake", &script);
    scratch
}

#[test]
fn a_missing_clang_names_the_package() {
    let refused = with_cube().cc(&["--enzyme-clang=./absent", "cube.c"]).refuses();
    refused.says("./absent").says("apt-get install clang-22");
}

#[test]
fn a_clang_of_another_version_is_not_run() {
    let refused =
        with_fake_clang("17.0.6", "echo compiling").cc(&["--enzyme-clang", "./fake", "cube.c"]).refuses();
    refused
        .says("clang 22 is needed")
        .says("is clang 17")
        .says("apt-get install clang-22")
        .omits("compiling");
}

#[test]
fn the_driver_is_not_taken_for_clang() {
    with_cube().cc(&["--enzyme-clang", DRIVER, "cube.c"]).refuses().says("clang 22 is needed");
}

/// Behind the driver, a cache would see neither the settings nor a new engine.
#[test]
fn a_compiler_cache_is_not_taken_for_clang() {
    let scratch = with_fake_clang("22.1.0", "echo cached");
    scratch.run("install", &["-D", "fake", "cache/ccache"]).succeeds();
    scratch.run("ln", &["-s", "ccache", "cache/clang-22"]).succeeds();
    let path = format!("{}:{}", scratch.path("cache").display(), std::env::var("PATH").expect("PATH is set"));
    Outcome::of(scratch.command(DRIVER).env("PATH", path).arg("cube.c")).succeeds().says_nothing();
    scratch.cc(&["--enzyme-clang=cache/clang-22", "cube.c"]).refuses().says("is a compiler cache");
}

#[test]
fn a_toolchain_file_needs_only_its_llvm() {
    let scratch = with_fake_clang("22.1.0", "echo compiling");
    let llvm = "version = 22\nclang = [\"./fake\"]\nfolders = []\ndebian-package = \"none\"";
    scratch.write("tools.toml", &format!("format = 1\n[llvm]\n{llvm}\n"));
    Outcome::of(scratch.command(DRIVER).env("ENZYME_CC_TOOLCHAIN", "tools.toml").arg("cube.c"))
        .succeeds()
        .says("compiling");
    scratch.cc(&["--enzyme-toolchain", "tools.toml", "cube.c"]).succeeds().says("compiling");
}

#[test]
fn the_environment_can_name_clang() {
    let scratch = with_fake_clang("22.1.0", "echo compiling");
    Outcome::of(scratch.command(DRIVER).env("ENZYME_CC_CLANG", "./fake").arg("cube.c"))
        .succeeds()
        .says("compiling");
}

#[test]
fn the_exit_code_is_clangs() {
    let ended = with_fake_clang("22.1.0", "exit 42").cc(&["--enzyme-clang=./fake", "cube.c"]);
    assert_eq!(ended.status.code(), Some(42), "{ended}");
}

#[test]
fn the_signal_that_ends_clang_ends_the_driver() {
    let ended = with_fake_clang("22.1.0", "kill -TERM $$").cc(&["--enzyme-clang=./fake", "cube.c"]);
    assert_eq!(ended.status.signal(), Some(15), "{ended}");
}

/// So a signal that is sent to the driver leaves no compiler running.
#[test]
fn clang_runs_as_the_drivers_own_process() {
    let scratch = with_fake_clang("22.1.0", "echo $$");
    scratch.write_executable("launch", "#!/bin/sh\necho $$\nexec \"$@\"\n");
    let ran = scratch.run("./launch", &[DRIVER, "--enzyme-clang=./fake", "cube.c"]).succeeds();
    assert!(
        matches!(ran.stdout.lines().collect::<Vec<_>>()[..], [driver, clang] if driver == clang),
        "{ran}"
    );
}

#[test]
fn a_malformed_toolchain_file_is_refused() {
    let scratch = with_cube();
    scratch.write("tools.toml", "format = \"one\"\n");
    scratch.cc(&["--enzyme-toolchain=tools.toml", "cube.c"]).refuses().says("tools.toml").says("line 1");
}

#[test]
fn the_two_executables_work_from_any_folder_but_only_together() {
    let (scratch, driver) = (with_cube(), "./it's \"here\"/enzyme-cc");
    scratch.run("install", &["-D", DRIVER, driver]).succeeds();
    scratch.run(driver, &["cube.c"]).refuses().says("enzyme-cc-engine is missing");
    scratch.run("install", &[ENGINE, "it's \"here\""]).succeeds();
    scratch.run(driver, &["cube.c"]).succeeds();
    assert_eq!(scratch.run("./a.out", &[]).succeeds().stdout, SLOPE);
}
