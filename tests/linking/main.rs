//! Derivatives that are made at link, from the bitcode in objects.

#[path = "../common/mod.rs"]
mod common;

mod cache;
mod failures;
mod inputs;
mod libraries;
mod outputs;
mod private_state;
mod requests;
mod resolution;
mod views;

use common::Scratch;

const LINKERS: [&str; 2] = ["-fuse-ld=bfd", "-fuse-ld=lld"];

/// Prints the slope of `f` at 2.
const MAIN: &str = r#"#include <stdio.h>
double __enzyme_autodiff(void *, ...);
double f(double);
int main(void) { printf("%g\n", __enzyme_autodiff((void *)f, 2.0)); }
"#;
/// Calls `g` at line 2.
const F: &str = "double g(double);\ndouble f(double x) { return x * g(x); }\n";
const G: &str = "double g(double x) { return x * x; }\n";
const SLOPE: &str = "12\n";

/// Holds these files, and also `main.c`, `f.c` and `g.c` unless they are among them.
fn project(files: &[(&str, &str)]) -> Scratch {
    Scratch::with(&[&[("main.c", MAIN), ("f.c", F), ("g.c", G)], files].concat())
}

/// Compiles each source of the project to an object.
#[track_caller]
fn compiled(files: &[(&str, &str)], flags: &[&str]) -> Scratch {
    let scratch = project(files);
    let names = scratch.files();
    let sources =
        names.iter().map(String::as_str).filter(|name| name.ends_with(".c") || name.ends_with(".cpp"));
    scratch
        .cc(&["-c"].into_iter().chain(flags.iter().copied()).chain(sources).collect::<Vec<_>>())
        .succeeds();
    scratch
}

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

/// Links with each linker, and runs the program.
#[track_caller]
fn assert_prints(scratch: &Scratch, arguments: &str, expected: &str) {
    for linker in LINKERS {
        assert_eq!(
            scratch.output_of(&words(&format!("{linker} {arguments}"))),
            expected,
            "{linker} {arguments}"
        );
    }
}
