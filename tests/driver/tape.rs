//! What the tape holds and how the reverse loops compile, as the remarks tell it.

use crate::common::{LEVELS, Scratch};

/// Strict arithmetic keeps the primal's sum from using vectors, so only the reverse loop can.
const DOT: &str = "
void __enzyme_autodiff(void *, ...);
static double dot(const double *x, const double *y, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}
void gradient(double *x, double *dx, double *y, double *dy, int n) { __enzyme_autodiff(dot, x, dx, y, dy, n); }
";

/// Each state is read `n` times, and overwritten once.
const RECURRENCE: &str = "
void __enzyme_autodiff(void *, ...);
static double iterate(const double *matrix, int n, int steps) {
  double state[64] = {1}, next[64];
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++) {
      double sum = 0;
      for (int j = 0; j < n; j++) sum += matrix[i * n + j] * state[j];
      next[i] = sum;
    }
    for (int i = 0; i < n; i++) state[i] = next[i];
  }
  return state[0];
}
void gradient(double *m, double *dm, int n, int steps) { __enzyme_autodiff(iterate, m, dm, n, steps); }
";

#[test]
fn a_reverse_loop_over_inputs_tapes_nothing_and_uses_vectors() {
    let scratch = Scratch::with(&[("dot.c", DOT)]);
    let remarks = scratch.cc(&["-O2", "-Rpass=enzyme|loop-vectorize", "-c", "dot.c"]).succeeds();
    remarks.says("vectorized loop").omits("taping");
}

#[test]
fn a_state_is_taped_for_each_write_and_not_for_each_read() {
    let scratch = Scratch::with(&[("iterate.c", RECURRENCE)]);
    for level in LEVELS {
        let remarks = scratch.cc(&[level, "-Rpass=enzyme", "-c", "iterate.c"]).succeeds();
        remarks.says("taping 8 bytes for each iteration of a loop at depth 2").omits("depth 3");
    }
}
