//! Build files that were written for Enzyme work unchanged.

use crate::common::Scratch;
use crate::{NO_BODY, SLOPE, SQUARE_IN_PLACE, with_cube};

#[test]
fn its_plugins_need_not_exist() {
    let scratch = with_cube();
    for flags in [
        &["-fplugin=/absent/ClangEnzyme-19.so"][..],
        &["-fpass-plugin=/absent/LLVMEnzyme-16.so"],
        &["-Xclang", "-load", "-Xclang", "/absent/ClangEnzyme-12.so"],
        &["-O2", "-flto", "-fuse-ld=lld", "-Wl,--load-pass-plugin=/absent/LLDEnzyme-19.so"],
    ] {
        assert_eq!(scratch.output_of(&[flags, &["-Werror", "cube.c"]].concat()), SLOPE, "{flags:?}");
    }
}

#[test]
fn other_plugins_still_reach_clang() {
    with_cube().cc(&["-fplugin=/absent/Other.so", "-c", "cube.c"]).refuses().says("/absent/Other.so");
}

#[test]
fn its_workarounds_change_nothing() {
    let scratch = with_cube();
    scratch.cc(&["-c", "cube.c", "-o", "plain.o"]).succeeds();
    let knobs = ["-mllvm", "-enzyme-loose-types", "-mllvm", "-enzyme-max-type-depth=9"];
    scratch.cc(&[&knobs[..], &["-c", "cube.c"]].concat()).succeeds().says_nothing();
    assert!(scratch.bytes("cube.o") == scratch.bytes("plain.o"), "the objects differ");
}

#[test]
fn an_unknown_option_only_warns() {
    let built = with_cube().cc(&["-mllvm", "-enzyme-nonsense=1", "cube.c"]).succeeds();
    built.says("warning").says("-enzyme-nonsense");
}

#[test]
fn strong_zero_reaches_the_engine() {
    let source = r#"
        #include <stdio.h>
        double __enzyme_fwddiff(void *, ...);
        static double scale(double x, double factor) { return x * factor; }
        volatile double zero = 0, huge = __builtin_inf();
        int main(void) { printf("%d", __enzyme_fwddiff((void *)scale, 2.0, zero, huge, 1.0) == 2); }
    "#;
    let scratch = Scratch::with(&[("a.c", source)]);
    assert_eq!(scratch.output_of(&["a.c", "-mllvm", "-enzyme-strong-zero=1"]), "1");
    assert_eq!(scratch.output_of(&["a.c", "-mllvm", "-enzyme-strong-zero=0"]), "0");
}

#[test]
fn functions_without_a_body_can_be_declared_inactive() {
    let scratch = Scratch::with(&[("a.c", NO_BODY)]);
    scratch.cc(&["--enzyme-no-embed", "-c", "a.c"]).refuses();
    scratch.cc(&["--enzyme-no-embed", "-c", "a.c", "-mllvm", "-enzyme-emptyfn-inactive"]).succeeds();
}

#[test]
fn its_printing_options_print() {
    let scratch = Scratch::with(&[("a.c", SQUARE_IN_PLACE)]);
    for (option, text) in [
        ("-enzyme-print", "define "),
        ("-enzyme-print-activity", "; active"),
        ("-enzyme-print-perf", "taping"),
    ] {
        scratch.cc(&["-O2", "-c", "a.c", "-mllvm", option]).succeeds().says(text);
    }
}
