// Marked loops hold parallel regions and messages. The ranks have different numbers of snapshots.
// ranks: 2
// flags: -fopenmp
#include "check.h"
#include <enzyme/enzyme.h>
#include <math.h>
#include <mpi.h>

enum { N = 12 };
static int rank;

static void exchange(double *u) {
  MPI_Request requests[2];
  MPI_Irecv(u, 1, MPI_DOUBLE, 1 - rank, MPI_ANY_TAG, MPI_COMM_WORLD, requests);
  MPI_Isend(u + N, 1, MPI_DOUBLE, 1 - rank, 3, MPI_COMM_WORLD, requests + 1);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Sendrecv(u + 1, 1, MPI_DOUBLE, 1 - rank, 3, u + N + 1, 1, MPI_DOUBLE, 1 - rank, 3, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

static double step(double *u, const double *load) {
  double next[N + 2], change = 0, largest;
  exchange(u);
#pragma omp parallel for num_threads(2) reduction(+ : change)
  for (int i = 1; i <= N; i++) {
    next[i] = 0.3 * (u[i - 1] + u[i + 1]) + 0.2 * sin(u[i] + load[i % 3] * (rank + 1));
    change += fabs(next[i] - u[i]);
  }
#pragma omp parallel for num_threads(2) schedule(dynamic)
  for (int i = 1; i <= N; i++)
    u[i] = next[i];
  MPI_Allreduce(&change, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return largest;
}

static double total(const double *u) {
  double own = u[1] * u[5], sum;
  MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

static double transient(const double *load, int steps) {
  double u[N + 2] = {0}, moved = 0;
  exchange(u);
  for (int t = 0; t < steps; t++) {
    __enzyme_checkpoint(2 + 3 * rank);
    moved += step(u, load);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  exchange(u);
  return total(u) + moved;
}

static double steady(const double *load, int steps) {
  double u[N + 2] = {0};
  do
    __enzyme_steady_state(1e-12);
  while (step(u, load) > 1e-14);
  return total(u);
}

// Each rank has the same result, and seeds it. So the gradients add up to twice the derivative.
#define CHECK_ON_RANKS(f)                                                                                              \
  for (int i = 0; i < 3; i++) {                                                                                        \
    double load[3] = {0.4, -0.9, 1.3}, gradient[3] = {0}, unit[3] = {0};                                               \
    const double want = CENTRAL_DIFFERENCE(f(load, 40), load[i]);                                                      \
    unit[i] = 1;                                                                                                       \
    CHECK_CLOSE(__enzyme_fwddiff(f, load, unit, 40), want, 1e-6);                                                      \
    __enzyme_autodiff(f, load, gradient, 40);                                                                          \
    MPI_Allreduce(MPI_IN_PLACE, gradient, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);                                     \
    CHECK_CLOSE(gradient[i], 2 * want, 1e-6);                                                                          \
  }

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  CHECK_ON_RANKS(transient)
  CHECK_ON_RANKS(steady)
  MPI_Finalize();
}
