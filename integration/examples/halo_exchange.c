// Heat spreads along a rod whose conductivity grows with its temperature. Each rank holds a part of the rod, and swaps
// its end cells with its neighbours in every step. The gradient of a misfit by the initial state is compared with that
// of the whole rod on one rank.
//
//   OMPI_CC=enzyme-cc mpicc -O2 halo_exchange.c -lm && mpirun -np 4 ./a.out
#include <enzyme/enzyme.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CELLS = 240, STEPS = 200 };

static double flux(double left, double right) { return 0.1 * (1 + left * left + right * right) * (left - right); }

// The part has a halo cell at either end. At the rod's own ends they stay cold.
static void swap_halos(double *part, int count, MPI_Comm rod) {
  int left, right;
  MPI_Request requests[4];
  MPI_Cart_shift(rod, 0, 1, &left, &right);
  MPI_Irecv(part, 1, MPI_DOUBLE, left, 0, rod, requests);
  MPI_Irecv(part + count + 1, 1, MPI_DOUBLE, right, 1, rod, requests + 1);
  MPI_Isend(part + count, 1, MPI_DOUBLE, right, 0, rod, requests + 2);
  MPI_Isend(part + 1, 1, MPI_DOUBLE, left, 1, rod, requests + 3);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void misfit(const double *start, int count, MPI_Comm rod, double *total) {
  double *part = calloc(count + 2, sizeof *part), *next = malloc(count * sizeof *next), own = 0;
  memcpy(part + 1, start, count * sizeof *part);
  for (int step = 0; step < STEPS; step++) {
    swap_halos(part, count, rod);
    for (int i = 1; i <= count; i++)
      next[i - 1] = part[i] + flux(part[i - 1], part[i]) - flux(part[i], part[i + 1]);
    memcpy(part + 1, next, count * sizeof *part);
  }
  for (int i = 1; i <= count; i++)
    own += (part[i] - 0.5) * (part[i] - 0.5);
  MPI_Allreduce(&own, total, 1, MPI_DOUBLE, MPI_SUM, rod);
  free(part);
  free(next);
}

// Every rank gets the total, but only one seeds it.
static void gradient(const double *start, double *slopes, int count, MPI_Comm rod) {
  int rank;
  MPI_Comm_rank(rod, &rank);
  double total, seed = rank == 0;
  __enzyme_autodiff((void *)misfit, enzyme_dup, start, slopes, enzyme_const, count, enzyme_const, rod, enzyme_dup,
                    &total, &seed);
}

static MPI_Comm in_a_row(MPI_Comm ranks) {
  int size;
  MPI_Comm row;
  MPI_Comm_size(ranks, &size);
  MPI_Cart_create(ranks, 1, &size, &(int){0}, 0, &row);
  return row;
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int first = CELLS * rank / ranks, count = CELLS * (rank + 1) / ranks - first;
  const MPI_Comm rod = in_a_row(MPI_COMM_WORLD);
  double start[CELLS], serial[CELLS] = {0}, parallel[CELLS] = {0}, total, error = 0;
  for (int i = 0; i < CELLS; i++)
    start[i] = pow(sin(0.05 * i), 2);

  // A profiler tells the phases apart by these levels.
  MPI_Pcontrol(1);
  misfit(start + first, count, rod, &total);
  MPI_Pcontrol(2);
  gradient(start + first, parallel + first, count, rod);
  MPI_Pcontrol(0);

  gradient(start, serial, CELLS, in_a_row(MPI_COMM_SELF));
  for (int i = first; i < first + count; i++)
    error = fmax(error, fabs(parallel[i] - serial[i]));
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, rod);
  if (rank == 0)
    printf("The misfit is %.4f. On %d ranks its gradient differs from the serial one by %.1e.\n", total, ranks, error);
  MPI_Finalize();
  return !(error < 1e-12);
}
