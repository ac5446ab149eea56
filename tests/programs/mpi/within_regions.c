// The first thread of a team communicates while the others compute, and then all threads do.
// ranks: 2
// flags: -fopenmp
#include "ranks.h"

static void funneled(const double *x, double *y) {
  double halo[2], parts[INPUTS];
#pragma omp parallel num_threads(3)
  {
#pragma omp master
    MPI_Sendrecv(x, 2, MPI_DOUBLE, NEXT, 0, halo, 2, MPI_DOUBLE, PREVIOUS, 0, WORLD, MPI_STATUS_IGNORE);
#pragma omp for
    for (int i = 0; i < INPUTS; i++)
      parts[i] = x[0] * x[i];
#pragma omp master
    MPI_Allreduce(MPI_IN_PLACE, parts + 4, 2, MPI_DOUBLE, MPI_SUM, WORLD);
  }
  *y = halo[0] * parts[2] + halo[1] * parts[5];
}

static void multiple(const double *x, double *y) {
  double sum = 0;
#pragma omp parallel for num_threads(3) reduction(+ : sum)
  for (int i = 0; i < INPUTS; i++) {
    double theirs;
    MPI_Sendrecv(x + i % 2, 1, MPI_DOUBLE, NEXT, i, &theirs, 1, MPI_DOUBLE, PREVIOUS, i, WORLD, MPI_STATUS_IGNORE);
    sum += sin(theirs * x[i]);
  }
  *y = sum;
}

int main(void) {
  start_ranks(MPI_THREAD_MULTIPLE);
  CHECK_RANKS(funneled, 1e-6, 1e-6);
  CHECK_RANKS(multiple, 1e-6, 1e-6);
  MPI_Finalize();
}
