//! The driver as a drop-in for clang, seen from the command line.

#[path = "../common/mod.rs"]
mod common;

mod configuration;
mod debugging;
mod diagnostics;
mod engine_tool;
mod enzyme_flags;
mod gfortran;
mod headers;
mod inputs;
mod installation;
mod instrumentation;
mod linking;
mod mixed_settings;
mod options;
mod report;
mod response_files;
mod solvers;
mod stages;
mod tags;
mod tape;
mod toolchain;
mod transparency;

/// A program, valid as C and as C++, that prints [`SLOPE`].
const CUBE: &str = r#"
#include <stdio.h>
double __enzyme_autodiff(void *, ...);
static double cube(double x) { return x * x * x; }
int main(void) { printf("%g\n", __enzyme_autodiff((void *)cube, 2.0)); }
"#;
const SLOPE: &str = "12\n";

/// Its request is refused, at line 3.
const NO_BODY: &str = "double __enzyme_autodiff(void *, ...);
double mystery(double);
static double f(double x) { return mystery(x); }
int main(void) { return __enzyme_autodiff((void *)f, 2.0) > 0; }
";

/// The reverse sweep needs what line 4 overwrites.
const SQUARE_IN_PLACE: &str = "void __enzyme_autodiff(void *, ...);
static void square(double *p, long n) {
  for (long i = 0; i < n; i++)
    p[i] *= p[i];
}
void gradient(double *p, double *dp, long n) { __enzyme_autodiff((void *)square, p, dp, n); }
";

fn with_cube() -> common::Scratch {
    common::Scratch::with(&[("cube.c", CUBE)])
}
