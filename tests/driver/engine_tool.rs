//! `enzyme-cc-engine IN -o OUT`, which serves the requests in a file of IR.

use crate::common::{ENGINE, Scratch};
use crate::{CUBE, NO_BODY, SLOPE};

fn with_ir_of(source: &str) -> Scratch {
    let scratch = Scratch::with(&[("in.c", source)]);
    scratch.clang(&["-g", "-S", "-emit-llvm", "in.c"]).succeeds();
    scratch
}

#[test]
fn plain_clang_can_build_its_output() {
    let scratch = with_ir_of(CUBE);
    scratch.clang(&["-c", "-emit-llvm", "in.c"]).succeeds();
    for (input, output, start) in [("in.ll", "out.bc", "BC"), ("in.bc", "out.ll", "; ModuleID")] {
        scratch.run(ENGINE, &[input, "-o", output]).succeeds().says_nothing();
        assert!(scratch.bytes(output).starts_with(start.as_bytes()), "{output} has the wrong format");
        scratch.clang(&[output]).succeeds();
        assert_eq!(scratch.run("./a.out", &[]).succeeds().stdout, SLOPE);
    }
}

#[test]
fn a_refusal_writes_nothing() {
    let scratch = with_ir_of(NO_BODY);
    scratch.run(ENGINE, &["in.ll", "-o", "out.ll"]).refuses().says("in.c:3:").says("`mystery`");
    assert_eq!(scratch.files(), ["in.c", "in.ll"]);
}

#[test]
fn bad_files_are_named() {
    let undominated = "define i32 @f() {\n  %a = add i32 %b, 1\n  %b = add i32 %a, 1\n  ret i32 %a\n}\n";
    let scratch = Scratch::with(&[("prose.ll", "no IR"), ("undominated.ll", undominated), ("empty.ll", "")]);
    for input in ["absent.ll", "prose.ll", "undominated.ll"] {
        scratch.run(ENGINE, &[input, "-o", "out.ll"]).refuses().says(input);
    }
    for output in ["absent/out.ll", "absent/out.bc"] {
        scratch.run(ENGINE, &["empty.ll", "-o", output]).refuses().says(output);
    }
    assert_eq!(scratch.files(), ["empty.ll", "prose.ll", "undominated.ll"]);
}
