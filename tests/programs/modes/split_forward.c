// `__enzyme_fwdsplit` gives the tangent at the inputs of the first half, and leaves the memory as it is.
// flags: -fsanitize=address
#include <math.h>
#include "check.h"

extern int enzyme_nofree, enzyme_const;
typedef struct { void *tape; double value; } Half;
Half __enzyme_augmentfwd(void *, ...);
double __enzyme_fwdsplit(void *, ...);

static const double weights[] = {0.5, 2};
static int calls;

static double update(double *x, const double *weight, double a, int n) {
  double *old = malloc(n * sizeof *old), sum = 0;
  calls++;
  for (int i = 0; i < n; i++)
    old[i] = x[i];
  for (int i = 0; i < n; i++)
    sum += x[i] = weight[i] * a * old[i] * old[n - 1 - i];
  free(old);
  return sum;
}

int main(void) {
  double x[] = {2, 3}, dx[] = {1, 0};
  const Half half = __enzyme_augmentfwd(update, x, dx, enzyme_const, weights, 1.0, 2);
  CHECK(half.value == 15 && x[0] == 3 && x[1] == 12);
  x[0] = 100;
  CHECK_CLOSE(__enzyme_fwdsplit(update, enzyme_nofree, x, dx, enzyme_const, weights, 1.0, 0.0, 2, half.tape), 7.5, 1e-14);
  CHECK(dx[0] == 1.5 && dx[1] == 6);
  dx[0] = dx[1] = 0;
  CHECK_CLOSE(__enzyme_fwdsplit(update, x, dx, enzyme_const, weights, 1.0, 1.0, 2, half.tape), 15, 1e-14);
  CHECK(x[0] == 100 && x[1] == 12 && calls == 1);
}
