// Active values pass through memory for which the caller gives no shadow, and whose size nobody knows.
#include "gradient_check.h"

static double lazily_allocated(double *x, int n) {
  static double *scratch;
  if (!scratch)
    scratch = malloc(300 * sizeof *scratch);
  for (int i = 0; i < 300; i++)
    scratch[i] = x[i % n] * x[(i / n) % n];
  memmove(scratch + 3, scratch, 200 * sizeof *scratch);
  memcpy(x, scratch + 100, 2 * sizeof *x);
  double total = 0;
  for (int i = 0; i < 300; i++)
    total += sin(scratch[i] + i);
  return total;
}
CHECK_GRADIENT(lazily_allocated)

static double grown_by_each_call(double *x, int n) {
  static double *history;
  static int count;
  history = realloc(history, (count += n) * sizeof *history);
  for (int i = 0; i < n; i++)
    history[count - n + i] = x[i] * x[i];
  return history[count - 1] * history[count - n];
}
CHECK_GRADIENT(grown_by_each_call)

static double front[8], back[8], *current = front, *next = back;

static double swapped_buffers(double *x, int n) {
  current = front, next = back;
  memcpy(front, x, sizeof front);
  for (int step = 0; step < 3; step++) {
    for (int i = 0; i < n; i++)
      next[i] = current[i] * cos(current[(i + 1) % n]);
    double *old = current;
    current = next, next = old;
  }
  return back[2] * front[5];
}
CHECK_GRADIENT(swapped_buffers)

static double cells[8];
static double *const view = cells, *alias = cells + 1;

static double named_and_pointed_at(double *x, int n) {
  for (int i = 0; i < n; i++)
    cells[i] = x[i] * x[i];
  return alias[n - 5] * view[n - 2];
}
CHECK_GRADIENT(named_and_pointed_at)

typedef struct {
  double *begin, *end;
  const double *held;
} Workspace;

static double fill_and_read(Workspace *space, const double *x, int n) {
  space->held = x;
  for (int i = 0; i < n; i++)
    space->end[-1 - i] = x[i] * x[0];
  double total = 0;
  for (const double *at = space->begin; at != space->end; at++)
    total += *at * space->held[at - space->begin];
  return total;
}

static double twice(double *first, const double *second, double x, int n) {
  for (int i = 0; i < n; i++)
    first[i] = x * i;
  return second[n - 1] * second[n - 2];
}

int main(void) {
  double storage[8], x[8], gradient[8] = {0};
  memcpy(x, check_point, sizeof x);
  Workspace space = {storage, storage + 8, NULL};
  const int n = check_input_count;
  __enzyme_autodiff((void *)fill_and_read, enzyme_const, &space, x, gradient, n);
  for (int i = 0; i < n; i++)
    CHECK_CLOSE(gradient[i], CENTRAL_DIFFERENCE(fill_and_read(&space, x, n), x[i]), 1e-7);
  CHECK_CLOSE(__enzyme_autodiff((void *)twice, enzyme_const, storage, enzyme_const, storage, 3.0, n), 2 * 3 * 42, 1e-12);
  return 0;
}
