// expect-error: loops_that_cannot_be_checkpointed.c:17:7: error: cannot checkpoint the loop: running it again would repeat `printf`
// expect-error: cannot checkpoint the loop: this block is not allocated and freed within one iteration
// expect-error: cannot checkpoint the loop: it lies within another loop or a recursion
// expect-error: cannot checkpoint the loop: it can be left in more than one place
// expect-error: the `__enzyme_checkpoint` of `without_a_loop` is in no loop
#include <enzyme/enzyme.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TIME_LOOP for (int t = 0; __enzyme_checkpoint(3), t < n; t++)

static double prints(double x, int n) {
  TIME_LOOP {
    x = sin(x);
    if (t % 100 == 0)
      printf("%f\n", x);
  }
  return x;
}

static double reallocates(double x, int n) {
  double *state = calloc(n, sizeof *state);
  TIME_LOOP {
    double *next = calloc(n, sizeof *next);
    next[t] = sin(state[t / 2] + x);
    free(state);
    state = next;
  }
  return state[n - 1];
}

static double nested(double x, int n) {
  for (int round = 0; round < n; round++)
    TIME_LOOP x = sin(x);
  return x;
}

static double leaves_early(double x, int n) {
  TIME_LOOP {
    if (x < 0.1)
      return x * x;
    x = sin(x) * cos(x);
  }
  return x;
}

static double without_a_loop(double x, int n) {
  __enzyme_checkpoint(n);
  return x * x;
}

int main(int n, char **arguments) {
  return __enzyme_autodiff(prints, 1.0, n) + __enzyme_autodiff(reallocates, 1.0, n) + __enzyme_autodiff(nested, 1.0, n) +
         __enzyme_autodiff(leaves_early, 1.0, n) + __enzyme_autodiff(without_a_loop, 1.0, n);
}
