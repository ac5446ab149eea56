// Inactive functions and globals, stated types, and strong zeros.
#include <math.h>
#include <string.h>
#include "check.h"

extern int enzyme_strong_zero, enzyme_const;
double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);
void __enzyme_double(void *, size_t);

static double frozen(double x) { return x * x; }
void *__enzyme_inactivefn_frozen = (void *)frozen;

double latest;
void *__enzyme_inactive_global_latest = &latest;

static __attribute__((noinline)) double recall(int depth) { return depth ? recall(depth - 1) : latest; }
static double with_inactive_function(double x) { return x * frozen(x); }

static double with_inactive_global(double x, int depth) {
  latest = 2 * x;
  const double first = latest;
  return x * (first + recall(depth)) / 2;
}

static void copy(void *to, void *from, size_t bytes) {
  __enzyme_double(from, bytes);
  memcpy(to, from, bytes);
}

// Nothing here says what the bytes are.
__attribute__((noinline)) void reverse_copy(void *to, void *d_to, void *from, void *d_from, size_t bytes) {
  __enzyme_autodiff((void *)copy, to, d_to, from, d_from, bytes);
}

static double weighted(double x, double weight, double y) { return x * weight + y; }

int main(void) {
  volatile int depth = 2;
  CHECK_CLOSE(__enzyme_autodiff((void *)with_inactive_function, 3.0), 9, 0);
  CHECK_CLOSE(__enzyme_autodiff((void *)with_inactive_global, 3.0, depth), 6, 0);

  double from[2] = {1, 2}, d_from[2] = {10, 20}, to[2], d_to[2] = {3, 4};
  reverse_copy(to, d_to, from, d_from, sizeof from);
  CHECK(to[1] == 2 && d_from[0] == 13 && d_from[1] == 24 && d_to[1] == 0);

  volatile double huge = INFINITY;
  CHECK_CLOSE(__enzyme_fwddiff((void *)weighted, enzyme_strong_zero, 1.0, 0.0, enzyme_const, huge, 1.0, 5.0), 5, 0);
  return 0;
}
