// A tree of tasks, whose leaves each run a short recurrence on a part of the inputs.
// flags: -fopenmp
enum { LEAF = 2048, INPUTS = 128 * LEAF };
#include "threads.h"

static void setup(void) {}

static double tree(const double *x, int count) {
  double left = 0, right;
  if (count == LEAF) {
    for (int i = 0; i < count; i++)
      left = 0.99 * left + sin(x[i] + 0.01 * left);
    return left;
  }
#pragma omp task shared(left)
  left = tree(x, count / 2);
  right = tree(x + count / 2, count / 2);
#pragma omp taskwait
  return left + right + 1e-3 * sin(left * 1e-2) * right;
}

static double objective(const double *x) {
  double total;
#pragma omp parallel
#pragma omp single
  total = tree(x, INPUTS);
  return total;
}
