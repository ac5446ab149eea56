// LULESH's blast wave, for 30 steps on 10^3 cells: the kinetic energy, by the energy and the mass of the first cell.
#define main lulesh_main
#include "lulesh.cc"
#undef main

#include "check.h"
#include <memory>

#ifndef STEPS
#define STEPS 30
#endif
enum { SIDE = 10, INPUTS = 2 };
extern int enzyme_const;

static std::unique_ptr<Domain> make_domain() { return std::make_unique<Domain>(1, 0, 0, 0, SIDE, 1, 11, 1, 1); }

static double simulate(Domain &domain, const double *x) {
  domain.stoptime() = 100;
  domain.e(0) *= x[0];
  domain.elemMass(0) *= x[1];
  for (int step = 0; step < STEPS; step++) {
    TimeIncrement(domain);
    LagrangeLeapFrog(domain);
  }
  double energy = 0;
  for (Index_t i = 0; i < domain.numNode(); i++)
    energy += domain.nodalMass(i) * (pow(domain.xd(i), 2) + pow(domain.yd(i), 2) + pow(domain.zd(i), 2)) / 2;
  return energy;
}

static double kinetic_energy(const double *x) { return simulate(*make_domain(), x); }

static void gradient(const double *x, double *dx) {
  const auto domain = make_domain(), shadow = make_domain();
  for (Index_t i = 0; i < shadow->numNode(); i++)
    shadow->x(i) = shadow->y(i) = shadow->z(i) = shadow->nodalMass(i) = 0;
  for (Index_t i = 0; i < shadow->numElem(); i++)
    shadow->e(i) = shadow->v(i) = shadow->volo(i) = shadow->elemMass(i) = 0;
  shadow->deltatime() = shadow->dtcourant() = shadow->dthydro() = shadow->time() = 0;
  __enzyme_autodiff((void *)simulate, enzyme_dup, domain.get(), shadow.get(), enzyme_dup, x, dx);
}

int main() {
  const char *const names[INPUTS] = {"energy", "mass"};
  double x[INPUTS] = {1, 1};
  const Problem problem = {kinetic_energy, gradient, INPUTS, names, 1e-6, 1e-5};
  return check(&problem, x);
}
