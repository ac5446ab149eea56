//! The user's configuration, target folder and settings. These packages have no dependencies, and their own folders.

use crate::cargo;
use crate::common::{Outcome, Scratch};

const MANIFEST: &str = "package = { name = 'app', edition = '2024' }\nprofile.release.lto = true";

fn run(scratch: &Scratch, arguments: &str) -> Outcome {
    Outcome::of(cargo(scratch, arguments).env_remove("CARGO_TARGET_DIR")).succeeds()
}

#[test]
fn the_users_flags_tools_and_folder_are_kept() {
    let main =
        "#![allow(unexpected_cfgs)] fn main() { print!(\"{} {}\", cfg!(from_file), cfg!(from_variable)) }";
    let config =
        "build = { rustflags = ['--cfg=from_file'], rustc-wrapper = './wrapper', target-dir = 'out dir' }
                  target.'cfg(unix)'.linker = './linker'";
    let scratch =
        Scratch::with(&[("Cargo.toml", MANIFEST), ("src/main.rs", main), (".cargo/config.toml", config)]);
    scratch.write_executable("wrapper", "#!/bin/sh\necho \"$@\" >>\"$0.log\"; exec \"$@\"");
    scratch.write_executable("linker", "#!/bin/sh\necho \"$@\" >>\"$0.log\"; exec cc \"$@\"");
    run(&scratch, "build");

    assert_eq!(run(&scratch, "enzyme run").stdout, "true false");
    assert!(
        ["wrapper.log", "linker.log"].iter().all(|log| scratch.text(log).contains("out dir/enzyme/debug"))
    );
    run(&scratch, "enzyme build").omits("Compiling");
    run(&scratch, "build").omits("Compiling");

    let mut flagged = cargo(&scratch, "enzyme run --release --target-dir other -- --target-dir");
    assert_eq!(Outcome::of(flagged.env("RUSTFLAGS", "--cfg from_variable")).succeeds().stdout, "false true");
    assert!(scratch.path("other/enzyme/release/app").exists());
}

#[test]
fn a_change_of_settings_rebuilds() {
    let main = "unsafe extern \"C\" { fn __enzyme_autodiff(f: extern \"C\" fn(f64) -> f64, ...) -> f64; }
                fn weight(x: f64) -> f64 { x }
                extern \"C\" fn square(x: f64) -> f64 { x * weight(x) }
                fn main() { print!(\"{}\", unsafe { __enzyme_autodiff(square, 3.0) }) }";
    let scratch = Scratch::with(&[("Cargo.toml", MANIFEST), ("src/main.rs", main)]);
    assert_eq!(run(&scratch, "enzyme run --release").stdout, "6");
    scratch.write("enzyme.toml", "inactive-functions = ['app::weight']");
    assert_eq!(run(&scratch, "enzyme run --release").stdout, "3");
    assert_eq!(run(&scratch, "enzyme run").stdout, "3");
    assert_eq!(run(&scratch, "enzyme run --enzyme-no-config").stdout, "6");
}

#[test]
fn a_benchmark_runs() {
    let manifest = format!("{MANIFEST}\n[[bench]]\nname = 'speed'\nharness = false");
    let bench = "fn main() { print!(\"timed\") }";
    let scratch =
        Scratch::with(&[("Cargo.toml", &manifest), ("src/lib.rs", ""), ("benches/speed.rs", bench)]);
    run(&scratch, "enzyme bench").says("timed");
}
