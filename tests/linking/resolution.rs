//! A derivative takes the bodies that the linker takes.

use crate::*;

const WEAK: &str = "__attribute__((weak)) double g(double x) { return x; }\n";
const FOURTH: &str = "double g(double x) { return x * x * x; }\n";

#[test]
fn a_strong_body_beats_a_weak_one_and_the_first_weak_one_beats_the_rest() {
    let second_weak = format!("__attribute__((weak)) {FOURTH}");
    let scratch = compiled(&[("weak.c", WEAK), ("weak2.c", &second_weak)], &["-O2"]);
    scratch.run("ar", &words("rcs libg.a g.o")).succeeds();
    assert_prints(&scratch, "main.o f.o weak.o g.o", SLOPE);
    assert_prints(&scratch, "main.o f.o weak.o weak2.o libg.a", "4\n");
    assert_prints(&scratch, "main.o f.o weak2.o weak.o", "32\n");
    scratch.cc(&words("-r weak.o g.o weak2.o -o merged.o")).succeeds();
    assert_prints(&scratch, "main.o f.o merged.o", SLOPE);
}

#[test]
fn a_weak_body_beside_the_request_can_be_overridden() {
    let scratch = compiled(&[("main.c", &[MAIN, F, WEAK].concat())], &["-O2"]);
    assert_prints(&scratch, "main.o", "4\n");
    assert_prints(&scratch, "main.o g.o", SLOPE);
}

#[test]
fn an_override_from_another_compiler_is_refused() {
    let scratch = compiled(&[("weak.c", WEAK)], &["-O2"]);
    scratch.run("cc", &words("-c g.c -o foreign.o")).succeeds();
    scratch.cc(&words("-r weak.o foreign.o -o merged.o")).succeeds();
    scratch.cc(&words("main.o f.o weak.o foreign.o")).refuses().says("foreign.o holds no bitcode");
    scratch.cc(&words("main.o f.o merged.o")).refuses().says("merged.o holds no bitcode");
}

#[test]
fn each_linker_has_its_own_order_of_archives() {
    let scratch = compiled(&[("fourth.c", FOURTH)], &["-O2"]);
    for archive in ["rcs before.a fourth.o", "rcs after.a g.o"] {
        scratch.run("ar", &words(archive)).succeeds();
    }
    for (linker, slope) in LINKERS.into_iter().zip([SLOPE, "32\n"]) {
        assert_eq!(scratch.output_of(&[linker, "main.o", "before.a", "f.o", "after.a"]), slope);
    }
}

#[test]
fn a_shared_library_hides_the_archive_beside_it() {
    let scratch = compiled(&[], &["-fPIC"]);
    scratch.run("ar", &words("rcs libg.a g.o")).succeeds();
    scratch.clang(&words("-shared g.o -o libg.so")).succeeds();
    scratch.cc(&words("main.o f.o -L. -lg")).refuses().says("the shared library ./libg.so");
    assert_prints(&scratch, "main.o f.o -L. -Wl,-Bstatic -lg -Wl,-Bdynamic", SLOPE);
}

#[test]
fn statics_of_one_name_stay_apart() {
    let f = "double g(double);\nstatic double h(double x) { return 3 * x; }\ndouble f(double x) { return h(g(x)); }";
    let g = "static double h(double x) { return x * x; }\ndouble g(double x) { return h(x); }";
    let scratch = compiled(&[("f.c", f), ("g.c", g), ("h.c", "double h(double x) { return 0; }")], &["-O2"]);
    assert_prints(&scratch, "main.o h.o f.o g.o", SLOPE);
}

#[test]
fn aliases_and_wrapped_symbols_are_followed() {
    let alias =
        "static double h(double x) { return x * x; }\ndouble g(double) __attribute__((alias(\"h\")));";
    let wrap = "double __real_g(double);\ndouble __wrap_g(double x) { return 2 * __real_g(x); }";
    let scratch = compiled(&[("alias.c", alias), ("wrap.c", wrap)], &["-O2"]);
    assert_prints(&scratch, "main.o f.o alias.o", SLOPE);
    assert_prints(&scratch, "main.o f.o g.o wrap.o -Wl,--wrap=g", "24\n");
}

#[test]
fn a_member_that_only_the_derivative_needs_is_taken() {
    // The object leaves out a pure call whose result it has no use for. The derivative cannot.
    let f = "double g(double) __attribute__((const));\n\
             static double h(double x, int wanted) { return wanted ? g(x) : 0; }\n\
             double f(double x) { int wanted = 0; for (int i = 0; i < 1000; i++) wanted += i & 1;\n\
             return x * x * x + h(x, !__builtin_constant_p(wanted) && wanted < 0); }";
    let scratch = compiled(&[("f.c", f)], &["-O2"]);
    scratch.run("ar", &words("rcs lib.a g.o")).succeeds();
    scratch.run("nm", &["f.o"]).succeeds().omits("U g");
    assert_prints(&scratch, "main.o f.o lib.a", SLOPE);
}

#[test]
fn objects_from_another_compiler_may_do_inactive_work() {
    let f = "int power(void);\ndouble f(double x) { double y = 1; for (int i = power(); i--;) y *= x; return y; }";
    let scratch = compiled(&[("f.c", f), ("power.c", "int power(void) { return 3; }")], &["-O2"]);
    scratch.run("cc", &words("-c power.c")).succeeds();
    assert_prints(&scratch, "main.o f.o power.o", SLOPE);
}

#[test]
fn a_program_may_have_its_own_meaning_for_a_name_of_the_library() {
    let f = "double gamma(double), random(double), erf(double);\ndouble f(double x) { return gamma(x) * random(erf(x)); }";
    let own = "double gamma(double x) { return x * x; }\ndouble random(double x) { return x; }\ndouble erf(double x) { return x; }";
    let scratch =
        compiled(&[("f.c", f), ("own.c", own), ("both.c", &[MAIN, f].concat())], &["-O2", "-std=c11"]);
    assert_prints(&scratch, "main.o f.o own.o -lm", SLOPE);
    assert_prints(&scratch, "both.o own.o -lm", SLOPE);
}
