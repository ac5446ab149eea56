// Output, input, random numbers and counters beside active data happen exactly once, in both modes.
#include <assert.h>
#include <errno.h>
#include <time.h>
#include "../gradient_check.h"

static int calls;
static double last_seen;

static double noisy(const double *x, FILE *log, FILE *samples) {
  double total = 0;
  for (int i = 0; i < 4; i++) {
    double sample[2] = {x[i], x[i]}, parsed = x[i];
    char text[32];
    if (fread(sample, sizeof *sample, 1, samples) != 1) abort();
    snprintf(text, sizeof text, "%d.5 %g", i, x[i]);
    sscanf(text, "%lf", &parsed);
    assert(x[i] > 0 && clock() >= 0);
    total += sample[0] * sample[1] * parsed * x[i] * (rand() % 5 + 1) + strtod(text, NULL) * x[i];
    fprintf(log, "%4.1f\n", x[i]);
    calls++, last_seen = total;
  }
  return total;
}

int main(void) {
  const double data[4] = {2, 3, 5, 7};
  double x[4] = {1, 2, 3, 4}, want[4], gradient[4] = {0}, direction[4] = {1, 0, 0, 1}, value = 0;
  FILE *log = tmpfile(), *samples = tmpfile();
  fwrite(data, sizeof data, 1, samples);
  srand(5);
  for (int i = 0; i < 4; i++) {
    const double factor = data[i] * (i + 0.5) * (rand() % 5 + 1);
    want[i] = 2 * factor * x[i] + i + 0.5, value += (factor * x[i] + i + 0.5) * x[i];
  }
  const int next_random = rand();

  for (int pass = 1; pass <= 2; pass++) {
    srand(5), rewind(samples), last_seen = 0;
    if (pass == 1) __enzyme_autodiff((void *)noisy, x, gradient, enzyme_const, log, enzyme_const, samples);
    else CHECK_CLOSE(__enzyme_fwddiff((void *)noisy, x, direction, enzyme_const, log, enzyme_const, samples), want[0] + want[3], 1e-12);
    CHECK(rand() == next_random);
    CHECK(calls == 4 * pass);
    CHECK(ftell(log) == 20 * pass);
    CHECK(ftell(samples) == sizeof data);
    CHECK_CLOSE(last_seen, value, 1e-12);
  }
  for (int i = 0; i < 4; i++) CHECK_CLOSE(gradient[i], want[i], 1e-12);
  return 0;
}
