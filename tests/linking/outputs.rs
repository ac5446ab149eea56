//! What a link can make, and what it leaves behind.

use crate::common::{DRIVER, Outcome};
use crate::*;
use std::os::unix::process::ExitStatusExt;

#[test]
fn every_kind_of_executable() {
    let scratch = compiled(
        &[("g.c", "#include <math.h>\ndouble g(double x) { return 2 * sin(x - 2); }")],
        &["-O2", "-ffunction-sections"],
    );
    for kind in
        ["-static", "-static-pie", "-no-pie", "-Wl,--gc-sections,--as-needed", "-static -Wl,--gc-sections"]
    {
        assert_prints(&scratch, &format!("{kind} main.o f.o g.o -lm"), "4\n");
    }
    assert_eq!(scratch.output_of(&words("-fuse-ld=gold main.o f.o g.o -lm")), "4\n");
}

#[test]
fn a_shared_library_is_complete_and_exports_nothing_of_ours() {
    let scratch = compiled(&[], &["-O2", "-fPIC"]);
    for linker in LINKERS {
        scratch
            .cc(&words(&format!("{linker} -shared -Wl,-z,defs,-z,text main.o f.o g.o -o libp.so")))
            .succeeds();
        scratch.run("nm", &["--dynamic", "libp.so"]).succeeds().says("main").omits("enzyme");
        scratch.clang(&["./libp.so"]).succeeds();
        assert_eq!(scratch.run("./a.out", &[]).succeeds().stdout, SLOPE);
    }
}

#[test]
fn the_program_holds_no_bitcode() {
    for lto in ["-fno-lto", "-flto", "-flto=thin"] {
        let scratch = compiled(&[], &[lto]);
        for linker in LINKERS {
            scratch.cc(&[lto, linker, "main.o", "f.o", "g.o"]).succeeds();
            assert!(
                scratch.text("f.o").contains(".enzyme.bc") && !scratch.text("a.out").contains("ENZYMECC")
            );
        }
    }
}

#[test]
fn builds_are_the_same_in_any_folder() {
    let counting = "static int calls;\ndouble g(double x) { return ++calls * x * x; }";
    let [first, second] = [(); 2].map(|()| {
        let scratch = project(&[("g.c", counting)]);
        let hide =
            format!("-ffile-prefix-map={}=.", scratch.path("x").parent().expect("it has one").display());
        scratch.cc(&["-O2", "-g", &hide, "-c", "main.c", "f.c", "g.c"]).succeeds();
        scratch.cc(&["main.o", "f.o", "g.o"]).succeeds();
        ["main.o", "g.o", "a.out"].map(|name| scratch.bytes(name))
    });
    assert!(first == second);
}

#[test]
fn links_can_share_objects_at_the_same_time() {
    let scratch =
        compiled(&[("Makefile", "all: 1 2 3 4 5 6\n%:: ; $(CC) main.o f.o g.o -o $@\nMakefile: ;\n")], &[]);
    scratch.run("make", &["-j6", &format!("CC={DRIVER}")]).succeeds();
    (1..=6).for_each(|name| assert_eq!(scratch.run(format!("./{name}"), &[]).succeeds().stdout, SLOPE));
}

#[test]
fn no_temporary_file_outlives_a_link() {
    let scratch = project(&[]);
    // It starts its output, interrupts the driver, and waits to be stopped.
    scratch.write_executable(
        "stalling-ld",
        "#!/bin/sh\necho partial > a.out\nkill -INT $PPID\nexec sleep 100\n",
    );
    std::fs::create_dir(scratch.path("tmp")).expect("the folder can be made");
    let link = |arguments: &str| {
        let mut command = scratch.command("env");
        let outcome =
            Outcome::of(command.args(["--default-signal", "TMPDIR=tmp", DRIVER]).args(words(arguments)));
        assert_eq!(std::fs::read_dir(scratch.path("tmp")).expect("the folder is there").count(), 0);
        outcome
    };
    link("main.c f.c g.c").succeeds();
    link("main.c f.c").refuses();
    assert!(!scratch.path("a.out").exists());
    assert_eq!(link("main.c f.c g.c --ld-path=./stalling-ld").status.signal(), Some(2));
    assert!(!scratch.path("a.out").exists());
}

#[test]
fn instrumented_builds_stay_instrumented() {
    let overrun = "#include <stdlib.h>\nstatic int size = 1;\nvoid grow(void) { size++; }\n\
                   double g(double x) { volatile char *p = malloc(size); p[size] = 0; return x * x; }";
    let scratch = compiled(&[("g.c", overrun)], &["-O1", "-g", "-fsanitize=address"]);
    scratch.cc(&words("-fsanitize=address main.o f.o g.o")).succeeds();
    scratch.run("./a.out", &[]).says("heap-buffer-overflow");
    for flag in ["--coverage", "-fprofile-instr-generate", "-pg"] {
        assert_prints(&compiled(&[], &[flag]), &format!("{flag} main.o f.o g.o"), SLOPE);
    }
}

#[test]
fn control_flow_integrity_holds_for_rebuilt_objects() {
    let g = "static int count;
static double square(double x) { return count++, x * x; }
double (*law)(double) = square;
double g(double x) { return law(x); }";
    let main = MAIN.replace("int main(void) {", "extern double (*law)(double);\nint main(void) { law(1);");
    let scratch = project(&[("g.c", g), ("main.c", &main)]);
    for lto in ["-flto", "-flto=thin"] {
        let line = format!("-O2 {lto} -fuse-ld=lld -fvisibility=hidden -fsanitize=cfi main.c f.c g.c");
        assert_eq!(scratch.output_of(&words(&line)), SLOPE);
    }
}
