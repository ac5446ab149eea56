// The kinetic energy of a Lennard-Jones fluid after some steps with a list of neighbours, by the initial positions.
#include "harness.h"

typedef struct {
  double x, y, z;
} Vector;

static void find_forces(Vector *force, const Vector *at, const int *pairs, int pair_count, int n) {
  memset(force, 0, n * sizeof *force);
  for (int k = 0; k < pair_count; k++) {
    int i = pairs[2 * k], j = pairs[2 * k + 1];
    Vector d = {at[i].x - at[j].x, at[i].y - at[j].y, at[i].z - at[j].z};
    double square = d.x * d.x + d.y * d.y + d.z * d.z;
    if (square > 6.25)
      continue;
    double inverse = 1 / square, sixth = inverse * inverse * inverse, scale = 48 * sixth * (sixth - 0.5) * inverse;
    force[i].x += scale * d.x, force[i].y += scale * d.y, force[i].z += scale * d.z;
    force[j].x -= scale * d.x, force[j].y -= scale * d.y, force[j].z -= scale * d.z;
  }
}

static double kinetic_energy(const double *start, const int *pairs, int pair_count, int n, int steps) {
  const double dt = 0.002;
  Vector *at = malloc(n * sizeof *at), *v = calloc(n, sizeof *v), *force = malloc(n * sizeof *force);
  memcpy(at, start, n * sizeof *at);
  for (int t = 0; t < steps; t++) {
    find_forces(force, at, pairs, pair_count, n);
    for (int i = 0; i < n; i++) {
      v[i].x += dt * force[i].x, v[i].y += dt * force[i].y, v[i].z += dt * force[i].z;
      at[i].x += dt * v[i].x, at[i].y += dt * v[i].y, at[i].z += dt * v[i].z;
    }
  }
  double energy = 0;
  for (int i = 0; i < n; i++)
    energy += 0.5 * (v[i].x * v[i].x + v[i].y * v[i].y + v[i].z * v[i].z);
  free(at), free(v), free(force);
  return energy;
}

int side = 10, step_count = 50;
static int *neighbours, neighbour_count;

static double *setup(size_t *count) {
  int n = side * side * side;
  double *x = uniform_array(*count = 3 * n, -0.01, 0.01);
  for (int i = 0; i < n; i++) {
    x[3 * i] += 1.2 * (i % side);
    x[3 * i + 1] += 1.2 * (i / side % side);
    x[3 * i + 2] += 1.2 * (i / side / side);
  }
  neighbours = malloc(n * n * sizeof *neighbours);
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++)
      if (hypot(x[3 * i] - x[3 * j], hypot(x[3 * i + 1] - x[3 * j + 1], x[3 * i + 2] - x[3 * j + 2])) < 2.8) {
        neighbours[2 * neighbour_count] = i;
        neighbours[2 * neighbour_count++ + 1] = j;
      }
  return x;
}

static double primal(const double *x) {
  return kinetic_energy(x, neighbours, neighbour_count, side * side * side, step_count);
}

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)kinetic_energy, enzyme_dup, x, dx, enzyme_const, neighbours, neighbour_count,
                    side * side * side, step_count);
}
