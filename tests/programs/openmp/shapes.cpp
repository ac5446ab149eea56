// Regions among other things: debug information, globals, arrays of variable length, classes, mutexes and exceptions.
// flags: -fopenmp -g -Wno-vla-cxx-extension
#include "teams.h"
#include <complex>
#include <mutex>
#include <stdexcept>
#include <vector>

static double field[2][40];

static double in_time(double *x, int n) {
  for (int i = 0; i < 40; i++)
    field[0][i] = x[i % n];
  for (int step = 0; step < 6; step++) {
    const double *from = field[step % 2];
    double *to = field[1 - step % 2];
#pragma omp parallel for
    for (int i = 0; i < 40; i++)
      to[i] = 0.5 * sin(from[(i + 39) % 40]) + 0.4 * from[(i + 1) % 40] * x[step];
  }
  return field[0][3] * field[0][20];
}
CHECK_IN_TEAMS(in_time)

static double without_waiting(double *x, int n) {
  double squares[n], cubes[n], bins[n];
  for (int i = 0; i < n; i++)
    bins[i] = 0;
#pragma omp parallel
  {
    for (int round = 0; round < 3; round++) {
#pragma omp for schedule(dynamic) nowait reduction(+ : bins[0 : n])
      for (int i = 0; i < n; i++)
        bins[(i + round) % n] += x[i] * x[i];
    }
#pragma omp for nowait
    for (int i = 0; i < n; i++)
      squares[i] = x[i] * x[i];
#pragma omp for
    for (int i = n - 1; i >= 0; i--)
      cubes[i] = x[i] * x[i] * x[i];
    for (int i = omp_get_thread_num(); i < n; i += omp_get_num_threads())
      x[i] = squares[i] * cubes[(i + 1) % n] + bins[i];
  }
  return x[0];
}
CHECK_IN_TEAMS(without_waiting)

typedef std::complex<double> Complex;
#pragma omp declare reduction(* : Complex : omp_out *= omp_in) initializer(omp_priv = 1)

struct Model {
  std::vector<double> weights, found;
  std::mutex guard;

  double evaluate(const double *x, int n) {
    Complex product = 1;
#pragma omp parallel for reduction(* : product)
    for (int i = 0; i < n; i++) {
      try {
        if (x[i] < 0)
          throw std::domain_error("negative");
        product *= Complex(weights[i], sqrt(x[i]));
      } catch (const std::domain_error &) {
        const std::lock_guard<std::mutex> held(guard);
        found.push_back(x[i] * weights[0]);
      }
    }
    double total = std::abs(product);
    for (double value : found)
      total += sin(value);
    return total;
  }
};

static double in_a_class(double *x, int n) {
  Model model;
  for (int i = 0; i < n; i++)
    model.weights.push_back(x[i] * x[n - 1 - i]);
  return model.evaluate(x, n);
}
CHECK_IN_TEAMS(in_a_class)

// What a thread reads within the lock, another overwrites later from an earlier line.
static double overwritten_by_others(double *x, int n) {
  double shared = x[0], total = 0;
#pragma omp parallel for ordered schedule(static, 1) reduction(+ : total)
  for (int i = 0; i < n; i++) {
#pragma omp ordered
    {
      shared = cos(shared) * x[i];
      total += shared * x[(i + 1) % n];
    }
  }
  return total;
}
CHECK_IN_TEAMS(overwritten_by_others)

int main() {}
