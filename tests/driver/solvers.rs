//! The settings for checkpoints and steady states, on sources without a mark.

use crate::common::{Outcome, Scratch};

/// Its whole tape would take 320 MB. It exits with 0 if reverse mode agrees with forward mode.
const ADVECTION: &str = "
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
enum { CELLS = 10000 };
static double simulate(double rate, int steps) {
  double u[CELLS];
  for (int i = 0; i < CELLS; i++) u[i] = sin(i);
  for (int t = 0; t < steps; t++)
    for (int i = CELLS - 1; i > 0; i--) u[i] -= rate * u[i] * (u[i] - u[i - 1]);
  return u[CELLS / 2];
}
int main(int count, char **arguments) {
  setrlimit(RLIMIT_AS, &(struct rlimit){100 << 20, 100 << 20});
  if (count > 1) {
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000});
  }
  const double forward = __enzyme_fwddiff(simulate, 1e-5, 1.0, 4000);
  return !(fabs(forward) > 1 && fabs(__enzyme_autodiff(simulate, 1e-5, 4000) / forward - 1) < 1e-9);
}
";

fn built_with(settings: &str) -> (Scratch, Outcome) {
    let scratch = Scratch::with(&[("flow.c", ADVECTION), ("enzyme.toml", settings), ("a disk/other", "")]);
    let built = scratch.cc(&["-O2", "-Rpass=enzyme", "flow.c", "-lm"]).succeeds();
    (scratch, built)
}

const ON_DISK: &str = "checkpoints = ['simulate=500kB']\nsnapshot-folder = 'a disk'";

#[test]
fn a_budget_for_the_tape_chooses_the_time_loop() {
    let (scratch, built) = built_with("tape-budget = '8MB'");
    built.says("flow.c:11:3: remark: the loop is reversed from snapshots");
    scratch.run("./a.out", &[]).succeeds();
    built_with("").0.run("./a.out", &[]).says("[E504]");
}

#[test]
fn a_budget_that_is_too_small_says_what_is_needed() {
    let (scratch, _) = built_with("checkpoints = ['simulate=10kB']");
    scratch
        .run("./a.out", &[])
        .says("its budget is 10000 bytes, and it needs at least")
        .says("raise the budget");
}

#[test]
fn snapshots_in_a_folder_leave_no_file_even_if_the_disk_is_full() {
    let (scratch, _) = built_with(ON_DISK);
    scratch.run("./a.out", &[]).succeeds();
    scratch.run("./a.out", &["full"]).says("flow.c:11:3: error").says("cannot write a snapshot in");
    assert_eq!(std::fs::read_dir(scratch.path("a disk")).expect("it is a folder").count(), 1);
}

#[test]
fn a_library_is_steady_by_its_name() {
    let library = "
        double square_root(double a, double x) {
          while (__builtin_fabs(x * x - a) > 1e-14) x = 0.5 * (x + a / x);
          return x;
        }";
    let main = "
        #include <stdio.h>
        double square_root(double, double), __enzyme_autodiff(void *, ...);
        static double warm(double a) { return square_root(a, 2); }
        int main(void) { printf(\"%.9f\", __enzyme_autodiff(warm, 4.0)); }";
    let settings = "steady-states = ['square_root=1e-12']";
    let scratch = Scratch::with(&[("library.c", library), ("main.c", main), ("enzyme.toml", settings)]);
    assert_eq!(scratch.output_of(&["-O2", "library.c", "main.c"]), "0.250000000");
}
