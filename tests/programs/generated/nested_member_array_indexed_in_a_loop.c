// Shrunk from the generated program with seed 611783. The address of `values[tag]` is hoisted out of its loop.
#include "../gradient_check.h"

struct Mixed {
  int tag;
  double *link;
  char name[3];
  double values[4];
};

static struct Mixed step(struct Mixed mixed, double angle) {
  for (int i = 0, state = 0; i < 4; i++) {
    switch (state) {
      case 0: angle *= cos(mixed.values[mixed.tag]); state = 2; break;
      case 1: angle += 0.25; state = 3; continue;
      case 2: state = 1; break;
      default: state = 0;
    }
    mixed.values[0] /= 2 + sin(angle);
  }
  mixed.tag = (mixed.tag + 3) & 3;
  return mixed;
}

static double stepped(double *x, int n) {
  struct Mixed before = {n / 8, x, "ab", {x[1], x[0]}}, after = step(before, x[2]);
  before = after;
  return before.values[after.tag];
}

static double squared_gradient(double *x, int n) {
  double gradient[INPUT_COUNT] = {0}, sum = 0;
  __enzyme_autodiff((void *)stepped, enzyme_dup, x, gradient, enzyme_const, n);
  for (int i = 0; i < n; i++) sum += gradient[i] * gradient[i];
  return sum;
}

CHECK_GRADIENT(stepped)
CHECK_GRADIENT(squared_gradient)

int main(void) {}
