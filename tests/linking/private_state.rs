//! A derivative shares each file's private state and addresses with the rest of the program.

use crate::common::LEVELS;
use crate::*;

/// Prints the slope, and how often `g` has run.
const COUNTING_MAIN: &str = r#"#include <stdio.h>
double __enzyme_autodiff(void *, ...);
double f(double);
int count(void);
int main(void) {
  f(1);
  double slope = __enzyme_autodiff((void *)f, 2.0);
  printf("%g %d\n", slope, count());
}
"#;
/// LLVM turns `ready` into a bit.
const COUNTING_G: &str = "static int calls, ready;
int count(void) { return calls; }
double g(double x) {
  if (!ready) { ready = 1; calls = 0; }
  calls++;
  return x * x;
}
";
const CONSTRUCTOR: &str =
    "#include <stdio.h>\n__attribute__((constructor)) static void greet(void) { puts(\"once\"); }\n";
const COUNTED: &str = "12 2\n";

fn counting(extra: &str, flags: &[&str]) -> Scratch {
    compiled(&[("main.c", COUNTING_MAIN), ("g.c", &[extra, COUNTING_G].concat())], flags)
}

#[test]
fn statics_are_shared_at_every_level() {
    for flags in LEVELS.into_iter().chain(["-O2 -g -fPIC", "-O2 -flto", "-O2 -flto=thin"]) {
        assert_prints(&counting("", &words(flags)), &format!("{flags} main.o f.o g.o"), COUNTED);
    }
}

#[test]
fn a_rebuilt_member_constructs_once() {
    let scratch = counting(CONSTRUCTOR, &["-O2"]);
    scratch.run("ar", &words("rcs lib.a g.o f.o")).succeeds();
    scratch.run("ar", &words("rcsT thin.a g.o f.o")).succeeds();
    scratch.cc(&words("-r f.o g.o -o merged.o")).succeeds();
    for inputs in [
        "lib.a",
        "thin.a",
        "merged.o",
        "-Wl,--whole-archive lib.a -Wl,--no-whole-archive",
        "-Wl,--whole-archive,thin.a,--no-whole-archive",
    ] {
        assert_prints(&scratch, &format!("main.o {inputs}"), &format!("once\n{COUNTED}"));
    }
}

#[test]
fn a_file_is_rebuilt_out_of_a_merged_object() {
    for (extra, is_possible) in [("", true), (CONSTRUCTOR, false)] {
        let scratch = counting(extra, &["-O2"]);
        scratch.write("other.c", "int count(void);\nint other(void) { return count(); }");
        scratch.run("cc", &words("-c other.c")).succeeds();
        scratch.run("ld", &words("-r other.o f.o g.o -o merged.o")).succeeds();
        if is_possible {
            assert_prints(&scratch, "main.o merged.o", COUNTED);
        } else {
            scratch.cc(&words("main.o merged.o")).refuses().says("link its parts without `-r`");
        }
    }
}

#[test]
fn the_requesting_file_keeps_its_state_and_its_other_derivatives() {
    let main = r#"#include <stdio.h>
        double __enzyme_autodiff(void *, ...), g(double);
        static _Thread_local int calls;
        static double near(double x) { return ++calls * x; }
        static double far(double x) { return ++calls * g(x); }
        int main(void) {
          double first = __enzyme_autodiff((void *)near, 2.0), second = __enzyme_autodiff((void *)far, 2.0);
          printf("%g %g %d\n", first, second, calls);
        }"#;
    for level in LEVELS {
        assert_prints(&compiled(&[("main.c", main)], &[level]), "main.o g.o", "1 8 2\n");
    }
}

#[test]
fn functions_and_constants_keep_their_addresses() {
    let g = "static const double table[] = {1};
        static double square(double x) { return x * x; }
        const double *seen_table;
        double (*seen_function)(double);
        __attribute__((constructor)) static void note(void) { seen_table = table, seen_function = square; }
        double g(double x) { return seen_table == table && seen_function == square ? seen_function(x) : 0; }";
    for level in ["-O0", "-O2"] {
        assert_prints(&compiled(&[("g.c", g)], &[level]), "main.o f.o g.o", SLOPE);
    }
}

#[test]
fn a_file_that_is_only_read_is_not_built_again() {
    let g = "static double table[] = {0, 1};\nstatic double h(double x) { return table[x > 0] * x * x; }\n\
             double g(double x) { return h(x); }";
    let scratch = compiled(&[("g.c", g)], &["-O2"]);
    scratch.cc(&words("main.o f.o g.o -Wl,--trace")).succeeds().says("\ng.o");
    assert_eq!(scratch.run("./a.out", &[]).stdout, SLOPE);
}

#[test]
fn cxx_globals_are_constructed_once_and_shared() {
    let header = "#include <cstdio>\n#include <vector>
        inline int made = (std::puts(\"made\"), 0);
        inline int &calls() { static int count; return count; }";
    let g = "#include \"shared.h\"
        namespace { std::vector<double> weights{1, 0}; }
        extern \"C\" int count() { return calls() + made; }
        extern \"C\" double g(double x) { static double last = weights.at(1); last = x; calls()++; return weights[0] * x * last; }";
    let f = "#include \"shared.h\"\nextern \"C\" { double g(double); double f(double x) { return x * g(x) + made; } }";
    for level in ["-O0", "-O2"] {
        let files = [("main.c", COUNTING_MAIN), ("shared.h", header), ("first.cpp", f), ("second.cpp", g)];
        assert_prints(&compiled(&files, &[level]), "main.o first.o second.o", &format!("made\n{COUNTED}"));
    }
}
