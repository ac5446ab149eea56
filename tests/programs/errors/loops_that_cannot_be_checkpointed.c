// expect-error: loops_that_cannot_be_checkpointed.c:19:22: error: cannot checkpoint the loop: its threads use what a call with side effects gives
// expect-error: cannot checkpoint the loop: `refill` may overwrite memory that this reads
// expect-error: cannot checkpoint the loop: each thread of a parallel region runs it
// expect-error: cannot differentiate the steady state: its derivative is itself differentiated in reverse mode
// expect-error: the `__enzyme_checkpoint` of `without_a_loop` is in no loop
// flags: -fopenmp
#include <enzyme/enzyme.h>
#include <math.h>
#include <stdlib.h>

#define TIME_LOOP for (int t = 0; __enzyme_checkpoint(3), t < n; t++)

__attribute__((enzyme_inactive)) void refill(double *);

static void draws_in_threads(double *x, int n) {
  TIME_LOOP {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
      x[i] *= x[i] * rand();
  }
}

static void is_overwritten_unseen(double *x, int n) {
  TIME_LOOP {
    refill(x);
    x[t] = sin(x[n - t]);
  }
}

static void runs_on_each_thread(double *x, int n) {
#pragma omp parallel
  TIME_LOOP {
#pragma omp for
    for (int i = 0; i < n; i++)
      x[i] = sin(x[i]);
  }
}

static double fixed_point(double a) {
  double y = 0;
  while (__enzyme_steady_state(1e-9), fabs(y - cos(a * y)) > 1e-9)
    y = cos(a * y);
  return y;
}
static double slope(double a) { return __enzyme_fwddiff(fixed_point, a, 1.0); }

static double without_a_loop(double x, int n) {
  __enzyme_checkpoint(n);
  return x * x;
}

int main(int n, char **arguments) {
  double x[9], shadow[9];
  __enzyme_autodiff(draws_in_threads, x, shadow, n);
  __enzyme_autodiff(is_overwritten_unseen, x, shadow, n);
  __enzyme_autodiff(runs_on_each_thread, x, shadow, n);
  return __enzyme_autodiff(slope, 1.0) + __enzyme_autodiff(without_a_loop, 1.0, n);
}
