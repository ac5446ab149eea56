// A gradient from checkpoints against the primal, on 100,000 leapfrog steps of a chain of stiffening springs.
// The state is 1 MiB, and a plain tape would take 50 GB.
#include "comparison.h"

static double force(double stretch, double stiffness) { return stiffness * stretch * sqrt(1 + stretch * stretch); }

static double final_energy(const double *initial, double stiffness, int n, int steps) {
  const double dt = 0.001;
  double *position = malloc(n * sizeof(double)), *velocity = calloc(n, sizeof(double)), energy = 0;
  memcpy(position, initial, n * sizeof(double));
  for (int t = 0; t < steps; t++) {
    __enzyme_checkpoint(160);
    for (int i = 1; i < n - 1; i++)
      velocity[i] +=
          dt * (force(position[i + 1] - position[i], stiffness) - force(position[i] - position[i - 1], stiffness));
    for (int i = 1; i < n - 1; i++)
      position[i] += dt * velocity[i];
  }
  for (int i = 0; i < n; i++)
    energy += velocity[i] * velocity[i];
  free(velocity);
  free(position);
  return energy;
}

// Sizes are not constants, as if they had been read with the data.
int mass_count = 65536, step_count = 100000;
static double *x, *dx, value, slope;

static int setup(void) {
  x = uniform_array(mass_count, -0.1, 0.1);
  dx = calloc(mass_count, sizeof *dx);
  return 1;
}

static void baseline(void) { value = final_energy(x, 1, mass_count, step_count); }

static void measured(void) { slope = __enzyme_autodiff((void *)final_energy, x, dx, 1.0, mass_count, step_count); }

static double error(void) { return (final_energy(x, 1 + 1e-7, mass_count, step_count) - value) / 1e-7 / slope - 1; }
