//! Stopping before the link: objects, assembly, preprocessing and dependency files.

use crate::common::{LEVELS, Scratch};
use crate::{SLOPE, with_cube};

#[test]
fn an_object_holds_the_derivative_and_links_with_plain_clang() {
    let scratch = with_cube();
    scratch.cc(&["-Werror", "-c", "cube.c"]).succeeds().says_nothing();
    assert_eq!(scratch.files(), ["cube.c", "cube.o"]);
    scratch.clang(&["cube.o"]).succeeds();
    assert_eq!(scratch.run("./a.out", &[]).succeeds().stdout, SLOPE);
}

#[test]
fn assembly_holds_the_derivative() {
    let scratch = with_cube();
    scratch.cc(&["-Werror", "-S", "cube.c"]).succeeds().says_nothing();
    assert_eq!(scratch.output_of(&["-Werror", "cube.s"]), SLOPE);
}

#[test]
fn preprocessing_and_listing_dependencies_are_clangs() {
    let scratch = with_cube();
    for stage in [&["-E", "-P"][..], &["-E"], &["-M"], &["-MM", "-MT", "other.c"]] {
        let arguments = [stage, &["-O2", "-Werror", "cube.c"]].concat();
        let (ours, clangs) = (scratch.cc(&arguments).succeeds(), scratch.clang(&arguments).succeeds());
        assert_eq!((ours.stdout, ours.stderr), (clangs.stdout, clangs.stderr), "{stage:?}");
    }
    assert_eq!(scratch.files(), ["cube.c"]);
}

#[test]
fn dependency_files_are_written_beside_the_object_or_where_asked() {
    let scratch = Scratch::with(&[("a.c", "#include \"a.h\"\n"), ("a.h", "int a;\n")]);
    scratch.cc(&["-MMD", "-c", "a.c"]).succeeds();
    assert_eq!(scratch.text("a.d"), "a.o: a.c a.h\n");
    scratch.cc(&["-MD", "-MF", "list.cpp", "-c", "a.c", "-o", "b.o"]).succeeds();
    assert_eq!(scratch.text("list.cpp"), "b.o: a.c a.h\n");
}

#[test]
fn checking_syntax_writes_nothing() {
    let scratch = with_cube();
    scratch.cc(&["-Werror", "-fsyntax-only", "cube.c"]).succeeds().says_nothing();
    assert_eq!(scratch.files(), ["cube.c"]);
}

#[test]
fn debug_information_is_there_only_when_asked_for() {
    let scratch = with_cube();
    for level in LEVELS {
        assert_eq!(scratch.output_of(&[level, "-g", "cube.c"]), SLOPE);
        scratch.run("readelf", &["--debug-dump=info", "program"]).succeeds().says("cube.c").omits("Warning");
        scratch.cc(&[level, "-c", "cube.c"]).succeeds();
        scratch.run("readelf", &["--sections", "--wide", "cube.o"]).succeeds().says(".text").omits(".debug_");
    }
}

#[test]
fn the_output_is_reproducible() {
    let source = crate::common::in_repository("integration/examples/predator_prey.c");
    let source = std::fs::read_to_string(source).expect("the example can be read");
    for level in ["-O0", "-O2"] {
        let object = || {
            let scratch = Scratch::with(&[("a.c", &source)]);
            scratch.cc(&[level, "-g", "-ffile-compilation-dir=.", "-c", "a.c"]).succeeds();
            scratch.bytes("a.o")
        };
        assert!(object() == object(), "two builds differ at {level}");
    }
}
