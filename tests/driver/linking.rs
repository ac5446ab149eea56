//! One driver links both languages: it adds the C++ runtime when an input needs it.

use crate::common::{DRIVER, Scratch};
use crate::{CUBE, SLOPE};

const LIBRARY: &str = r#"
#include <vector>
double __enzyme_autodiff(void *, ...);
static double cube(double x) {
  double product = 1;
  for (double factor : std::vector<double>(3, x))
    product *= factor;
  return product;
}
extern "C" double slope(double x) { return __enzyme_autodiff((void *)cube, x); }
"#;

/// Does not compile as C++.
const MAIN: &str = r#"
#include <stdio.h>
double slope(double);
int main(void) {
  double new = 2;
  printf("%g\n", slope(new));
}
"#;

fn with_both_languages() -> Scratch {
    Scratch::with(&[("slope.cpp", LIBRARY), ("main.c", MAIN)])
}

#[test]
fn c_stays_c_beside_cxx() {
    assert_eq!(with_both_languages().output_of(&["-Werror", "main.c", "slope.cpp"]), SLOPE);
}

#[test]
fn objects_and_archives_bring_in_the_cxx_runtime() {
    let scratch = with_both_languages();
    scratch.cc(&["-Werror", "-c", "main.c", "slope.cpp"]).succeeds();
    scratch.run("ar", &["rcs", "libslope.a", "slope.o"]).succeeds();
    scratch.run("ar", &["rcsT", "libthin.a", "slope.o"]).succeeds();
    for inputs in [
        &["main.o", "slope.o"][..],
        &["main.c", "slope.o"],
        &["main.o", "libslope.a"],
        &["main.o", "libthin.a"],
        &["main.o", "-Wl,--whole-archive,libslope.a,--no-whole-archive"],
        &["main.c", "-L.", "-lslope"],
        &["main.o", "-L", ".", "-l:libslope.a"],
    ] {
        assert_eq!(scratch.output_of(inputs), SLOPE, "{inputs:?}");
    }
}

#[test]
fn a_shared_library_holds_its_derivatives() {
    let scratch = with_both_languages();
    scratch
        .cc(&["-O2", "-fPIC", "-shared", "-Wl,--no-undefined", "slope.cpp", "-o", "libslope.so"])
        .succeeds();
    assert_eq!(scratch.output_of(&["main.c", "./libslope.so"]), SLOPE);
}

#[test]
fn c_alone_gets_no_cxx_runtime() {
    let scratch = Scratch::with(&[("cube.c", CUBE)]);
    scratch.cc(&["-Wl,--no-as-needed", "cube.c"]).succeeds();
    scratch.run("readelf", &["--dynamic", "a.out"]).succeeds().says("libc.so").omits("c++");
}

#[test]
fn under_the_name_enzyme_cxx_it_is_clangxx() {
    let source = "#include <iostream>\nint main() { std::cout << 7; }\n";
    let scratch = Scratch::with(&[("stream.c", source), ("cube.cpp", CUBE)]);
    std::os::unix::fs::symlink(DRIVER, scratch.path("enzyme-c++")).expect("the link can be made");
    for (source, output) in [("stream.c", "7"), ("cube.cpp", SLOPE)] {
        scratch.run("./enzyme-c++", &[source]).succeeds();
        assert_eq!(scratch.run("./a.out", &[]).succeeds().stdout, output);
    }
}
