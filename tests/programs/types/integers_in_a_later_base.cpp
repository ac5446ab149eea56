// A conversion to a base names no class that holds both the array and the integers after it.
#include "check.h"

extern int enzyme_dup;
double __enzyme_fwddiff(void *, ...);

struct Weights {
  int scale;
  double values[4];
};

struct Counts {
  int size, calls;
};

struct Model : Weights, Counts {};

static __attribute__((noinline)) double squares(const double *values, Counts &counts) {
  double sum = 0;
  counts.calls++;
  for (int i = 0; i < counts.size; i++) sum += values[i] * values[i];
  return sum * counts.calls;
}

static double loss(Model **model) { return squares((*model)->values, **model); }

int main() {
  Model model{{1, {1, 2, 3, 4}}, {4, 1}}, direction{{1, {0, 1, 0, 0}}, {4, 1}};
  Model *primal = &model, *shadow = &direction;
  CHECK_CLOSE(__enzyme_fwddiff((void *)loss, enzyme_dup, &primal, &shadow), 2 * 2 * 2, 1e-12);
}
