//! The headers, attributes and version macros that a file gets with no flag.

use crate::common::Scratch;

const INCLUDES: &str = "#include <enzyme/enzyme.h>\n";
const STRICT: [&str; 6] = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Wsystem-headers", "-Werror"];

#[test]
fn the_declarations_suit_every_standard() {
    let scratch = Scratch::with(&[("a.c", INCLUDES), ("a.cpp", INCLUDES)]);
    for (file, standards) in [("a.c", ["c89", "c11", "c23"]), ("a.cpp", ["c++11", "c++17", "c++26"])] {
        for standard in standards {
            let standard = format!("-std={standard}");
            scratch.cc(&[&STRICT[..], &[&standard, file]].concat()).succeeds().says_nothing();
        }
    }
}

#[test]
fn a_projects_own_copy_wins() {
    let scratch = Scratch::with(&[("a.c", INCLUDES), ("vendor/enzyme/enzyme.h", "int vendored;\n")]);
    scratch.cc(&["-E", "a.c"]).succeeds().says("enzyme_dup");
    for option in ["-I", "-isystem"] {
        scratch.cc(&["-E", "a.c", option, "vendor"]).succeeds().says("vendored");
    }
}

#[test]
fn they_are_system_headers_to_dependency_files() {
    let scratch = Scratch::with(&[("a.c", INCLUDES)]);
    scratch.cc(&["-M", "a.c"]).succeeds().says("enzyme/enzyme.h");
    assert_eq!(scratch.cc(&["-MM", "a.c"]).succeeds().stdout, "a.o: a.c\n");
}

#[test]
fn debug_information_does_not_name_the_cache() {
    let scratch = Scratch::with(&[("a.c", &[INCLUDES, "struct enzyme_pair pair;\n"].concat())]);
    let built = scratch.cc(&["-g", "-S", "-emit-llvm", "-o", "-", "a.c"]).succeeds();
    built.says("\"/usr/lib/enzyme-cc/include/enzyme/enzyme.h\"");
}

#[test]
fn the_version_is_defined_for_a_file_that_names_it() {
    let scratch =
        Scratch::with(&[("a.c", "ENZYME_VERSION_MAJOR ENZYME_VERSION_MINOR ENZYME_VERSION_PATCH\n")]);
    scratch.cc(&["-E", "-P", "a.c"]).succeeds().says(&env!("CARGO_PKG_VERSION").replace('.', " "));
}

#[test]
fn attributes_on_declarations_reach_the_ir() {
    let source = r#"
        __attribute__((enzyme_function_like("log1p"))) double like(double);
        [[enzyme::nofree, enzyme::shouldrecompute]] double hinted(double);
        __attribute__((enzyme_sparse_accumulate)) void add(double);
        __attribute__((enzyme_inactive)) extern double elsewhere;
        __attribute__((enzyme_inactive_global)) extern double unused;
        void f(void) { add(like(hinted(elsewhere))); }
    "#;
    let words =
        ["function_like", "nofree", "shouldrecompute", "sparse_accumulate", "inactive_global_elsewhere"];
    for file in ["a.c", "a.cpp"] {
        let scratch = Scratch::with(&[(file, source)]);
        let flags = ["-Werror", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-", file];
        let built = words
            .iter()
            .fold(scratch.cc(&flags).succeeds(), |built, word| built.says(&format!("enzyme_{word}")));
        assert!(!built.says("log1p").stdout.contains("unused"));
    }
}

#[test]
fn a_variable_of_another_file_can_be_inactive() {
    let source = "#include <enzyme/enzyme.h>
        __attribute__((enzyme_inactive)) extern double last;
        __attribute__((noinline)) static void keep(double x) { last = x; }
        static double f(double x) { keep(x); return last * x; }
        int main(void) { return __enzyme_autodiff((void *)f, 3.0) != 3; }";
    let scratch = Scratch::with(&[("a.c", source), ("b.c", "double last;")]);
    scratch.cc(&["-O2", "a.c", "b.c"]).succeeds();
    scratch.run("./a.out", &[]).succeeds();
}
