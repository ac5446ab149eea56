//! The product outside its checkout: its other names, its unpacked files, and the doctor.

use crate::common::{DRIVER, ENGINE, Outcome, Scratch};
use crate::{CUBE, SLOPE};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

/// As `cargo install` leaves it.
fn installed() -> Scratch {
    let scratch = Scratch::with(&[("cargo/.crates.toml", ""), ("tmp/keep", "")]);
    scratch.run("install", &["-D", "-t", "cargo/bin", DRIVER, ENGINE]).succeeds();
    scratch
}

fn driver(scratch: &Scratch, option: &str) -> Command {
    let mut command = scratch.command("cargo/bin/enzyme-cc");
    command.env("HOME", scratch.path("home")).env("TMPDIR", scratch.path("tmp")).env_remove("XDG_CACHE_HOME");
    command.arg(option);
    command
}

#[test]
fn the_first_run_adds_the_other_names() {
    let scratch = installed();
    Outcome::of(&mut driver(&scratch, "--version")).succeeds();
    scratch.write("cube.c", &format!("#include <vector>\n{CUBE}"));
    scratch.run("cargo/bin/enzyme-c++", &["cube.c"]).succeeds();
    assert_eq!(scratch.run("./a.out", &[]).succeeds().stdout, SLOPE);
    scratch.run("cargo/bin/enzyme-llvm-ar", &["--version"]).succeeds().says("LLVM version 22");
}

#[test]
fn many_drivers_may_unpack_at_once_and_damage_is_mended() {
    let scratch = installed();
    let start =
        || driver(&scratch, "--enzyme-print-cmake-dir").stdout(Stdio::null()).spawn().expect("it starts");
    let running: Vec<_> = std::iter::repeat_with(start).take(16).collect();
    running.into_iter().for_each(|mut child| assert!(child.wait().expect("it ends").success()));

    let folder = Outcome::of(&mut driver(&scratch, "--enzyme-print-cmake-dir")).succeeds().stdout;
    assert!(Path::new(&folder).starts_with(scratch.path("home/.cache/enzyme-cc")), "{folder}");
    let listed = scratch.run("ls", &["-A", folder.trim_end()]).stdout;
    assert!(listed.lines().all(|name| name.ends_with(".cmake")), "{listed}");
    let file = format!("{}/EnzymeConfig.cmake", folder.trim_end());
    scratch.write(&file, "");
    Outcome::of(&mut driver(&scratch, "--enzyme-print-cmake-dir")).succeeds();
    assert!(scratch.text(&file).contains("ClangEnzymeFlags"));
}

#[test]
fn without_a_home_the_files_go_to_a_private_folder_or_nowhere() {
    let scratch = installed();
    scratch.write("home", "not a folder");
    let folder = Outcome::of(&mut driver(&scratch, "--enzyme-print-cmake-dir")).succeeds().stdout;
    let private = Path::new(&folder).ancestors().find(|it| it.parent() == Some(&scratch.path("tmp")));
    std::fs::set_permissions(private.expect("it is in TMPDIR"), PermissionsExt::from_mode(0o777))
        .expect("it is ours");
    Outcome::of(&mut driver(&scratch, "--enzyme-print-cmake-dir")).refuses().says("XDG_CACHE_HOME");
}

#[test]
fn the_doctor_tries_each_language_and_linker() {
    let scratch = installed();
    let report = Outcome::of(&mut driver(&scratch, "--enzyme-doctor")).succeeds();
    for trial in ["C, GNU ld", "C++, GNU ld", "two files, GNU ld", "C, lld", "C++, lld", "two files, lld"] {
        assert!(report.stdout.contains(&format!("yes  {trial} ")), "{report}");
    }
    report.says("yes  Fortran, GNU ld ").says("CUDA").says("rustc");
    assert_eq!(scratch.run("ls", &["-A", "tmp"]).stdout, "keep\n");
}

#[test]
fn the_doctor_fails_on_what_is_required() {
    let scratch = installed();
    let without_clang = Outcome::of(driver(&scratch, "--enzyme-doctor").arg("--enzyme-clang=./absent"));
    assert_eq!(without_clang.says("apt-get install clang-22").status.code(), Some(1));
    scratch.write("cargo/bin/enzyme-cc-engine", "damaged");
    let damaged = Outcome::of(&mut driver(&scratch, "--enzyme-doctor"));
    assert_eq!(damaged.says("the build failed").says("does not work").status.code(), Some(1));
}
