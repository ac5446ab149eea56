// LULESH's blast wave, for 30 steps on 10^3 cells for each rank: the kinetic energy, by the energy and the mass of each
// rank's first cell.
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

static int rank, ranks = 1;

static std::unique_ptr<Domain> make_domain() {
  Int_t column, row, plane, side;
  InitMeshDecomp(ranks, rank, &column, &row, &plane, &side);
  auto domain = std::make_unique<Domain>(ranks, column, row, plane, SIDE, side, 11, 1, 1);
#if USE_MPI
  Domain_member masses = &Domain::nodalMass;
  CommRecv(*domain, MSG_COMM_SBN, 1, SIDE + 1, SIDE + 1, SIDE + 1, true, false);
  CommSend(*domain, MSG_COMM_SBN, 1, &masses, SIDE + 1, SIDE + 1, SIDE + 1, true, false);
  CommSBN(*domain, 1, &masses);
#endif
  return domain;
}

static void sum_over_ranks([[maybe_unused]] double *numbers, [[maybe_unused]] int count) {
#if USE_MPI
  MPI_Allreduce(MPI_IN_PLACE, numbers, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
#endif
}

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

static double kinetic_energy(const double *x) {
  double energy = simulate(*make_domain(), x);
  sum_over_ranks(&energy, 1);
  return energy;
}

static void gradient(const double *x, double *dx) {
  const auto domain = make_domain(), shadow = make_domain();
  for (Index_t i = 0; i < shadow->numNode(); i++)
    shadow->x(i) = shadow->y(i) = shadow->z(i) = shadow->nodalMass(i) = 0;
  for (Index_t i = 0; i < shadow->numElem(); i++)
    shadow->e(i) = shadow->v(i) = shadow->volo(i) = shadow->elemMass(i) = 0;
#if USE_MPI
  // The shadow has exchanged its masses too.
  for (Real_t **buffer : {&shadow->commDataSend, &shadow->commDataRecv}) {
    delete[] *buffer;
    *buffer = new Real_t[30 * MAX_FIELDS_PER_MPI_COMM * (SIDE + 1) * (SIDE + 1)]();
  }
#endif
  shadow->deltatime() = shadow->dtcourant() = shadow->dthydro() = shadow->time() = 0;
  __enzyme_autodiff((void *)simulate, enzyme_dup, domain.get(), shadow.get(), enzyme_dup, x, dx);
  sum_over_ranks(dx, INPUTS);
}

int main() {
#if USE_MPI
  int support;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &support);
  atexit([] { MPI_Finalize(); });
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (rank > 0)
    freopen("/dev/null", "w", stdout);
#endif
  const char *const names[INPUTS] = {"energy", "mass"};
  double x[INPUTS] = {1, 1};
  const Problem problem = {kinetic_energy, gradient, INPUTS, names, 1e-6, 1e-5};
  return check(&problem, x);
}
