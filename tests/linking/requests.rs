//! Requests that can only be read, or only be served, once the other files are known.

use crate::common::LEVELS;
use crate::*;

fn assert_prints_at_each_level(files: &[(&str, &str)], inputs: &str, expected: &str) {
    for level in LEVELS {
        assert_eq!(compiled(files, &[level]).output_of(&words(inputs)), expected, "{level}");
    }
}

#[test]
fn a_marker_covers_a_struct_that_only_the_body_shows() {
    let types = "typedef struct { double a, b; } Pair;\ntypedef struct { double v[3]; } Triple;\n";
    let main = r#"#include <stdio.h>
        extern int enzyme_const, enzyme_out;
        Triple __enzyme_autodiff(void *, ...);
        double f(Pair, Triple);
        int main(void) {
          Triple d = __enzyme_autodiff((void *)f, enzyme_const, (Pair){2, 3}, enzyme_out, (Triple){{1, 1, 4}});
          printf("%g %g %g\n", d.v[0], d.v[1], d.v[2]);
        }"#;
    let f = "double f(Pair p, Triple t) { return p.a * t.v[0] + p.b * t.v[1] + t.v[2] * t.v[2]; }";
    assert_prints_at_each_level(
        &[("main.c", &[types, main].concat()), ("f.c", &[types, f].concat())],
        "main.o f.o",
        "2 3 8\n",
    );
}

#[test]
fn functions_without_prototypes() {
    let files = [("main.c", &*MAIN.replace("f(double)", "f()")), ("f.c", &F.replace("g(double)", "g()"))];
    assert_prints_at_each_level(&files, "main.o f.o g.o", SLOPE);
}

#[test]
fn values_pass_through_globals_of_other_files() {
    let f = "extern double state[];\nvoid step(void);\ndouble f(double x) { state[0] = x; step(); return state[1]; }";
    let g = "double state[2];\nvoid step(void) { state[1] = state[0] * state[0] * state[0]; }";
    assert_prints_at_each_level(&[("main.c", &[MAIN, f].concat()), ("g.c", g)], "main.o g.o", SLOPE);
}

#[test]
fn requests_nest_across_files() {
    let f = "double __enzyme_autodiff(void *, ...), g(double);\n\
             static double cube(double x) { return x * g(x); }\n\
             double f(double x) { return __enzyme_autodiff((void *)cube, x); }";
    let main = MAIN.replace("autodiff", "fwddiff").replace("2.0", "2.0, 1.0");
    assert_prints_at_each_level(&[("main.c", &main), ("f.c", f)], "main.o f.o g.o", SLOPE);
    assert_prints_at_each_level(&[("main.c", &main), ("f.c", &[f, G].concat())], "main.o f.o", SLOPE);
}

#[test]
fn a_pointer_may_lead_to_a_private_function_of_another_file() {
    let f = "extern double (*chosen)(double);\ndouble f(double x) { return x * chosen(x); }\n";
    let near = "static double line(double x) { return x; }\ndouble (*other)(double) = line;\n";
    let g = "static double square(double x) { return x * x; }\ndouble (*chosen)(double) = square;";
    for main in [[MAIN, f].concat(), [MAIN, f, near].concat()] {
        assert_prints_at_each_level(&[("main.c", &main), ("g.c", g)], "main.o g.o", SLOPE);
    }
}

#[test]
fn virtual_functions_of_classes_in_other_files() {
    let shape = "struct Shape { virtual double side(double x) const { return x; } virtual double size(double) const = 0; };\n\
                 const Shape &cube();\n";
    let user = r#"#include <cstdio>
        extern int enzyme_const;
        double __enzyme_autodiff(void *, ...);
        static double f(const Shape &shape, double x) { return shape.size(shape.side(x)); }
        int main() { std::printf("%g\n", __enzyme_autodiff((void *)f, enzyme_const, &cube(), 2.0)); }"#;
    let cube = "namespace { struct Cube : Shape { double size(double x) const override { return x * x * x; } }; }\n\
                const Shape &cube() { static Cube only; return only; }";
    let files = [("user.cpp", &*[shape, user].concat()), ("cube.cpp", &[shape, cube].concat())];
    assert_prints_at_each_level(&files, "user.o cube.o", SLOPE);
}

#[test]
fn an_annotation_holds_from_any_file() {
    let annotation = "double g(double);\nvoid *__enzyme_inactivefn_g = (void *)g;";
    let files = [("annotation.c", annotation), ("whole.c", &[MAIN, F, G].concat())];
    let scratch = compiled(&files, &["-O2"]);
    scratch.run("ar", &words("rcs lib.a annotation.o")).succeeds();
    assert_prints(&scratch, "whole.o", SLOPE);
    for inputs in
        ["main.o f.o g.o annotation.o", "main.o f.o g.o lib.a", "whole.o annotation.o", "whole.o lib.a"]
    {
        assert_prints(&scratch, inputs, "4\n");
    }
}

#[test]
fn exceptions_cross_files() {
    let f = "double checked(double);\n\
             extern \"C\" double f(double x) { try { return checked(-x); } catch (int) { return x * checked(x); } }";
    let checked = "double checked(double x) { if (x < 0) throw 1; return x * x; }";
    assert_prints_at_each_level(
        &[("user.cpp", f), ("checked.cpp", checked)],
        "main.o user.o checked.o",
        SLOPE,
    );
}
