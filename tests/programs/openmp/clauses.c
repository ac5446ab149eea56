// Reductions, private variables, and the constructs that choose or order threads.
// flags: -fopenmp
#include "teams.h"

static double reductions(double *x, int n) {
  double sum = x[0], product = x[1], most = -9, least = 9, bins[3] = {0};
#pragma omp parallel for reduction(+ : sum, bins) reduction(* : product) reduction(max : most) reduction(min : least)
  for (int i = 0; i < n; i++) {
    sum += x[i] * x[i];
    product *= x[i];
    most = fmax(most, x[i]);
    least = x[i] < least ? x[i] : least;
    bins[i % 3] += sin(x[i]);
  }
  return sum * product + most * least + bins[0] * bins[1] / bins[2];
}
CHECK_IN_TEAMS(reductions)

static double privates(double *x, int n) {
  double first = x[0] * x[1], row[3] = {x[2], x[3], x[4]}, scratch, last = 0, y[INPUT_COUNT];
  float narrow = 0.5;
#pragma omp parallel for firstprivate(first, row, narrow) private(scratch) lastprivate(last)
  for (int i = 0; i < n; i++) {
    scratch = first * row[i % 3];
    y[i] = last = scratch * x[i] * narrow;
  }
  return last * y[2] + y[5];
}
CHECK_IN_TEAMS(privates)

static double own;
#pragma omp threadprivate(own)

static double thread_private(double *x, int n) {
  double total = 0;
  own = x[0] * x[1];
#pragma omp parallel copyin(own)
  own *= x[2];
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < n; i++)
    total += own * x[i];
  return total;
}
CHECK_IN_TEAMS(thread_private)

static double chosen_threads(double *x, int n) {
  double shared = 0, a = 0, b = 0, y[INPUT_COUNT];
#pragma omp parallel
  {
    double mine;
#pragma omp single copyprivate(mine)
    mine = x[0] * x[1];
#pragma omp master
    shared = mine * x[2];
#pragma omp barrier
#pragma omp for
    for (int i = 0; i < n; i++)
      y[i] = shared * mine * x[i];
#pragma omp single
    shared = y[0] * y[7];
#pragma omp sections
    {
#pragma omp section
      a = shared * y[1];
#pragma omp section
      b = sin(shared) * y[1];
    }
  }
  return a * b;
}
CHECK_IN_TEAMS(chosen_threads)

// The value does not depend on the order of the threads, but each step's adjoint does.
static double locks(double *x, int n) {
  double product = 1, other = 1, chain = 0;
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel for schedule(dynamic) ordered
  for (int i = 0; i < 3 * n; i++) {
#pragma omp critical
    product *= 1 + x[i % n] / 4;
    omp_set_lock(&lock);
    other = other + sin(x[i % n]) * other / 3;
    omp_unset_lock(&lock);
#pragma omp ordered
    chain = sin(chain + x[i % n]);
  }
  omp_destroy_lock(&lock);
  return product * other + chain;
}
CHECK_IN_TEAMS(locks)

static double additions(double *x, int n) {
  double bins[2] = {x[0], 0};
#pragma omp parallel for
  for (int i = 0; i < 20 * n; i++) {
#pragma omp atomic
    bins[i % 2] += x[i % n] * x[0] / 10;
#pragma omp atomic
    bins[0] -= sin(x[i % n]) / 10;
  }
  return bins[0] * bins[1];
}
CHECK_IN_TEAMS(additions)

static double other_atomics(double *x, int n) {
  double product = x[0], sum = 0, set = 0, increments = 0;
#pragma omp parallel for reduction(+ : increments)
  for (int i = 0; i < n; i++) {
    double seen;
#pragma omp atomic
    product *= x[i];
#pragma omp atomic capture
    seen = sum += x[1];
    increments += seen;
#pragma omp atomic write
    set = x[3] * x[4];
#pragma omp atomic read
    seen = set;
    increments += seen * x[i];
  }
  return product * sum + increments;
}
CHECK_IN_TEAMS(other_atomics)

int main(void) {}
