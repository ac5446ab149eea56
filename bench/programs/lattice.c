// The kinetic energy of a flow after some steps of the D2Q9 lattice Boltzmann method, by the porosity of each cell.
#include "harness.h"

enum { Q = 9 };
static const int along_x[Q] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, along_y[Q] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const double weight[Q] = {4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};

static void collide(double *f, const double *porosity, int cells) {
  for (int c = 0; c < cells; c++) {
    double density = 0, u = 0, v = 0;
    for (int q = 0; q < Q; q++) {
      density += f[q * cells + c];
      u += along_x[q] * f[q * cells + c];
      v += along_y[q] * f[q * cells + c];
    }
    u = porosity[c] * u / density + 1e-3;
    v = porosity[c] * v / density;
    for (int q = 0; q < Q; q++) {
      double speed = 3 * (along_x[q] * u + along_y[q] * v);
      double equilibrium = weight[q] * density * (1 + speed + 0.5 * speed * speed - 1.5 * (u * u + v * v));
      f[q * cells + c] += 1.2 * (equilibrium - f[q * cells + c]);
    }
  }
}

static void stream(double *to, const double *from, int n) {
  for (int q = 0; q < Q; q++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++)
        to[(q * n + (y + along_y[q] + n) % n) * n + (x + along_x[q] + n) % n] = from[(q * n + y) * n + x];
}

static double energy(const double *porosity, int n, int steps) {
  int cells = n * n;
  double *f = malloc(Q * cells * sizeof *f), *next = malloc(Q * cells * sizeof *next), sum = 0;
  for (int q = 0; q < Q; q++)
    for (int c = 0; c < cells; c++)
      f[q * cells + c] = weight[q];
  for (int t = 0; t < steps; t++) {
    collide(f, porosity, cells);
    stream(next, f, n);
    double *previous = f;
    f = next;
    next = previous;
  }
  for (int c = 0; c < cells; c++)
    sum += (f[cells + c] - f[3 * cells + c]) * (f[cells + c] - f[3 * cells + c]);
  free(f);
  free(next);
  return sum;
}

int side = 48, step_count = 80;

static double *setup(size_t *count) { return uniform_array(*count = side * side, 0.9, 1); }

static double primal(const double *x) { return energy(x, side, step_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)energy, enzyme_dup, x, dx, side, step_count);
}
