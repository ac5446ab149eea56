//! The workspace beside this file, in both profiles.

use crate::common::{CLANG, Outcome, Scratch, in_repository};
use crate::{cargo, lasting};

fn check(profile: &str, folder: &str) {
    let (scratch, workspace) = (Scratch::with(&[]), in_repository("tests/cargo/workspace"));
    let run = |command: &str| {
        let arguments = format!("enzyme {command} --locked --workspace --profile={profile} --manifest-path");
        Outcome::of(cargo(&scratch, &arguments).arg(workspace.join("Cargo.toml"))).succeeds().omits("warning")
    };
    run("test").says("nalgebra_factorises ... ok").says("physics/src/lib.rs - springs").omits(" 1 ignored");
    run("build");
    run("test --no-run").omits("Compiling");

    let built = lasting("target/enzyme").join(folder);
    scratch
        .run(built.join("fit-curve"), &[])
        .succeeds()
        .says("stiffness 9.8100, damping 0.3000, angle 1.2000");
    for library in ["libexported.a", "libexported.so"] {
        let mut link = scratch.command(CLANG);
        Outcome::of(link.arg(workspace.join("exported/caller.c")).arg(built.join(library)).arg("-lm"))
            .succeeds();
        scratch.run("./a.out", &[]).succeeds();
    }
}

#[test]
fn dev() {
    check("dev", "debug");
}

#[test]
fn release() {
    check("release", "release");
}
