//! The kinds of input, and the ways to name one.

use crate::common::{DRIVER, LEVELS, Outcome, Scratch};
use crate::{CUBE, SLOPE, with_cube};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;

#[test]
fn x_overrides_the_extension() {
    let only_cxx = "#include <iostream>\nint main() { std::cout << 7; }\n";
    let scratch = Scratch::with(&[("cube.txt", CUBE), ("stream.c", only_cxx)]);
    assert_eq!(scratch.output_of(&["-x", "c", "cube.txt"]), SLOPE);
    assert_eq!(scratch.output_of(&["-xc++", "stream.c"]), "7");
}

#[test]
fn source_comes_from_standard_input() {
    let scratch = with_cube();
    for language in ["c", "c++"] {
        let source = File::open(scratch.path("cube.c")).expect("the source was written");
        Outcome::of(scratch.command(DRIVER).args(["-x", language, "-", "-o", language]).stdin(source))
            .succeeds();
        assert_eq!(scratch.run(scratch.path(language), &[]).succeeds().stdout, SLOPE);
    }
}

#[test]
fn ir_is_differentiated_as_text_and_as_bitcode() {
    let scratch = with_cube();
    for (stage, file) in [("-S", "cube.ll"), ("-c", "cube.bc")] {
        scratch.clang(&[stage, "-emit-llvm", "cube.c"]).succeeds();
        for level in LEVELS {
            assert_eq!(scratch.output_of(&[level, "-Werror", file]), SLOPE, "{file} at {level}");
        }
    }
}

#[test]
fn preprocessed_source_is_differentiated() {
    let scratch = with_cube();
    scratch.cc(&["-E", "cube.c", "-o", "cube.i"]).succeeds();
    assert_eq!(scratch.output_of(&["-Werror", "cube.i"]), SLOPE);
}

#[test]
fn paths_may_hold_spaces_and_quotes() {
    let (source, program) = ("a folder/it's a \"$(cube)\".c", "a folder/the `result`; 'x'");
    let scratch = Scratch::with(&[(source, CUBE)]);
    scratch.cc(&[source, "-o", program]).succeeds();
    assert_eq!(scratch.run(scratch.path(program), &[]).succeeds().stdout, SLOPE);
}

#[test]
fn paths_need_not_be_utf8() {
    let (scratch, source) = (with_cube(), OsStr::from_bytes(b"w\xfcrfel.c"));
    fs::rename(scratch.path("cube.c"), scratch.path(source)).expect("the source can be renamed");
    Outcome::of(scratch.command(DRIVER).arg(source)).succeeds();
    assert_eq!(scratch.run("./a.out", &[]).succeeds().stdout, SLOPE);
}
