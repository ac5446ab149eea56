// An energy of MFEM's vectors and small matrices. The library is a binary: only its headers can be differentiated.
#include "check.h"
#include <mfem.hpp>

enum { NODES = 1000, INPUTS = 3 };

static double energy(const mfem::Vector &field) {
  const double *values = field.HostRead();
  double sum = 0;
  for (int i = 1; i < field.Size(); i++)
    sum += std::pow(values[i] - values[i - 1], 2) + std::cos(values[i]);
  return sum;
}

static double total(const double *x) {
  mfem::Vector field(NODES);
  double *values = field.HostWrite();
  for (int i = 0; i < NODES; i++)
    values[i] = x[0] * std::sin(x[1] * i) + x[2];
  return energy(field);
}

static void gradient(const double *x, double *dx) { __enzyme_autodiff((void *)total, enzyme_dup, x, dx); }

int main() {
  const char *const names[INPUTS] = {"amplitude", "frequency", "offset"};
  double x[INPUTS] = {1.2, 0.02, 0.3};
  const Problem problem{total, gradient, INPUTS, names, 1e-6, 1e-6};
  return check(&problem, x);
}
