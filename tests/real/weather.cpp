// miniWeather's rising thermal, for ten times the time of its own test: the kinetic energy, by the bubble's heat and a
// wind. Its time loop has no mark, only a budget.
#define RUNS 1
#define main weather_main
#include "miniWeather_mpi_openmp.cpp"
#undef main

#include "check.h"
#include <vector>

enum { INPUTS = 2 };
static std::vector<double> initial;

static double kinetic_energy(const double *x) {
  const int cells = (nx + 2 * hs) * (nz + 2 * hs);
  std::vector<double> now = initial, work = initial, fluxes((nx + 1) * (nz + 1) * NUM_VARS),
                      tendencies(nx * nz * NUM_VARS);
  for (int i = 0; i < cells; i++) {
    now[ID_RHOT * cells + i] *= x[0];
    now[ID_UMOM * cells + i] += x[1];
  }
  direction_switch = 1;
  for (etime = 0; etime < sim_time; etime += dt)
    perform_timestep(now.data(), work.data(), fluxes.data(), tendencies.data(), dt);
  double energy = 0;
  for (int i = 0; i < cells; i++)
    energy += pow(now[ID_WMOM * cells + i], 2);
  return energy;
}

static void gradient(const double *x, double *dx) { __enzyme_autodiff((void *)kinetic_energy, enzyme_dup, x, dx); }

int main(int argc, char **argv) {
  init(&argc, &argv);
  initial.assign(state, state + (nx + 2 * hs) * (nz + 2 * hs) * NUM_VARS);
  const char *const names[INPUTS] = {"heat", "wind"};
  double x[INPUTS] = {1, 0.5};
  const Problem problem = {kinetic_energy, gradient, INPUTS, names, 1e-6, 1e-4};
  const int status = check(&problem, x);
  finalize();
  return status;
}
