//! Command lines that were written for gfortran.

use crate::common::{DRIVER, Scratch};

#[test]
fn its_flags_are_translated_or_named() {
    let scratch = Scratch::with(&[
        ("main.f90", "include 'size.inc'\nprint '(i0)', n\nend"),
        ("size.inc", "parameter (n = 7)"),
    ]);
    let flags =
        ["-std=legacy", "-fallow-argument-mismatch", "-ffree-line-length-none", "-fcheck=all", "-MMD"];
    scratch
        .run(DRIVER, &[&flags[..], &["-c", "main.f90"]].concat())
        .succeeds()
        .says("`-fcheck=all`")
        .omits("legacy");
    assert_eq!(scratch.text("main.d"), "main.o: main.f90 size.inc\n");
    scratch.run(DRIVER, &["main.o"]).succeeds();
    assert_eq!(scratch.run("./a.out", &[]).succeeds().stdout, "7\n");
}
