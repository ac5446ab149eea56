// Tasks, with each way of waiting for them.
// flags: -fopenmp
#include "check.h"
#include <math.h>
#include <omp.h>

void __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
enum { N = 16 };

static double halves(const double *x, int n) {
  if (n == 1)
    return sin(*x);
  double left, right;
#pragma omp task shared(left) final(n < 4)
  left = halves(x, n / 2);
#pragma omp task shared(right) if (n > 4)
  right = halves(x + n / 2, n - n / 2);
#pragma omp taskwait
  return left * right + left;
}

static void recursion(const double *x, double *y) {
#pragma omp parallel
#pragma omp single
  *y = halves(x, N);
}

static void without_a_team(const double *x, double *y) { *y = halves(x, N); }

// The tasks end at the end of the region.
static void wavefront(const double *x, double *y) {
  double cells[N], total = 0;
  for (int i = 0; i < N; i++)
    cells[i] = x[i];
#pragma omp parallel
#pragma omp master
  for (int sweep = 0; sweep < 3; sweep++)
    for (int i = 1; i < N; i++) {
      double scale = x[sweep] * x[i];
#pragma omp task depend(in : cells[i - 1]) depend(inout : cells[i]) firstprivate(scale)
      cells[i] = sin(cells[i] + scale * cells[i - 1]);
#pragma omp task depend(in : cells[i]) depend(mutexinoutset : total)
      total += cells[i] * x[0];
    }
  *y = total;
}

static void loops_and_groups(const double *x, double *y) {
  double parts[N], last = 0, sum = 0;
#pragma omp parallel
  {
#pragma omp single
    {
#pragma omp taskloop grainsize(3) lastprivate(last)
      for (int i = 0; i < N; i++)
        last = parts[i] = x[i] * x[(i + 5) % N];
#pragma omp taskgroup
#pragma omp task
#pragma omp task
      parts[2] *= parts[3];
      parts[4] *= parts[2];
    }
#pragma omp for
    for (int i = 0; i < N; i++)
#pragma omp task
    {
#pragma omp critical
      sum += cos(parts[i]);
    }
  }
  *y = sum * last;
}

#define CHECK_BOTH(f)                                                                                                  \
  for (int threads = 1; threads < 9; threads *= 2) {                                                                   \
    double x[N], dx[N], bar[N] = {0}, y, seed = 1, sum = 0;                                                                   \
    for (int i = 0; i < N; i++)                                                                                        \
      dx[i] = x[i] = 0.3 + 0.1 * i;                                                                                            \
    omp_set_num_threads(threads);                                                                                      \
    __enzyme_autodiff(f, x, bar, &y, &seed);                                                                           \
    for (int i = 0; i < N; i++)                                                                                        \
      CHECK_CLOSE(bar[i], CENTRAL_DIFFERENCE((f(x, &y), y), x[i]), 1e-6), sum += bar[i] * x[i];                        \
    __enzyme_fwddiff(f, x, dx, &y, &seed);                                                                              \
    CHECK_CLOSE(seed, sum, 1e-10);                                                                                     \
  }

int main(void) {
  CHECK_BOTH(recursion)
  CHECK_BOTH(without_a_team)
  CHECK_BOTH(wavefront)
  CHECK_BOTH(loops_and_groups)
}
