//! A file without a request is compiled as clang compiles it, but for the bitcode that it carries.

use crate::common::{CLANG, DRIVER, LEVELS, Scratch};

/// `overwrite` compiles differently with and without strict aliasing.
const C: &str = "
#include <ctype.h>
#include <math.h>
#include <string.h>
typedef struct { double mass, position[3]; } Body;
int overwrite(int *i, float *f) { *i = 1; *f = 2; return *i; }
static inline double square(double x) { return x * x; }
double energy(const Body *bodies, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    Body body = bodies[i];
    sum += body.mass * sqrt(square(body.position[0]) + square(body.position[1]));
  }
  return sum;
}
int classify(const char *text) {
  switch (toupper(*text)) {
  case 'A': return strlen(text);
  case 'B': { char copy[16]; memcpy(copy, text, sizeof copy); return copy[3]; }
  default: return text[1] ? 4 : 5;
  }
}
";

const CXX: &str = "
#include <vector>
struct Shape { virtual ~Shape() = default; virtual double area() const { return 0; } };
struct Square : Shape { double side = 2; double area() const override { return side * side; } };
double total(int n) {
  try {
    std::vector<Square> squares(n);
    double sum = 0;
    for (const Shape &shape : squares)
      sum += shape.area();
    return sum;
  } catch (...) {
    return -1;
  }
}
";

/// Makes the driver expect a request, and so ask the front end for types.
const MENTION: &str = "extern int enzyme_dup;\n";

#[track_caller]
fn assert_same_objects(file: &str, source: &str, flags: &[&str]) {
    assert_same_object(file, source, flags);
    assert_same_object(file, &[MENTION, source].concat(), flags);
}

#[track_caller]
fn assert_same_object(file: &str, source: &str, flags: &[&str]) {
    let scratch = Scratch::with(&[(file, source)]);
    scratch.cc(&[flags, &["-c", file, "-o", "ours.o"]].concat()).succeeds().says_nothing();
    scratch.clang(&[flags, &["-c", file, "-o", "clangs.o"]].concat()).succeeds();
    // The copy also puts the names of both in one order.
    for object in ["ours.o", "clangs.o"] {
        scratch
            .run("objcopy", &["--remove-section=.enzyme.bc", "--remove-section=.llvm_addrsig", object])
            .succeeds();
    }
    assert!(scratch.bytes("ours.o") == scratch.bytes("clangs.o"), "{file} differs with {flags:?}");
}

#[test]
fn optimised_objects_are_identical() {
    for level in ["-O1", "-O2", "-O3", "-Os"] {
        assert_same_objects("a.c", C, &[level]);
        assert_same_objects("a.cpp", CXX, &[level]);
    }
    assert_same_objects("a.c", C, &["-O2", "-g"]);
}

#[test]
fn objects_are_identical_without_strict_aliasing() {
    for level in ["-O1", "-O2", "-O3"] {
        assert_same_objects("a.c", C, &[level, "-fno-strict-aliasing"]);
        assert_same_objects("a.cpp", CXX, &[level, "-fno-strict-aliasing"]);
    }
}

#[test]
fn the_predefined_macros_are_clangs() {
    let scratch = Scratch::with(&[("empty.c", MENTION), ("empty.cpp", MENTION)]);
    for (level, file) in LEVELS.into_iter().flat_map(|level| [(level, "empty.c"), (level, "empty.cpp")]) {
        let arguments = [level, "-E", "-dM", file];
        let ours = scratch.cc(&arguments).succeeds().says("#define __clang__");
        assert_eq!(ours.stdout, scratch.clang(&arguments).succeeds().stdout, "{file} at {level}");
    }
}

#[test]
fn unoptimised_objects_are_identical() {
    assert_same_objects("a.c", C, &["-O0"]);
    assert_same_object("a.cpp", CXX, &["-O0", "-g"]);
}

/// Where a request is expected, the front end runs as for `-O1`: it merges trivial destructors and keeps
/// `__builtin_expect`. Both show in the library's inline functions, so the whole objects differ.
#[test]
fn an_unoptimised_cxx_function_has_clangs_code() {
    let scratch = Scratch::with(&[("a.cpp", &[MENTION, CXX].concat())]);
    let [ours, clangs] = [DRIVER, CLANG].map(|compiler| {
        scratch.run(compiler, &["-O0", "-ffunction-sections", "-c", "a.cpp"]).succeeds();
        scratch.run("readelf", &["--hex-dump=.text._Z5totali", "a.o"]).succeeds().says("Hex dump").stdout
    });
    assert_eq!(ours, clangs);
}
