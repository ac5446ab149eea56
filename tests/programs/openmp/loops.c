// Loops that are shared out: each schedule, and each way in which threads can read the same numbers.
// flags: -fopenmp
#include "teams.h"

enum { MANY = 203 };

#define SCHEDULED(name, ...)                                    \
  static double name(double *x, int n) {                        \
    double y[MANY], total = 0;                                  \
    _Pragma(#__VA_ARGS__) for (int i = 0; i < MANY; i++)        \
      y[i] = sin(x[i % n] * i / MANY) * x[(i + 1) % n];         \
    for (int i = 0; i < MANY; i++)                              \
      total += y[i] * y[i];                                     \
    return total;                                               \
  }                                                             \
  CHECK_IN_TEAMS(name)

SCHEDULED(in_blocks, omp parallel for schedule(static))
SCHEDULED(in_chunks, omp parallel for schedule(static, 5))
SCHEDULED(on_demand, omp parallel for schedule(dynamic, 3))
SCHEDULED(guided, omp parallel for simd schedule(guided))
SCHEDULED(at_run_time, omp parallel for schedule(runtime) if (n > 100))
SCHEDULED(by_three, omp parallel for num_threads(3) if (n > 1))

static double in_place(double *x, int n) {
#pragma omp parallel for
  for (long i = n - 1; i >= 0; i--)
    x[i] = x[i] * cos(x[i]);
  return x[0] * x[1];
}
CHECK_IN_TEAMS(in_place)

// The rows are one thread's, and the vector is everybody's.
static double product(double *x, int n) {
  double *matrix = malloc(MANY * n * sizeof *matrix), y[MANY], total = 0;
#pragma omp parallel for collapse(2)
  for (int i = 0; i < MANY; i++)
    for (int j = 0; j < n; j++)
      matrix[i * n + j] = sin(x[j] + i);
#pragma omp parallel for
  for (int i = 0; i < MANY; i++) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < n; j++)
      sum += matrix[i * n + j] * x[j];
    y[i] = sum * x[2];
  }
  free(matrix);
  for (int i = 0; i < MANY; i++)
    total += tanh(y[i]);
  return total;
}
CHECK_IN_TEAMS(product)

static void relax(const double *from, double *to, double rate) {
#pragma omp for
  for (unsigned i = 1; i < MANY - 1; i++)
    to[i] = from[i] + rate * (from[i - 1] * from[i + 1] - from[i]);
}

static double stencil(double *x, int n) {
  double a[MANY], b[MANY] = {0}, total = 0;
  for (int i = 0; i < MANY; i++)
    a[i] = x[i % n] / 2;
#pragma omp parallel
  for (int step = 0; step < 3; step++) {
    relax(a, b, x[0]);
    relax(b, a, x[2]);
  }
  for (int i = 0; i < MANY; i++)
    total += a[i];
  return total;
}
CHECK_IN_TEAMS(stencil)

// The rows are longer than what is read of them, and each iteration reads three.
static double grid(double *x, int n) {
  double from[60 * (INPUT_COUNT + 1)], total = 0;
  const int lead = n + 1;
  for (int i = 0; i < 60 * lead; i++)
    from[i] = x[i % n] / 8;
#pragma omp parallel for reduction(+ : total) schedule(guided, 7)
  for (int i = 2; i < 59; i++)
    for (int j = 1; j < n; j++)
      total += from[(i - 2) * lead + j] * from[(i + 1) * lead + j - 1] + from[i * lead + j + 1];
  return total;
}
CHECK_IN_TEAMS(grid)

typedef struct {
  double place[5];
  int weight;
} Body;

static NOINLINE double energy(const Body *body, int depth) {
  return depth ? energy(body, depth - 1) * body->place[depth] : body->weight * body->place[0];
}

static double copies_and_calls(double *x, int n) {
  Body bodies[2] = {{{x[0], x[1], x[2], x[3], x[4]}, 2}, {{x[5], x[6], x[7], x[0], x[1]}, 3}};
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < MANY; i++) {
    Body *own = malloc(sizeof *own);
    *own = bodies[i % 2];
    own->place[i % 5] *= x[i % n];
    total += energy(own, 4) + energy(&bodies[i % 2], i % 3);
    free(own);
  }
  return total;
}
CHECK_IN_TEAMS(copies_and_calls)

static double nested(double *x, int n) {
  double total = 0;
  omp_set_max_active_levels(2);
#pragma omp parallel for reduction(+ : total) num_threads(2)
  for (int i = 0; i < n; i++) {
    double row = 0;
#pragma omp parallel for reduction(+ : row) num_threads(2)
    for (int j = 0; j < n; j++)
      row += x[i] * sin(x[j]);
    total += row * row;
  }
  return total;
}
CHECK_IN_TEAMS(nested)

int main(void) {}
