//! Coverage, profiles and sanitizers work beside a request, with and without optimisation.

use crate::common::Scratch;
use crate::{SLOPE, with_cube};

const LEVELS: [&str; 2] = ["-O0", "-O2"];

#[track_caller]
fn assert_run_writes(flag: &str, extension: &str) {
    for level in LEVELS {
        let scratch = with_cube();
        assert_eq!(scratch.output_of(&[level, flag, "cube.c"]), SLOPE);
        let files = scratch.files();
        assert!(files.iter().any(|file| file.ends_with(extension)), "no {extension} at {level}: {files:?}");
    }
}

#[test]
fn gcov_counts_are_written() {
    assert_run_writes("--coverage", ".gcda");
}

#[test]
fn source_based_profiles_are_written() {
    assert_run_writes("-fprofile-instr-generate", ".profraw");
}

#[test]
fn ir_based_profiles_have_counters() {
    let scratch = with_cube();
    for level in LEVELS {
        scratch.cc(&[level, "-fprofile-generate", "-c", "cube.c"]).succeeds();
        scratch.run("readelf", &["--sections", "--wide", "cube.o"]).succeeds().says("__llvm_prf_cnts");
    }
}

#[test]
fn the_address_sanitizer_sees_a_shadow_that_is_too_short() {
    let source = "#include <stdlib.h>
        void __enzyme_autodiff(void *, ...);
        static double sum(const double *x, int n) { return n ? sum(x, n - 1) + x[n - 1] : 0; }
        volatile int length = 4;
        int main(void) {
          double *x = calloc(length, sizeof *x), *dx = calloc(length - 1, sizeof *dx);
          __enzyme_autodiff((void *)sum, x, dx, length);
          return dx[0] != 1;
        }
    ";
    let scratch = Scratch::with(&[("a.c", source)]);
    for level in LEVELS {
        scratch.cc(&[level, "-fsanitize=address", "a.c"]).succeeds();
        scratch.run("./a.out", &[]).says("heap-buffer-overflow");
    }
}
