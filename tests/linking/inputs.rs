//! The forms in which a function's object can reach the link.

use crate::common::{LEVELS, in_repository};
use crate::*;

#[test]
fn objects_at_any_mix_of_levels() {
    let scratch = project(&[]);
    for (main, others) in LEVELS.into_iter().zip(LEVELS.into_iter().rev()) {
        scratch.cc(&[main, "-c", "main.c"]).succeeds();
        scratch.cc(&[others, "-g", "-c", "f.c"]).succeeds();
        scratch.cc(&[others, "-c", "g.c"]).succeeds();
        assert_prints(&scratch, "main.o f.o g.o", SLOPE);
    }
}

#[test]
fn only_the_file_with_a_cast_relaxes_aliasing() {
    let copies_halves = "struct Over { double first[2]; unsigned low, high; };
        double g(double x) {
          static volatile int count = 6;
          double *powers = __builtin_malloc(64), sum = 0;
          for (int i = 0; i < count; i++) powers[i] = i ? powers[i - 1] * x : 1;
          struct Over *to = (void *)powers, *from = (void *)(powers + 1);
          to->low = from->low, to->high = from->high;
          for (int i = 0; i < count; i++) sum += (i == 2) * powers[i];
          return sum;
        }";
    let scratch = project(&[("g.c", copies_halves)]);
    scratch.cc(&words("-c main.c f.c")).succeeds();
    scratch.cc(&words("-fno-strict-aliasing -c g.c")).succeeds();
    // That makes `f` the fourth power.
    assert_prints(&scratch, "main.o f.o g.o", "32\n");
}

#[test]
fn sources_and_objects_in_one_command() {
    let scratch = compiled(&[], &[]);
    assert_prints(&scratch, "-O2 main.c f.c g.c", SLOPE);
    assert_prints(&scratch, "main.c f.o g.c", SLOPE);
}

#[test]
fn archives_however_they_are_named() {
    let scratch = compiled(&[], &["-O2"]);
    for archive in [
        "rcs libfg.a g.o f.o",
        "rcsT libthin.a g.o f.o",
        "rcs libf.a f.o",
        "rcs libg.a g.o",
        "rcs liball.a main.o f.o g.o",
    ] {
        scratch.run("ar", &words(archive)).succeeds();
    }
    scratch.write("libscript.so", "/* stands for two */ GROUP ( libg.a -lf )");
    scratch.write("list", "f.o g.o");
    for inputs in [
        "main.o libfg.a",
        "main.o -L. -lthin",
        "main.o -Wl,-L.,--library=fg",
        "main.o -Wl,--start-group libg.a libf.a -Wl,--end-group",
        "-Wl,--whole-archive,libfg.a,--no-whole-archive main.o",
        "main.o -L. -lscript",
        "main.o -Wl,@list",
        "liball.a",
    ] {
        assert_prints(&scratch, inputs, SLOPE);
    }
}

#[test]
fn what_only_lld_takes() {
    let scratch = compiled(&[], &["-O2"]);
    scratch.run("ar", &words("rcS libunindexed.a main.o f.o g.o")).succeeds();
    for inputs in ["libunindexed.a", "main.o -Wl,--start-lib f.o g.o -Wl,--end-lib"] {
        assert_eq!(scratch.output_of(&words(&format!("-fuse-ld=lld {inputs}"))), SLOPE);
    }
}

#[test]
fn objects_for_link_time_optimisation() {
    for lto in ["-flto", "-flto=thin", "-flto -ffat-lto-objects"] {
        let scratch = compiled(&[], &words(&format!("-O2 {lto}")));
        scratch.run("llvm-ar-22", &words("rcs libg.a g.o")).succeeds();
        assert_prints(&scratch, &format!("-O2 {lto} main.o f.o libg.a"), SLOPE);
    }
}

#[test]
fn the_output_of_a_relocatable_link() {
    let scratch = compiled(&[], &["-O2"]);
    scratch.cc(&words("-r main.o f.o -o first.o")).succeeds();
    scratch.run("ld.lld-22", &words("-r g.o first.o -o all.o")).succeeds();
    assert_prints(&scratch, "first.o g.o", SLOPE);
    assert_prints(&scratch, "all.o", SLOPE);
}

#[test]
fn objects_that_are_stripped_and_moved_away_from_their_sources() {
    let (built, elsewhere) = (compiled(&[], &["-O2", "-g"]), Scratch::with(&[]));
    built.run("ar", &words("rc lib.a f.o g.o")).succeeds();
    built.run("strip", &words("-g lib.a main.o")).succeeds();
    built.run("ranlib", &["lib.a"]).succeeds();
    for (from, to) in [("lib.a", "other name.a"), ("main.o", "start.o")] {
        std::fs::copy(built.path(from), elsewhere.path(to)).expect("the file can be copied");
    }
    drop(built);
    assert_eq!(elsewhere.output_of(&["start.o", "other name.a"]), SLOPE);
}

#[test]
fn assembly_and_bitcode_between_the_stages() {
    let scratch = project(&[]);
    scratch.cc(&words("-O2 -S main.c f.c")).succeeds();
    scratch.cc(&words("-O2 -c -emit-llvm main.c g.c")).succeeds();
    assert_prints(&scratch, "main.s f.s g.bc", SLOPE);
    assert_prints(&scratch, "main.bc f.s g.bc", SLOPE);
}

/// See the README in that folder.
#[test]
fn objects_of_each_released_format() {
    let folders = std::fs::read_dir(in_repository("tests/linking/stored")).expect("the folder can be listed");
    let archives: Vec<_> = folders
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension() == Some("a".as_ref()))
        .collect();
    assert!(!archives.is_empty());
    for archive in archives {
        assert_eq!(Scratch::with(&[]).output_of(&[archive.to_str().expect("the path is text")]), "12 2\n");
    }
}
