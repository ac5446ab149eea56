// Requests of each kind on a parallel region, and requests from within one.
// flags: -fopenmp
#include "teams.h"
#include <vector>

extern int enzyme_width, enzyme_nofree;
void *__enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);

enum { COUNT = 4000 };

static double with_vectors(double *x, int n) {
  std::vector<double> weights(x, x + n), scratch(n), results(40);
#pragma omp parallel for firstprivate(scratch)
  for (size_t i = 0; i < results.size(); i++) {
    for (int j = 0; j < n; j++)
      scratch[j] = weights[j] * x[i % n];
    results[i] = scratch[i % n] * scratch[(i + 3) % n];
  }
  double total = 0;
  for (double result : results)
    total += sin(result);
  return total;
}
CHECK_IN_TEAMS(with_vectors)

// The scratch space is constant to the caller, so its shadow is found by address.
static void cubes(const double *x, double *total, double *scratch) {
  double sum = 0;
#pragma omp parallel for
  for (int i = 0; i < COUNT; i++)
    scratch[i] = x[i % 2] * x[i % 2];
#pragma omp parallel for reduction(+ : sum) schedule(dynamic, 100)
  for (int i = 0; i < COUNT; i++)
    sum += scratch[(i + 2) % COUNT] * x[i % 2];
  *total = sum;
}

static double scratch[COUNT];

static void gradient(const double *x, double *x_bar) {
  double total, seed = 1, *space = (double *)malloc(sizeof scratch);
  __enzyme_autodiff((void *)cubes, x, x_bar, &total, &seed, enzyme_dup, space, scratch);
  free(space);
}

static double sample(const double *weights, int index) { return weights[0] * weights[1] * index; }

static void squares(const double *x, double *y) {
#pragma omp for
  for (int i = 0; i < COUNT; i++)
    y[i] = x[0] * x[1];
#pragma omp for
  for (int i = 0; i < COUNT; i++)
    y[COUNT + i] = y[COUNT - 1 - i] * x[0];
}

static void check_requests() {
  const double x[2] = {2, 3};
  double total, seeds[2] = {1, 10}, first[2] = {0}, second[2] = {0};
  std::vector<double> space(COUNT);
  __enzyme_autodiff((void *)cubes, enzyme_width, 2, enzyme_dup, x, first, second, enzyme_dup, &total, seeds, seeds + 1,
                    enzyme_const, space.data());
  CHECK(first[0] == 6 * COUNT && second[1] == 135 * COUNT);

  double split[2] = {0}, seed = 0;
  void *tape = __enzyme_augmentfwd((void *)cubes, x, split, &total, &seed, enzyme_const, space.data());
  seed = 1;
  __enzyme_reverse((void *)cubes, enzyme_nofree, x, split, &total, &seed, enzyme_const, space.data(), tape);
  seed = 1;
  __enzyme_reverse((void *)cubes, x, split, &total, &seed, enzyme_const, space.data(), tape);
  CHECK(split[0] == 12 * COUNT && split[1] == 27 * COUNT);

  double direction[2] = {1, 0}, slope[2] = {0}, curvature[2] = {0};
  __enzyme_fwddiff((void *)gradient, x, direction, slope, curvature);
  CHECK(slope[0] == 6 * COUNT && curvature[0] == 6 * COUNT && curvature[1] == 0);

  double shared[2] = {0}, sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < COUNT; i++) {
    double own[2] = {0};
    __enzyme_autodiff((void *)sample, x, shared, i);
    __enzyme_autodiff((void *)sample, x, own, i);
    sum += own[1];
  }
  CHECK(shared[0] == 1.5 * COUNT * (COUNT - 1) && sum == shared[1]);

  double together[2] = {0};
  std::vector<double> y(2 * COUNT), y_bar(COUNT);
  y_bar.resize(2 * COUNT, 1);
#pragma omp parallel
  __enzyme_autodiff((void *)squares, x, together, y.data(), y_bar.data());
  CHECK(together[0] == 12 * COUNT && together[1] == 4 * COUNT);
}

int main() {
  for (int round = 0; round < 3 * atoi(getenv("REPEATS") ?: "2"); round++) {
    omp_set_num_threads(round % 3 == 2 ? 8 : 1 + round % 3);
    check_requests();
  }
}
