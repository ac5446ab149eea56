// The misfit of a Gray-Scott reaction-diffusion run against an observed final state, by the initial state.
#include "harness.h"

static const double diffusion_u = 0.16, diffusion_v = 0.08, feed = 0.035, decay = 0.06, dt = 0.5;

static double laplacian(const double *field, int cell, int n) {
  return field[cell - n] + field[cell + n] + field[cell - 1] + field[cell + 1] - 4 * field[cell];
}

// One explicit Euler step on an n by n grid. The boundary keeps its initial values.
static void step(double *next_u, double *next_v, const double *u, const double *v, int n) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      int cell = i * n + j;
      double reaction = u[cell] * v[cell] * v[cell];
      double rate_u = diffusion_u * laplacian(u, cell, n) - reaction + feed * (1 - u[cell]);
      double rate_v = diffusion_v * laplacian(v, cell, n) + reaction - (feed + decay) * v[cell];
      next_u[cell] = u[cell] + dt * rate_u;
      next_v[cell] = v[cell] + dt * rate_v;
    }
}

static double misfit(const double *initial, const double *observed, int n, int steps) {
  int cells = n * n;
  double *buffers = malloc(4 * cells * sizeof(double));
  double *current = buffers, *next = buffers + 2 * cells;
  memcpy(current, initial, 2 * cells * sizeof(double));
  memcpy(next, initial, 2 * cells * sizeof(double));

  for (int t = 0; t < steps; t++) {
    step(next, next + cells, current, current + cells, n);
    double *previous = current;
    current = next;
    next = previous;
  }

  double sum = 0;
  for (int i = 0; i < 2 * cells; i++) {
    double error = current[i] - observed[i];
    sum += error * error;
  }
  free(buffers);
  return 0.5 * sum;
}

// Sizes are not constants, as if they had been read with the data.
int grid_size = 128, step_count = 250;
static double *observation;

static double *setup(size_t *count) {
  *count = 2 * grid_size * grid_size;
  observation = uniform_array(*count, 0.2, 0.6);
  return uniform_array(*count, 0.2, 0.6);
}

static double primal(const double *x) { return misfit(x, observation, grid_size, step_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)misfit, enzyme_dup, x, dx, enzyme_const, observation, grid_size, step_count);
}
