// Right derivatives pass without a word, and each effect happens once.
// flags: --enzyme-check
// levels: -O0 -O2
#include "check.h"
#include <enzyme/enzyme.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static int calls;

static double diffuse(double *u, int n, int steps) {
  double *own = malloc(n * sizeof *u), *now = u, *next = own;
  printf("call %d\n", ++calls);
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++)
      next[i] = now[i] + 0.1 * sin(now[(i + 1) % n] - now[i]);
    double *old = now;
    now = next, next = old;
  }
  memmove(u, now, n * sizeof *u);
  free(own);
  return u[0] * u[1];
}

static double rough(double x, double y) { return (float)exp(x) + 1e12 * y * y + rand() % 2; }

static long double wide(long double x) { return x * x; }
long double __enzyme_autodiff_wide(void *, long double);

int main(void) {
  FILE *errors = tmpfile();
  const int real_errors = dup(2);
  dup2(fileno(errors), 2);
  double u[] = {1, 2, 0, 4}, du[] = {1, -1, 2, 0};
  __enzyme_autodiff(diffuse, u, du, 4, 3);
  __enzyme_fwddiff(diffuse, u, du, 4, 2);
  __enzyme_autodiff(rough, 0.3, 1e-6);
  const double slope = __enzyme_autodiff_wide(wide, 3);
  dup2(real_errors, 2);
  CHECK(calls == 2 && slope == 6);
  CHECK(lseek(fileno(errors), 0, SEEK_END) == 0);
}
