//! The user's configuration, target folder and settings. These packages have their own folders.

use crate::common::{Outcome, Scratch};
use crate::{cargo, package};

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
fn static_links_profiles_and_installations() {
    let main = "unsafe extern \"C\" { fn __enzyme_autodiff(f: extern \"C\" fn(f64) -> f64, ...) -> f64; }
                extern \"C\" fn sine(x: f64) -> f64 { x.sin() }
                fn main() { print!(\"{:.3}\", unsafe { __enzyme_autodiff(sine, std::hint::black_box(1.0)) }) }";
    let scratch = Scratch::with(&[("app/Cargo.toml", MANIFEST), ("app/src/main.rs", main)]);
    let target = format!("--target={}-unknown-linux-gnu", std::env::consts::ARCH);
    let mut install = cargo(&scratch, &format!("enzyme install --path app --root . {target}"));
    install
        .env_remove("CARGO_TARGET_DIR")
        .env("RUSTFLAGS", "-Ctarget-feature=+crt-static -Cprofile-generate");
    Outcome::of(&mut install).succeeds();
    assert_eq!(scratch.run("bin/app", &[]).succeeds().stdout, "0.540");
    assert!(scratch.files().iter().any(|name| name.ends_with(".profraw")));
}

#[test]
fn a_benchmark_runs() {
    let manifest = format!("{MANIFEST}\n[[bench]]\nname = 'speed'\nharness = false");
    let bench = "fn main() { print!(\"timed\") }";
    let scratch =
        Scratch::with(&[("Cargo.toml", &manifest), ("src/lib.rs", ""), ("benches/speed.rs", bench)]);
    run(&scratch, "enzyme bench").says("timed");
}

#[test]
fn the_diagnostics_name_the_users_function() {
    let main = "fn angle(x: &[f64]) -> f64 { x[0].acos() * x[1] }
                fn area(x: &[f64]) -> f64 { x[0] * enzyme_autodiff::inactive(|| x[0] + x[1]) }
                fn main() {
                    let is_steep = std::env::args().len() > 1;
                    enzyme_autodiff::gradient(angle, &[if is_steep { 1.0 } else { 0.5 }, 2.0]);
                    enzyme_autodiff::gradient(area, &[3.0, 2.0]);
                }";
    let scratch = package("diagnosed", main);
    scratch.write("enzyme.toml", "check = true\ntrap-nan = true\nreport = 'report.html'");
    run(&scratch, "enzyme build").says("misses inputs that only `enzyme_autodiff::inactive");
    let program = |arguments: &[&str]| scratch.run("target/enzyme/debug/app", arguments);
    program(&[]).says("src/main.rs:2:").says("`app::area` by argument 1 is 5, but").omits("warning");
    program(&["steep"]).says("src/main.rs:1:35: error: the derivative of `acos` is NaN or infinite");
    assert!(
        scratch.text("report.html").contains("Gradient of <code>app::angle</code> <small>src/main.rs:1:")
    );
}
