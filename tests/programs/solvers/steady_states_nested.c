// Second derivatives and several directions of a fixed point, from a start that leaves the loop nothing to do.
#include "check.h"
#include <enzyme/enzyme.h>
#include <math.h>

enum { N = 3 };
static double guess[N];
static FILE *journal;

static double solved(double a, double b) {
  double u[N], change = 0;
  for (int i = 0; i < N; i++)
    change += fabs(0.6 * cos(a * guess[(i + 1) % N] + i * b) - (u[i] = guess[i]));
  while (change > 1e-14) {
    __enzyme_steady_state(1e-12);
    change = 0;
    for (int i = 0; i < N; i++) {
      const double next = 0.6 * cos(a * u[(i + 1) % N] + i * b);
      change += 10 * fabs(next - u[i]);
      u[i] = next;
    }
    fputc('.', journal);
  }
  for (int i = 0; i < N; i++)
    guess[i] = u[i];
  return u[0] * u[2];
}

static double by_reverse(double a, double b) { return __enzyme_autodiff(solved, a, enzyme_const, b); }
static double by_forward(double a, double b) { return __enzyme_fwddiff(solved, a, 1.0, enzyme_const, b); }

typedef struct {
  double first, second;
} Pair;
Pair __enzyme_fwddiff_both(void *, ...);

int main(void) {
  journal = tmpfile();
  double a = 0.9, b = 0.4;
  const double slopes[] = {CENTRAL_DIFFERENCE(solved(a, b), a), CENTRAL_DIFFERENCE(solved(a, b), b)};
  const double curvature = CENTRAL_DIFFERENCE(by_reverse(a, b), b);
  const double value = solved(a, b);
  const long printed = ftell(journal);
  const Pair both = __enzyme_fwddiff_both(solved, enzyme_width, 2, a, 1.0, 0.0, b, 0.0, 1.0);
  CHECK_CLOSE(both.first, slopes[0], 1e-7);
  CHECK_CLOSE(both.second, slopes[1], 1e-7);
  CHECK_CLOSE(by_reverse(a, b), slopes[0], 1e-7);
  CHECK_CLOSE(__enzyme_fwddiff(by_reverse, a, 0.0, b, 1.0), curvature, 1e-6);
  CHECK_CLOSE(__enzyme_fwddiff(by_forward, a, 0.0, b, 1.0), curvature, 1e-6);
  CHECK(ftell(journal) == printed && solved(a, b) == value);
}
