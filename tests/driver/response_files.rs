//! Arguments that come from `@file`.

use crate::common::Scratch;
use crate::{CUBE, SLOPE, with_cube};

#[test]
fn they_nest_and_quote_and_may_hold_our_flags() {
    let scratch = Scratch::with(&[
        ("a cube.c", CUBE),
        ("outer", "-O2 @inner\n--enzyme-strong-zero"),
        ("inner", "'a cube.c'\r\n-fplugin=ClangEnzyme-19.so"),
    ]);
    assert_eq!(scratch.output_of(&["@outer"]), SLOPE);
}

#[test]
fn one_that_includes_itself_is_refused() {
    let scratch = Scratch::with(&[("first", "-c @second"), ("second", "@./first")]);
    scratch.cc(&["@first"]).refuses().says("first includes itself");
}

#[test]
fn those_without_end_are_refused() {
    let scratch = Scratch::with(&[("short", &"x ".repeat(1000)), ("long", &"@short ".repeat(1001))]);
    for link in 0..300 {
        scratch.write(&format!("chain{link}"), &format!("@chain{}", link + 1));
    }
    for level in 0..40 {
        scratch.write(&format!("tree{level}"), &format!("@tree{0} @tree{0}", level + 1));
    }
    scratch.cc(&["@/dev/zero"]).refuses().says("more than 64 MiB");
    scratch.cc(&["@long"]).refuses().says("more than 1000000 arguments");
    scratch.cc(&["@chain0"]).refuses().says("more than 200 deep");
    scratch.cc(&["@tree0"]).refuses().says("more than 10000 response files");
}

#[test]
fn a_missing_one_is_reported() {
    with_cube().cc(&["cube.c", "@absent"]).refuses().says("@absent");
}

/// Linux takes at most 6 MiB of arguments, however large the stack may grow.
#[test]
fn one_may_exceed_the_kernels_limit() {
    let padding = format!("-DPADDING={}\n", "x".repeat(1 << 16)).repeat(112);
    let scratch = with_cube();
    scratch.write("large", &format!("{padding} cube.c"));
    assert_eq!(scratch.output_of(&["@large"]), SLOPE);
    assert_eq!(scratch.files(), ["cube.c", "large", "program"]);
}
