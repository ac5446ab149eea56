#include "check.h"

void __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
enum { N = 24, THREADS = 4, ROUNDS = 10 };

// `f` takes `N` inputs, and the place of its output. Each round may meet another order of the threads.
#define CHECK_BOTH(f)                                                                                                  \
  for (int round = 0; round < ROUNDS; round++) {                                                                       \
    double x[N], dx[N], bar[N] = {0}, y, seed = 1, sum = 0;                                                                   \
    for (int i = 0; i < N; i++)                                                                                        \
      dx[i] = x[i] = 0.3 + 0.1 * i;                                                                                            \
    __enzyme_autodiff((void *)f, x, bar, &y, &seed);                                                                   \
    for (int i = 0; i < N; i++)                                                                                        \
      sum += bar[i] * x[i];                                                                                            \
    for (int i = round; i < N; i += ROUNDS)                                                                            \
      CHECK_CLOSE(bar[i], CENTRAL_DIFFERENCE((f(x, &y), y), x[i]), 1e-6);                                              \
    __enzyme_fwddiff((void *)f, x, dx, &y, &seed);                                                                      \
    CHECK_CLOSE(seed, sum, 1e-10);                                                                                     \
  }
