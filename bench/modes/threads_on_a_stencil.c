// Steps of nonlinear diffusion on a grid. Threads only read the same cells where their rows meet.
// flags: -fopenmp
enum { SIDE = 300, STEPS = 10, INPUTS = SIDE * SIDE };
#include "threads.h"

static int side;

static void setup(void) { side = SIDE; }

static double objective(const double *start) {
  const int n = side;
  double *now = malloc(n * n * sizeof *now), *next = calloc(n * n, sizeof *next), total = 0;
  memcpy(now, start, n * n * sizeof *now);
  for (int step = 0; step < STEPS; step++) {
#pragma omp parallel for
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        const double here = now[i * n + j];
        const double around = now[(i - 1) * n + j] + now[(i + 1) * n + j] + now[i * n + j - 1] + now[i * n + j + 1];
        next[i * n + j] = here + 0.1 * (1 + here * here) * (around - 4 * here);
      }
    double *const old = now;
    now = next, next = old;
  }
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < n * n; i++)
    total += now[i] * (1 + now[i]);
  free(now);
  free(next);
  return total;
}
