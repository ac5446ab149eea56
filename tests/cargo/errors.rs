//! What is refused or stopped, and in which words.

use crate::common::{Outcome, Scratch};
use crate::{cargo, package, run};

const GRADIENT: &str = "fn main() { enzyme_autodiff::gradient(|x: &[f64]| x[0], &[1.0]); }";

#[test]
fn plain_cargo_checks_but_does_not_build() {
    let scratch = package("plain", GRADIENT);
    run(&scratch, "check").succeeds().omits("warning");
    let built = run(&scratch, "build").says("derivatives are made by `cargo enzyme`").says("src/main.rs:1");
    assert!(!built.status.success());
}

#[test]
fn a_later_llvm_is_noticed_first() {
    let scratch = Scratch::with(&[]);
    scratch.write_executable("rustc", "#!/bin/sh\necho 'release: 1.199.0'; echo 'LLVM version: 99.1.0'");
    let outcome = Outcome::of(cargo(&scratch, "enzyme build").env("RUSTC", scratch.path("rustc")));
    outcome.refuses().says("rustc 1.199.0 uses LLVM 99").says("cargo +1.95 enzyme");
}

#[test]
fn bad_settings_and_a_missing_manifest() {
    let scratch = Scratch::with(&[]);
    assert!(!run(&scratch, "enzyme build").says("could not find `Cargo.toml`").status.success());
    run(&scratch, "enzyme build --enzyme-strong-zer").refuses().says("strong-zero");
    scratch.write("enzyme.toml", "strong_zero = true");
    run(&scratch, "enzyme build").refuses().says("enzyme.toml:1:1: error: unknown key");
}

#[test]
fn what_would_lose_a_derivative_is_refused_in_both_profiles() {
    let scratch = package(
        "refused",
        "use enzyme_autodiff::gradient;
         unsafe extern \"C\" { safe fn elsewhere(x: f64) -> f64; }
         mod model { pub fn inner(x: f64) -> f64 { crate::elsewhere(x) } }
         fn main() {
             gradient(|x| model::inner(x[0]), &[1.0]);
         }",
    );
    for command in ["enzyme build", "enzyme build --release"] {
        let outcome =
            run(&scratch, command).says("src/main.rs:3:52: error: cannot differentiate `elsewhere`");
        let outcome =
            outcome.says("note: `app::model::inner` is called here").omits("linking with").omits("/rustc/");
        assert!(!outcome.status.success());
    }
}

#[test]
fn an_active_payload_of_a_panic_stops_the_program() {
    let scratch = package(
        "payload",
        "fn main() {
             let slopes = enzyme_autodiff::gradient(|x: &[f64]| {
                 let thrown = std::panic::catch_unwind(|| std::panic::panic_any(x[0])).unwrap_err();
                 *thrown.downcast::<f64>().unwrap()
             }, &[1.0]);
             println!(\"slopes {slopes:?}\");
         }",
    );
    let outcome = run(&scratch, "enzyme run").says("src/main.rs:3:").says("cannot differentiate");
    assert!(!outcome.status.success() && outcome.stdout.is_empty(), "{outcome}");
}

#[test]
fn attributes_are_checked_without_the_wrapper() {
    let scratch = package(
        "attributes",
        "use enzyme_autodiff::*;
         #[autodiff_reverse(da, Active)] fn a(x: f64) -> f64 { x }
         #[autodiff_reverse(db, Active, Active)] fn b(x: &f64) -> f64 { *x }
         #[autodiff_forward(dc, Active, Dual)] fn c(x: f64) -> f64 { x }
         #[autodiff_reverse(dd, Duplicated, Active)] fn d(x: &std::cell::Cell<f64>) -> f64 { x.get() }
         fn main() {}",
    );
    let outcome = run(&scratch, "check").says("2 activities").says("mark it `Duplicated`");
    outcome.says("expected `Const` or `Dual`").says("`Cell<f64>` cannot hold derivatives");
}

#[test]
fn a_vector_that_may_grow_cannot_be_an_argument() {
    let scratch = package(
        "growing",
        "#[enzyme_autodiff::autodiff_reverse(df, Duplicated)] fn f(x: &mut Vec<f64>) { x.push(x[0]) }
         fn main() { df(&mut vec![1.0], &mut vec![1.0]) }",
    );
    assert!(!run(&scratch, "enzyme build").says("pass a slice").status.success());
}
