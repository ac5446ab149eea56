//! One command, whose sources have different settings.

use crate::common::{DRIVER, Outcome, Scratch};
use std::os::unix::process::ExitStatusExt;

const MAIN: &str =
    "#include <stdio.h>\nint other(void);\nint main(void) { printf(\"%d %d\", NUMBER, other()); }\n";
const OTHER: &str = "#include <math.h>\nvolatile double x = NUMBER;\nint other(void) { return lround(x); }\n";

fn project() -> Scratch {
    Scratch::with(&[
        ("enzyme.toml", "flags = ['-DNUMBER=1']"),
        ("main.c", MAIN),
        ("lib/enzyme.toml", "flags = ['-DNUMBER=2']\nlink-flags = ['-lm']"),
        ("lib/other.c", OTHER),
        ("tmp/keep", ""),
    ])
}

/// Also checks that no temporary file is left.
fn cc(scratch: &Scratch, arguments: &[&str]) -> Outcome {
    let outcome = Outcome::of(scratch.command(DRIVER).env("TMPDIR", scratch.path("tmp")).args(arguments));
    assert_eq!(scratch.run("ls", &["-A", "tmp"]).stdout, "keep\n");
    outcome
}

#[test]
fn a_link_honours_each() {
    let scratch = project();
    for options in [&["-Werror", "-I.", "-L."][..], &["-xc++"], &["-flto", "-O1"]] {
        cc(&scratch, &[options, &["main.c", "lib/other.c", "-o", "program"]].concat()).succeeds();
        assert_eq!(scratch.run("./program", &[]).succeeds().stdout, "1 2", "{options:?}");
    }
    assert_eq!(scratch.files(), ["enzyme.toml", "lib", "main.c", "program", "tmp"]);
}

#[test]
fn a_request_reaches_a_source_with_other_settings_unless_they_forbid_it() {
    let scratch = project();
    scratch.write("lib/other.c", "double mystery(double x) { return NUMBER * x; }");
    scratch.write("main.c", &crate::NO_BODY.replace("> 0", "!= 2"));
    cc(&scratch, &["main.c", "lib/other.c"]).succeeds();
    scratch.run("./a.out", &[]).succeeds();
    scratch.write("lib/enzyme.toml", "flags = ['-DNUMBER=2']\nembed = false");
    cc(&scratch, &["main.c", "lib/other.c"]).refuses().says("`mystery`");
}

#[test]
fn outputs_have_the_names_that_clang_gives() {
    for options in
        [&["-c", "-MD"][..], &["-S"], &["-MMD"], &["-MD", "-g", "-gsplit-dwarf", "-o", "fit"], &["-###"]]
    {
        let (ours, clangs) = (project(), project());
        cc(&ours, &[options, &["main.c", "lib/other.c"]].concat()).succeeds();
        clangs.clang(&[options, &["-DNUMBER=0", "main.c", "lib/other.c", "-lm"]].concat()).succeeds();
        assert_eq!(ours.files(), clangs.files(), "{options:?}");
    }
    cc(&project(), &["-E", "-P", "main.c", "lib/other.c"]).succeeds().says("1, other()").says("x = 2");
    cc(&project(), &["-c", "main.c", "lib/other.c", "-o", "both.o"]).refuses().says("multiple output files");
}

#[test]
fn the_errors_of_every_source_are_shown_and_nothing_is_linked() {
    let scratch = project();
    scratch.write("main.c", "#error first");
    scratch.write("lib/other.c", "#error second");
    cc(&scratch, &["main.c", "lib/other.c"]).refuses().says("first").says("second");
    assert_eq!(scratch.files(), ["enzyme.toml", "lib", "main.c", "tmp"]);
}

#[test]
fn a_signal_ends_the_compiler_and_leaves_nothing() {
    let scratch = project();
    let script =
        "#!/bin/sh\n[ \"$1\" = --version ] && exec echo clang version 22.1.0\nkill $PPID\nexec sleep 200\n";
    scratch.write_executable("fake", script);
    let start = std::time::Instant::now();
    let ended = cc(&scratch, &["--enzyme-clang=./fake", "main.c", "lib/other.c"]);
    assert_eq!(ended.status.signal(), Some(15), "{ended}");
    assert!(start.elapsed().as_secs() < 100, "the compiler ran on");
}
