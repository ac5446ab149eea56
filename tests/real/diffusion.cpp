// Nonlinear diffusion on a grid, in Kokkos's views and loops: the final energy, by the conductivity and the first
// state's size.
#include "check.h"
#include <Kokkos_Core.hpp>

enum { SIDE = 200, STEPS = 20, INPUTS = 2 };

static double energy(const double *x) {
  Kokkos::View<double **> now("now", SIDE, SIDE), next("next", SIDE, SIDE);
  const double conductivity = x[0], size = x[1];
  Kokkos::parallel_for("start", Kokkos::MDRangePolicy<Kokkos::Rank<2>>({0, 0}, {SIDE, SIDE}),
                       [=](int i, int j) { now(i, j) = size * Kokkos::sin(0.3 * i) * Kokkos::cos(0.2 * j); });
  Kokkos::deep_copy(next, now);
  for (int step = 0; step < STEPS; step++) {
    Kokkos::parallel_for("step", Kokkos::RangePolicy<>(1, SIDE - 1), [=](int i) {
      for (int j = 1; j < SIDE - 1; j++) {
        const double u = now(i, j), around = now(i - 1, j) + now(i + 1, j) + now(i, j - 1) + now(i, j + 1);
        next(i, j) = u + conductivity * (1 + u * u) * (around - 4 * u);
      }
    });
    std::swap(now, next);
  }
  double total = 0;
  const auto add_row = [=](int i, double &sum) {
    for (int j = 0; j < SIDE; j++)
      sum += now(i, j) * now(i, j);
  };
  Kokkos::parallel_reduce("energy", SIDE, add_row, total);
  return total;
}

static void gradient(const double *x, double *dx) { __enzyme_autodiff((void *)energy, enzyme_dup, x, dx); }

int main() {
  const Kokkos::ScopeGuard kokkos(Kokkos::InitializationSettings().set_disable_warnings(true));
  const char *const names[INPUTS] = {"conductivity", "size"};
  double x[INPUTS] = {0.1, 0.8};
  const Problem problem = {energy, gradient, INPUTS, names, 1e-6, 1e-6};
  return check(&problem, x);
}
