// Compares a gradient with central differences, and its time with the function's.
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

void __enzyme_autodiff(void *, ...);
extern int enzyme_dup;

#ifndef RUNS
#define RUNS 20
#endif

typedef struct {
  double (*function)(const double *x);
  void (*gradient)(const double *x, double *dx);
  int inputs;
  const char *const *names;
  // Both are relative: to each input, and to each difference.
  double step, tolerance;
} Problem;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double central_difference(const Problem *problem, double *x, int i) {
  const double middle = x[i], step = problem->step * middle;
  x[i] = middle + step;
  const double above = problem->function(x);
  x[i] = middle - step;
  const double below = problem->function(x);
  x[i] = middle;
  return (above - below) / (2 * step);
}

// Prints how much longer the gradient takes than another way to the same gradient.
static inline void compare(const Problem *problem, const double *x, const char *name,
                           void (*other)(const double *x, double *dx)) {
  double dx[problem->inputs], times[2] = {INFINITY, INFINITY};
  for (int run = 0; run < 2 * RUNS; run++) {
    const double start = now();
    (run % 2 ? other : problem->gradient)(x, dx);
    times[run % 2] = fmin(times[run % 2], now() - start);
  }
  printf("  gradient / %s: %.3f ms / %.3f ms = %.2f\n", name, 1e3 * times[0], 1e3 * times[1], times[0] / times[1]);
}

// Returns the exit status.
static int check(const Problem *problem, double *x) {
  double dx[problem->inputs], value = 0, primal_time = INFINITY, gradient_time = INFINITY;
  for (int run = 0; run < RUNS; run++) {
    for (int i = 0; i < problem->inputs; i++)
      dx[i] = 0;
    const double start = now();
    value = problem->function(x);
    const double between = now();
    problem->gradient(x, dx);
    gradient_time = fmin(gradient_time, now() - between);
    primal_time = fmin(primal_time, between - start);
  }

  int status = 0;
  double worst = 0;
  printf("  %-10s %17s %17s %9s\n", "by", "gradient", "differences", "error");
  for (int i = 0; i < problem->inputs; i++) {
    const double difference = central_difference(problem, x, i), error = fabs(dx[i] / difference - 1);
    const int agrees = error <= problem->tolerance; // Not if it is NaN.
    printf("  %-10s %17.9e %17.9e %9.1e%s\n", problem->names[i], dx[i], difference, error, agrees ? "" : "  MISMATCH");
    status |= !agrees;
    worst = error <= worst ? worst : error;
  }
  printf("  value %.12g, tolerance %g\n", value, problem->tolerance);
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("  peak memory: %ld MB\n", usage.ru_maxrss / 1024);
  printf("  gradient / primal: %.3f ms / %.3f ms\n", 1e3 * gradient_time, 1e3 * primal_time);
  // The last two cells of the program's row in the table.
  printf("%.1f | %.0e\n", gradient_time / primal_time, worst);
  return status;
}
