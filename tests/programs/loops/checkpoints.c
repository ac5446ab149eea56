// Time loops give the same derivatives and leave the same state, however few snapshots they have.
// flags: -fsanitize=address
#include "gradient_check.h"

void __enzyme_checkpoint(int);
static volatile int snapshots = 3, steps = 23;

static NOINLINE void diffuse(double *to, const double *from, double rate, int n) {
  for (int i = 1; i < n - 1; i++)
    to[i] = from[i] + rate * (from[i - 1] - 2 * from[i] + from[i + 1]) * cos(from[i]);
}

static double swapped_buffers(double *x, int n) {
  double *block = calloc(2 * n, sizeof *block), *now = block, *next = block + n, rate = 0.1 * x[0], energy = 0;
  memcpy(now, x, n * sizeof *x);
  const int count = steps, most = snapshots;
  for (int t = 0; t < count; t++) {
    __enzyme_checkpoint(most);
    diffuse(next, now, rate, n);
    double *const old = now;
    now = next, next = old;
    energy = 0.9 * energy + now[t % n] * now[2];
  }
  energy += now[3];
  free(block);
  return energy;
}
CHECK_GRADIENT(swapped_buffers)

static double in_the_callers_memory(double *x, int n) {
  for (int t = 0, count = steps; t < count; t++) {
    __enzyme_checkpoint(1);
    for (int i = 0; i < n; i++)
      x[i] += 0.05 * sin(x[(i + t) % n]);
  }
  const double result = x[0] * x[1];
  x[1] = x[2] * x[3];
  return result;
}
CHECK_GRADIENT(in_the_callers_memory)

// Each cell joins the state only when the front reaches it.
static double cells[40];
static double growing_state(double *x, int n) {
  for (int i = 0; i < 40; i++)
    cells[i] = x[i % n];
  for (int t = 1, count = steps; t < count; t++) {
    __enzyme_checkpoint(4);
    const int at = t * 7 % 40;
    cells[at] = sin(cells[at] + cells[(at + 33) % 40] * cells[(at + 7) % 40]);
  }
  return cells[(steps - 1) * 7 % 40] * cells[0];
}
CHECK_GRADIENT(growing_state)

static double adaptive_with_temporaries(double *x, int n) {
  double time = 0, last = 0;
  while (time < 3) {
    __enzyme_checkpoint(5);
    double *slope = malloc(n * sizeof *slope);
    for (int i = 0; i < n; i++)
      slope[i] = -x[i] * cos(x[n - 1 - i]);
    const double step = 0.1 / (1 + slope[0] * slope[0]);
    for (int i = 0; i < n; i++)
      x[i] += step * slope[i];
    last = slope[1];
    free(slope);
    time += step;
  }
  return time * last;
}
CHECK_GRADIENT(adaptive_with_temporaries)

static __attribute__((constructor)) void every_schedule(void) {
  for (snapshots = 1; snapshots < 9; snapshots += 2)
    for (steps = 0; steps < 40; steps++)
      check_swapped_buffers();
  snapshots = 3, steps = 23;
}

int main(void) {}
