//! Large derivatives are compiled in parts, which later links find in the cache.

use super::*;
use common::{DRIVER, Outcome};
use std::fmt::Write;
use std::fs;

const LAWS: usize = 400;

/// A framework of callbacks. `f` sums `scale * k * x * x` over each `k` below [`LAWS`].
fn framework(scale: u32) -> [(&'static str, String); 2] {
    let mut laws = String::from("typedef struct { double x[4], sum; } State;\n");
    for k in 0..LAWS {
        let body = "for (int i = 0; i < n; i++) s->sum += s->x[i] * s->x[(i + 1) % 4] * k / n;";
        writeln!(
            laws,
            "static void law{k}(State *s, int n) {{ const int k = {k}; {body} {body} s->x[3] = s->x[0]; }}"
        )
        .unwrap();
    }
    let names: Vec<String> = (0..LAWS).map(|k| format!("law{k}")).collect();
    writeln!(laws, "void (*laws[])(State *, int) = {{{}}};", names.join(", ")).unwrap();
    let f = format!(
        "typedef struct {{ double x[4], sum; }} State;\nextern void (*laws[])(State *, int);
double f(double x) {{ State s = {{{{x, x, x, x}}}}; for (int k = 0; k < {LAWS}; k++) laws[k](&s, 4); return {scale} * s.sum / 2; }}"
    );
    [("g.c", laws), ("f.c", f)]
}

/// Returns how many parts were compiled, and how many came from the cache.
#[track_caller]
fn link(scratch: &Scratch, flags: &str) -> [usize; 2] {
    let line = format!("main.o f.o g.o -o program --enzyme-time-report --enzyme-cache-folder=cache {flags}");
    let report = scratch.cc(&words(&line)).succeeds().says("analysing").says("in all").stderr;
    let counts = regex::Regex::new(r"of (\d+) parts, and (\d+) from the cache").unwrap();
    counts
        .captures(&report)
        .expect("the report counts the parts")
        .extract()
        .1
        .map(|count| count.parse().unwrap())
}

fn entries(scratch: &Scratch) -> Vec<std::path::PathBuf> {
    fs::read_dir(scratch.path("cache/objects-1")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn an_edit_compiles_only_what_it_changes() {
    let files = framework(1);
    let scratch = compiled(&files.each_ref().map(|(name, text)| (*name, &**text)), &["-O1", "-g"]);
    let slope = 4 * (0..LAWS).sum::<usize>();
    let [parts, cached] = link(&scratch, "");
    assert!(parts > 4 && cached == 0, "{parts} {cached}");
    scratch.run("./program", &[]).succeeds().says(&format!("{slope}\n"));
    let first = scratch.bytes("program");
    assert_eq!(link(&scratch, ""), [0, parts]);
    assert!(first == scratch.bytes("program"));

    scratch.write("f.c", &framework(2)[1].1);
    scratch.cc(&words("-O1 -g -c f.c")).succeeds();
    let [compiled, _] = link(&scratch, "");
    assert!((1..=3).contains(&compiled), "{compiled} of {parts}");
    scratch.run("./program", &[]).succeeds().says(&format!("{}\n", 2 * slope));
}

#[test]
fn a_damaged_entry_is_made_again() {
    let scratch = compiled(&[], &[]);
    assert_eq!(link(&scratch, ""), [1, 0]);
    let entry = entries(&scratch).remove(0);
    let whole = fs::read(&entry).unwrap();
    let flipped = [&whole[..200], &[!whole[200]], &whole[201..]].concat();
    for damaged in [&whole[..whole.len() / 2], &[], &flipped] {
        fs::write(&entry, damaged).unwrap();
        assert_eq!(link(&scratch, ""), [1, 0]);
        assert_eq!(fs::read(&entry).unwrap(), whole);
    }
    assert_eq!(link(&scratch, ""), [0, 1]);
    assert_eq!(link(&scratch, "--enzyme-no-cache"), [1, 0]);
    assert_eq!(link(&scratch, "--enzyme-cache-folder=main.c/impossible"), [1, 0]);
    scratch.run("./program", &[]).succeeds().says(SLOPE);
}

#[test]
fn the_oldest_entries_make_room() {
    let scratch = compiled(&[], &[]);
    for name in ["older", "newer"] {
        scratch.write(&format!("cache/objects-1/{name}"), &"x".repeat(600_000));
    }
    let older = fs::File::open(scratch.path("cache/objects-1/older")).unwrap();
    older.set_modified(std::time::UNIX_EPOCH).unwrap();
    link(&scratch, "--enzyme-cache-megabytes=1");
    let left = entries(&scratch);
    assert!(left.len() == 2 && left.iter().all(|path| !path.ends_with("older")), "{left:?}");
    scratch.cc(&words("main.o --enzyme-cache-megabytes=0")).refuses().says("a whole number from 1");
}

#[test]
fn links_share_the_cache_at_once() {
    let scratch = compiled(&[], &[]);
    let link_and_run = |name: String| {
        Outcome::of(
            scratch.command(DRIVER).args(words("main.o f.o g.o --enzyme-cache-folder=cache -o")).arg(&name),
        )
        .succeeds();
        scratch.run(format!("./{name}"), &[]).succeeds().says(SLOPE);
    };
    std::thread::scope(|scope| {
        (0..6).for_each(|number| _ = scope.spawn(move || link_and_run(format!("program{number}"))))
    });
    assert_eq!(entries(&scratch).len(), 1);
}

#[test]
fn a_slow_step_shows_progress_on_a_terminal() {
    let scratch = compiled(&[], &[]);
    scratch.write_executable(
        "slow",
        &format!("#!/bin/sh\ncase \"$*\" in *.bc*) sleep 4 ;; esac\nexec {} \"$@\"\n", common::CLANG),
    );
    let line = format!("'{DRIVER}' main.o f.o g.o --enzyme-no-cache --enzyme-clang=./slow -o program");
    scratch
        .run("script", &["-qec", &line, "/dev/null"])
        .succeeds()
        .says("enzyme-cc: program: ")
        .says("compiling: 0 of 1 parts");
    scratch.run("sh", &["-c", &line]).succeeds().says_nothing();
}
