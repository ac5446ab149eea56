//! Errors, clang's and ours: what they say, how they look, and what they leave behind.

use crate::common::{LEVELS, Scratch};

/// Its request is refused, at line 3, and no other file could help.
const REFUSED: &str = r#"double __enzyme_autodiff(void *, ...);
static double f(double x) {
  __asm__("fsqrt" : "+t"(x));
  return x;
}
int main(void) { return __enzyme_autodiff((void *)f, 2.0) > 0; }
"#;
const ESCAPE: &str = "\x1b[";

#[test]
fn clangs_own_errors_are_unchanged() {
    let scratch = Scratch::with(&[("broken.c", "int main(void) { return absent; }\n")]);
    for arguments in [&["broken.c"][..], &["absent.c"], &["-fnonsense", "broken.c"], &["broken.c", "-o"], &[]]
    {
        let (ours, clangs) = (scratch.cc(arguments).refuses(), scratch.clang(arguments));
        // Clang starts some messages with the name by which it was called.
        let [ours, clangs] = [ours, clangs].map(|outcome| outcome.stderr.replace("clang-22:", "clang:"));
        assert_eq!(ours, clangs, "{arguments:?}");
    }
}

#[test]
fn colour_is_used_on_request_and_not_in_a_pipe() {
    let scratch = Scratch::with(&[("broken.c", "int x = absent;\n"), ("refused.c", REFUSED)]);
    for file in ["broken.c", "refused.c"] {
        scratch.cc(&["-c", file]).refuses().omits(ESCAPE);
        scratch.cc(&["-c", file, "-fcolor-diagnostics", "-fno-color-diagnostics"]).refuses().omits(ESCAPE);
        for flag in ["-fcolor-diagnostics", "-fdiagnostics-color=always"] {
            let refused = scratch.cc(&["-c", file, flag]).refuses();
            let mut headings =
                refused.stderr.lines().filter(|line| line.contains("error: ") || line.contains("note: "));
            assert!(headings.clone().count() > 0 && headings.all(|line| line.contains(ESCAPE)), "{refused}");
        }
    }
}

#[test]
fn a_refusal_leaves_no_output() {
    let scratch = Scratch::with(&[("a.c", REFUSED)]);
    for stage in [&[][..], &["-c"], &["-S"], &["-c", "-emit-llvm"], &["-c", "-flto"]] {
        scratch.cc(&[stage, &["a.c"]].concat()).refuses().says("a.c:3:");
        assert_eq!(scratch.files(), ["a.c"], "{stage:?}");
    }
}

#[test]
fn a_refusal_leaves_no_stale_object_for_make_to_trust() {
    let scratch = Scratch::with(&[("a.c", REFUSED), ("a.o", "from an earlier build")]);
    scratch.cc(&["-c", "a.c"]).refuses();
    assert_eq!(scratch.files(), ["a.c"]);
}

#[test]
fn every_failing_request_is_reported_with_its_calls_and_a_remedy() {
    let source = "double __enzyme_autodiff(void *, ...);
        #define HIDE(x) __asm__(\"fsqrt\" : \"+t\"(x))
        static double inner(double x) { HIDE(x); return x; }
        static double outer(double x) { return x * inner(x); }
        static double first(double *p) { return *p; }
        static double fine(double x) { return x * x; }
        double a(double x) { return __enzyme_autodiff((void *)outer, x); }
        double b(double x) { return __enzyme_autodiff((void *)fine, x); }
        double c(double *p) { return __enzyme_autodiff((void *)first, p); }
    ";
    let scratch = Scratch::with(&[("a.c", source)]);
    for level in LEVELS {
        let refused = scratch.cc(&[level, "-c", "a.c"]).refuses().says("2 errors generated").omits("a.c:8:");
        for (place, text) in [
            ("a.c:3:", "error: cannot differentiate inline assembly"),
            ("a.c:4:", "note: `inner` is called here"),
            ("a.c:7:", "note: the derivative of `outer` is requested here"),
            ("a.c:3:", "help: write the operation"),
            ("a.c:9:", "shadow"),
            ("a.c:9:", "help: "),
        ] {
            let is_said = refused.stderr.lines().any(|line| line.starts_with(place) && line.contains(text));
            assert!(is_said, "expected {text:?} at {place}\n{refused}");
        }
    }
}

/// Debug information cuts from a path what it shares with the working folder, and a note must put that back.
#[test]
fn notes_name_a_file_outside_the_working_folder_in_full() {
    let (here, elsewhere) = (Scratch::with(&[]), Scratch::with(&[("a.c", REFUSED)]));
    let source = elsewhere.path("a.c").display().to_string();
    let refused = here.cc(&["-c", &source]).refuses();
    let mut notes = refused.stderr.lines().filter(|line| line.contains("note: ")).peekable();
    assert!(notes.peek().is_some() && notes.all(|line| line.starts_with(&source)), "{refused}");
}

#[test]
fn the_manual_explains_each_code_and_no_other() {
    let page = std::fs::read_to_string(crate::common::in_repository("docs/errors.md")).unwrap();
    let explained: Vec<&str> = page
        .lines()
        .filter_map(|line| line.strip_prefix("| ")?.split(' ').next())
        .filter(|code| code.starts_with('E'))
        .collect();
    let codes: Vec<String> =
        enzyme_cc_ad::diagnose::refusal::Code::ALL.iter().map(ToString::to_string).collect();
    assert_eq!(explained, codes);
}
