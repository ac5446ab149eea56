// Tapes that outgrow their chunks in one large slice, in many small ones, and through deep recursion.
#include "../gradient_check.h"

static double deep(double x, int depth) { return depth ? sin(deep(x, depth - 1)) + 1e-3 * x : x; }

static double ragged(double x, int rows) {
  double y = 0.1;
  for (int i = 0; i < rows; i++) {
    const int length = i % 7 == 3 ? 300000 + 70000 * i : i % 5;
    for (int k = 0; k < length; k++) y += 1e-7 * x / (1 + y * y);
    while (y > 1) y *= 0.5;
  }
  return y;
}

static double large_local(double x, int n) {
  double table[300000], total = 0;
  for (int i = 0; i < n; i++) table[i] = x * i / n;
  for (int i = 0; i < n; i++) total += table[i] * table[n - 1 - i] / n;
  return total;
}

int main(void) {
  double x = 0.8;
  for (int round = 0; round < 2; round++) {
    CHECK_CLOSE(__enzyme_autodiff((void *)ragged, x, 20 - 9 * round), CENTRAL_DIFFERENCE(ragged(x, 20 - 9 * round), x), 1e-5);
    CHECK_CLOSE(__enzyme_autodiff((void *)deep, x, 20000), CENTRAL_DIFFERENCE(deep(x, 20000), x), 1e-6);
    CHECK_CLOSE(__enzyme_autodiff((void *)large_local, x, 300000), x / 3, 1e-4);
    CHECK_CLOSE(__enzyme_fwddiff((void *)large_local, x, 1.0, 300000), x / 3, 1e-4);
  }
  return 0;
}
