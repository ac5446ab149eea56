//! Derivatives through shared libraries.

use super::*;
use common::{LEVELS, Outcome};

const RPATH: &str = "-L. -Wl,-rpath,$ORIGIN";

#[track_caller]
fn cc(scratch: &Scratch, line: &str) {
    scratch.cc(&words(line)).succeeds();
}

#[track_caller]
fn stops(outcome: Outcome) -> Outcome {
    assert!(!outcome.status.success() && outcome.stdout.is_empty(), "expected a stop\n{outcome}");
    outcome
}

/// Sets and reads the library's state around the request. `f` is `stiffness * x^3`.
const STATEFUL_MAIN: &str = r#"#include <stdio.h>
double __enzyme_autodiff(void *, ...);
double f(double);
void set_up(double);
int calls(void);
int hidden = 100;
int main(void) {
  set_up(2);
  const double slope = __enzyme_autodiff((void *)f, 2.0);
  printf("%g %d %d\n", slope, calls(), hidden);
}
"#;
const STATEFUL_F: &str = r#"#define API __attribute__((visibility("default")))
__attribute__((visibility("hidden"))) extern int hidden;
__attribute__((visibility("hidden"))) double g(double);
static double stiffness = 1, (*law)(double);
static _Thread_local int count;
static double plain(double x) { return x; }
static double stiff(double x) { return stiffness * x; }
static const struct { double *scale, (*law)(double); } table[] = {{0, plain}, {&stiffness, stiff}};
API void set_up(double value) { stiffness = value, law = table[value > 1].law, count = 10; }
API int calls(void) { return count + hidden; }
API double f(double x) { count++; return law(x) * g(x) * *table[count > 0].scale / 2; }
"#;
const STATEFUL_G: &str = r#"__attribute__((visibility("hidden"))) int hidden;
static int count;
__attribute__((visibility("hidden"))) double g(double x) { hidden += 20 * ++count; return x * x; }
"#;

#[test]
fn private_state_is_shared_however_the_library_is_built() {
    let scratch = project(&[("main.c", STATEFUL_MAIN), ("f.c", STATEFUL_F), ("g.c", STATEFUL_G)]);
    scratch.write("exports", "{ global: f; set_up; calls; local: *; };");
    let others = [
        "-O2 -fuse-ld=lld -flto -fvisibility=hidden",
        "-O2 -fuse-ld=lld -flto=thin -Wl,--build-id=sha1",
        "-O2 -g -ffunction-sections -fdata-sections -Wl,--gc-sections,--version-script=exports,-Bsymbolic",
    ];
    for flags in LEVELS.iter().chain(&others) {
        cc(&scratch, &format!("{flags} -fPIC -shared f.c g.c -o libf.so"));
        assert_prints(&scratch, &format!("-O1 -Wl,--as-needed main.c -lf {RPATH}"), "24 31 100\n");
    }
    assert_prints(&scratch, &format!("-fno-pic -no-pie main.c -lf {RPATH}"), "24 31 100\n");
}

#[test]
fn a_chain_leads_to_libraries_that_the_link_does_not_name() {
    let g =
        "#include <math.h>\nint exported;\ndouble g(double x) { exported++; return x * x + sin(x - 2) / 2; }";
    let f = "extern int exported; double g(double);\ndouble f(double x) { const double y = g(x); return x * y * exported; }";
    let scratch = project(&[("g.c", g), ("f.c", f), ("private/note", "")]);
    cc(&scratch, "-O2 -fPIC -shared g.c -lm -o private/libg.so");
    cc(&scratch, "-O2 -fPIC -shared f.c -Lprivate -lg -Wl,-rpath,$ORIGIN/private -o libf.so");
    assert_prints(&scratch, &format!("main.c -lf {RPATH}"), "13\n");
}

#[test]
fn classes_and_exceptions_of_a_library_keep_their_identity() {
    let header = r#"#pragma GCC visibility push(default)
struct Law { virtual double of(double) const = 0; };
const Law &choose(int);
double apply(const Law &, double);
#pragma GCC visibility pop
"#;
    let library = r#"#include "law.h"
namespace { struct Cube : Law { double of(double x) const override { return x * x * x; } }; }
struct Early { double value; };
struct Throwing : Law { double of(double x) const override { throw Early{x * x}; } };
inline int &made() { static int count; return count; }
const Law &choose(int which) { static Cube cube; static Throwing throwing; made()++; return which ? (Law &)cube : throwing; }
double apply(const Law &law, double x) { try { return law.of(x); } catch (const Early &early) { return early.value * made(); } }
"#;
    let f = r#"#include "law.h"
struct Own : Law { double of(double x) const override { return 100 * x; } };
static const Law &first = choose(0), &second = choose(1);
extern "C" double f(double x) { return apply(first, x) + apply(second, x) + apply(Own(), x); }
"#;
    let scratch = project(&[("law.h", header), ("law.cpp", library), ("f.cpp", f)]);
    cc(&scratch, "-O2 -fPIC -fvisibility=hidden -shared law.cpp -o liblaw.so");
    assert_prints(&scratch, &format!("-O2 main.c f.cpp -llaw {RPATH}"), "120\n");
}

#[test]
fn a_library_that_has_changed_stops_the_program() {
    let scratch = project(&[]);
    cc(&scratch, "-fPIC -shared f.c g.c -o libf.so");
    assert_prints(&scratch, &format!("main.c -lf {RPATH}"), SLOPE);
    scratch.run("strip", &["libf.so"]).succeeds();
    scratch.run("./program", &[]).succeeds().says(SLOPE);
    scratch.write("g.c", "double g(double x) { return x; }");
    cc(&scratch, "-fPIC -shared f.c g.c -o libf.so");
    stops(scratch.run("./program", &[])).says("main.c:4").says("libf.so has changed").says("[E501]");
    assert_prints(&scratch, &format!("main.c -lf {RPATH}"), "4\n");
}

#[test]
fn an_interposed_function_is_followed_or_named() {
    let scratch = project(&[("other.c", "double g(double x) { return x; }"), ("both.c", &[G, F].concat())]);
    cc(&scratch, "-fPIC -shared other.c -o libother.so");
    let preloaded = || Outcome::of(scratch.command("env").args(["LD_PRELOAD=./libother.so", "./program"]));
    cc(&scratch, "-fPIC -shared f.c g.c -o libf.so");
    assert_prints(&scratch, &format!("main.c other.c -lf {RPATH}"), "4\n");
    assert_prints(&scratch, &format!("main.c -lf {RPATH}"), SLOPE);
    stops(preloaded()).says("`g` is interposed").says("[E502]");

    // The request is in the library itself.
    scratch.write("whole.c", &[G, F, MAIN].concat());
    for sources in ["main.c f.c g.c", "whole.c"] {
        cc(&scratch, &format!("-fPIC -shared {sources} -o libf.so"));
        assert_prints(&scratch, &format!("-lf {RPATH}"), SLOPE);
        stops(preloaded()).says("`g` is interposed");
    }

    cc(&scratch, "-O2 -fPIC -shared both.c -o libf.so");
    scratch.cc(&words("main.c other.c -L. -lf")).refuses().says("both.c:3").says("interposes the definition");
    cc(&scratch, "-O2 -fPIC -shared -Wl,-Bsymbolic f.c g.c -o libf.so");
    assert_prints(&scratch, &format!("main.c other.c -lf {RPATH}"), SLOPE);
}

#[test]
fn a_stripped_library_has_no_bitcode_and_the_error_says_so() {
    let scratch = project(&[]);
    let has_bitcode = || scratch.bytes("libf.so").windows(8).any(|bytes| bytes == b"ENZYMECC");
    for strip in ["--strip-all", "--strip-debug", "--strip-unneeded"] {
        cc(&scratch, "-fPIC -shared f.c g.c -o libf.so");
        assert!(has_bitcode());
        scratch.run("strip", &[strip, "libf.so"]).succeeds();
        assert!(!has_bitcode(), "{strip}");
        scratch.cc(&words("main.c -L. -lf")).refuses().says("main.c:4").says("or it was stripped");
    }
    for flag in ["-s", "--enzyme-no-embed"] {
        cc(&scratch, &format!("{flag} -fPIC -shared f.c g.c -o libf.so"));
        assert!(!has_bitcode(), "{flag}");
    }
}

#[test]
fn the_bitcode_changes_nothing_that_is_loaded() {
    let scratch = compiled(&[], &["-O2", "-fPIC", "-fcf-protection"]);
    let headers = |compiler: &str| {
        scratch.run(compiler, &words("-shared -nostdlib f.o g.o -o libf.so")).succeeds();
        let notes = scratch.run("readelf", &words("-n libf.so")).succeeds().stdout;
        (scratch.run("readelf", &words("-lW libf.so")).succeeds().stdout, notes.contains("IBT, SHSTK"))
    };
    assert_eq!(headers(common::DRIVER), headers(common::CLANG));
}

#[test]
fn state_without_a_symbol_is_refused() {
    let g = "static int count;\ndouble g(double x) { return x * x * ++count; }";
    let scratch = compiled(&[("g.c", g)], &["-fPIE"]);
    cc(&scratch, "-shared g.o -o libg.so");
    scratch
        .cc(&words("main.o f.o -L. -lg"))
        .refuses()
        .says("`count`, which is private to ./libg.so")
        .says("-fPIC");
}

#[test]
fn a_function_of_the_users_never_gets_the_rule_of_libm() {
    let main = MAIN.replace(
        "double f(double);",
        "double gamma(double);\nstatic double f(double x) { return x * gamma(x); }",
    );
    let scratch = project(&[("main.c", &main), ("g.c", &G.replace("g(", "gamma("))]);
    cc(&scratch, "-fPIC -shared g.c -o libg.so");
    assert_prints(&scratch, &format!("main.c -lg -lm {RPATH}"), SLOPE);
    scratch.clang(&words("-fPIC -shared g.c -o libg.so")).succeeds();
    scratch.cc(&words("main.c -L. -lg -lm")).refuses().says("`gamma`").says("libg.so");
    scratch.clang(&words("-c g.c")).succeeds();
    scratch.cc(&words("main.c g.o -lm")).refuses().says("`gamma`").says("g.o");
}

#[test]
fn unloading_a_library_with_requests_leaks_nothing() {
    let plugin = "double __enzyme_autodiff(void *, ...);
static double settle(double rate, int steps) { double x = 0.5; while (steps--) x *= rate * (1 - x); return x; }
double slope(int steps) { return __enzyme_autodiff((void *)settle, 2.0, steps); }";
    let host = r#"#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
int main(void) {
  double sum = 0;
  for (int i = 0; i < 1100; i++) {
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    sum += ((double (*)(int))dlsym(plugin, "slope"))(1000);
    dlclose(plugin);
  }
  printf("%g %d\n", sum, mallinfo2().uordblks < 100000);
}"#;
    let scratch = project(&[("plugin.c", plugin), ("main.c", host)]);
    cc(&scratch, "-O2 -fPIC -shared plugin.c -o plugin.so");
    assert_prints(&scratch, "main.c", "275 1\n");
}
