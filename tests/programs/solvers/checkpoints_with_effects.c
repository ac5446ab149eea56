// Output and random numbers happen once, and a step that runs again gets what they gave.
// flags: -fsanitize=address
#include "gradient_check.h"

void __enzyme_checkpoint(long);
static volatile int steps = 23;
static FILE *journal, *forcing;

static unsigned long seed;
static __attribute__((enzyme_inactive, noinline)) double own_noise(void) {
  return ((seed = seed * 6364136223846793005 + 1) >> 40) / 16777216.0;
}

static double noisy(double *x, int n) {
  unsigned state = 5;
  srand(seed = 7);
  rewind(journal), rewind(forcing);
  for (int t = 0; t < steps; t++) {
    __enzyme_checkpoint(3);
    double pushes[2];
    char text[40];
    if (fread(pushes, sizeof *pushes, 2, forcing) != 2)
      abort();
    snprintf(text, sizeof text, "%d.5", t);
    for (int i = 0; i < n; i++)
      x[i] += 0.1 * sin(x[(i + 1) % n] * (rand() % 100) / 100 + pushes[i % 2]) * (rand_r(&state) % 3) * own_noise();
    x[t % n] *= 1 + 0.001 * atof(text) + 0.001 * text[0];
    if (t % 2)
      fprintf(journal, "%4d\n", t);
  }
  return x[0] * (rand() % 10) + x[1] * (rand_r(&state) % 10) + x[2] * own_noise();
}

static double reverse(double *x, double *shadow, int n) {
  const double value = __enzyme_autodiff((void *)noisy, enzyme_primal_return, x, shadow, n);
  CHECK(ftell(journal) == 5 * (steps / 2));
  return value;
}
static double forward(double *x, double *shadow, int n) { return __enzyme_fwddiff((void *)noisy, x, shadow, n); }

int main(void) {
  journal = tmpfile(), forcing = tmpfile();
  for (double push = 0; push < 100; push++)
    fwrite(&push, sizeof push, 1, forcing);
  check_gradient(noisy, reverse, forward, 1e-6, 2e-6, __FILE__, __LINE__);
}
