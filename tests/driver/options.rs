//! Our own options, and those of clang's to which we add something.

use crate::common::Scratch;
use crate::{SQUARE_IN_PLACE, with_cube};

#[test]
fn the_version_is_clangs_and_then_ours() {
    let scratch = Scratch::with(&[]);
    let (ours, clangs) = (scratch.cc(&["--version"]).succeeds(), scratch.clang(&["--version"]).succeeds());
    assert_eq!(ours.stdout, format!("{}enzyme-cc {}\n", clangs.stdout, env!("CARGO_PKG_VERSION")));
}

#[test]
fn questions_from_build_systems_get_clangs_answers() {
    let scratch = Scratch::with(&[]);
    for question in ["-dumpversion", "-dumpmachine", "-print-resource-dir"] {
        assert_eq!(scratch.cc(&[question]).succeeds().stdout, scratch.clang(&[question]).succeeds().stdout);
    }
}

#[test]
fn the_help_lists_our_options() {
    Scratch::with(&[]).cc(&["--enzyme-help"]).succeeds().says("--enzyme-clang").says("--enzyme-strong-zero");
}

#[test]
fn an_unknown_option_of_ours_is_refused() {
    let scratch = with_cube();
    scratch.cc(&["--enzyme-x", "cube.c"]).refuses().says("--enzyme-x");
    scratch.cc(&["--enzyme-strong-zeor", "cube.c"]).refuses().says("--enzyme-strong-zero");
    assert_eq!(scratch.files(), ["cube.c"]);
}

#[test]
fn the_plan_is_shown_and_not_carried_out() {
    let scratch = with_cube();
    scratch
        .cc(&["-###", "cube.c"])
        .succeeds()
        .says("enzyme-cc runs: ")
        .says("-fpass-plugin=")
        .says("\"-cc1\"");
    assert_eq!(scratch.files(), ["cube.c"]);
}

#[test]
fn the_printed_plugin_works_in_plain_clang() {
    let scratch = with_cube();
    let plugin = scratch.cc(&["--enzyme-print-plugin"]).succeeds().stdout;
    scratch.clang(&["-O2", &format!("-fpass-plugin={}", plugin.trim_end()), "cube.c"]).succeeds();
    assert_eq!(scratch.run("./a.out", &[]).succeeds().stdout, crate::SLOPE);
}

#[test]
fn remarks_say_what_is_taped_and_where_and_why() {
    let scratch = Scratch::with(&[("square.c", SQUARE_IN_PLACE)]);
    for level in ["-O0", "-O2"] {
        let remarks = scratch.cc(&[level, "-Rpass=enzyme", "-c", "square.c"]).succeeds();
        remarks.says("square.c:4:").says("remark: taping 8 bytes").says("overwritten");
        scratch.cc(&[level, "-c", "square.c"]).succeeds().says_nothing();
    }
}
