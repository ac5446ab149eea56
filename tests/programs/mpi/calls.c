// Each call of MPI, in both modes, against central differences of the sum over all ranks.
// ranks: 4
#include "check.h"
#include <math.h>
#include <mpi.h>
#include <string.h>

extern int enzyme_const;
void __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);

enum { RANKS = 4, COUNT = 8, LONG = 40000 };
#define WORLD MPI_COMM_WORLD
#define NEXT ((rank + 1) % RANKS)
#define PREVIOUS ((rank + RANKS - 1) % RANKS)

static void mix(double *x, const double *y, int count) {
  for (int i = 0; i < count; i++)
    x[i % COUNT] = x[i % COUNT] * cos(y[i]) + y[i] / 2;
}

static void blocking(double *x, int rank) {
  double y[3];
  for (int turn = 0; turn < 2; turn++)
    if (turn == rank % 2)
      rank < 2 ? MPI_Send(x, 2, MPI_DOUBLE, NEXT, 1, WORLD) : MPI_Ssend(x, 2, MPI_DOUBLE, NEXT, 1, WORLD);
    else
      MPI_Recv(y, 3, MPI_DOUBLE, PREVIOUS, 1, WORLD, MPI_STATUS_IGNORE);
  mix(x, y, 2);
  MPI_Bsend(x + 1, 3, MPI_DOUBLE, PREVIOUS, 2, WORLD);
  MPI_Recv(y, 3, MPI_DOUBLE, NEXT, 2, WORLD, MPI_STATUS_IGNORE);
  mix(x + 0, y, 3);
}

// One rank sends constants, and the first rank is still receiving when the last has begun its reverse sweep.
static void any_source(double *x, int rank) {
  static const double constants[3] = {1, 2, 3};
  if (rank == 3)
    MPI_Recv(x + 4, 2, MPI_DOUBLE, 0, 9, WORLD, MPI_STATUS_IGNORE);
  else if (rank)
    MPI_Send(rank == 2 ? constants : x, rank + 1, MPI_DOUBLE, 0, 10 + rank, WORLD);
  else
    MPI_Send(x, 2, MPI_DOUBLE, 3, 9, WORLD);
  for (int i = 0; i < 2 && !rank; i++) {
    double y[4];
    MPI_Status status;
    int count;
    MPI_Recv(y, 4, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    CHECK(count == status.MPI_SOURCE + 1 && status.MPI_TAG == 10 + status.MPI_SOURCE);
    x[status.MPI_SOURCE] *= y[count - 1];
  }
}

// Messages this long are not sent before their receive is posted.
static void exchanges(double *x, int rank) {
  double *wide = malloc(2 * LONG * sizeof *wide);
  for (int i = 0; i < LONG; i++)
    wide[i] = x[i % COUNT];
  MPI_Sendrecv(wide, LONG, MPI_DOUBLE, NEXT, 0, wide + LONG, LONG, MPI_DOUBLE, PREVIOUS, 0, WORLD, MPI_STATUS_IGNORE);
  mix(x, wide + 2 * LONG - 5, 5);
  MPI_Sendrecv_replace(x + 2, 4, MPI_DOUBLE, rank ? rank - 1 : MPI_PROC_NULL, 0,
                       rank < RANKS - 1 ? rank + 1 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
  free(wide);
}

// Three messages have one envelope, and complete out of order.
static void nonblocking(double *x, int rank) {
  double y[COUNT];
  int theirs, index;
  MPI_Request receives[4], sends[4];
  for (int i = 0; i < 3; i++) {
    MPI_Irecv(y + 2 * i, 2, MPI_DOUBLE, i ? PREVIOUS : MPI_ANY_SOURCE, 5, WORLD, receives + i);
    MPI_Isend(x + i, 2, MPI_DOUBLE, NEXT, 5, WORLD, sends + i);
  }
  MPI_Irecv(&theirs, 1, MPI_INT, PREVIOUS, 6, WORLD, receives + 3);
  MPI_Isend(&rank, 1, MPI_INT, NEXT, 6, WORLD, sends + 3);
  MPI_Wait(receives + 2, MPI_STATUS_IGNORE);
  do
    MPI_Waitany(4, receives, &index, MPI_STATUS_IGNORE);
  while (index != MPI_UNDEFINED);
  MPI_Waitall(4, sends, MPI_STATUSES_IGNORE);
  CHECK(theirs == PREVIOUS);
  mix(x, y, 6);
}

static void reductions(double *x, int rank) {
  double y[COUNT] = {0};
  MPI_Bcast(x, 2, MPI_DOUBLE, 1, WORLD);
  MPI_Reduce(x + 1, y, 3, MPI_DOUBLE, MPI_SUM, 2, WORLD);
  MPI_Reduce(rank ? x + 3 : MPI_IN_PLACE, x + 3, 2, MPI_DOUBLE, MPI_MIN, 0, WORLD);
  MPI_Barrier(WORLD);
  MPI_Allreduce(x, y + 3, 4, MPI_DOUBLE, MPI_MAX, WORLD);
  mix(x, y, 7);
  MPI_Allreduce(MPI_IN_PLACE, x + 5, 2, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void distributions(double *x, int rank) {
  double y[COUNT] = {0};
  MPI_Gather(x, 2, MPI_DOUBLE, y, 2, MPI_DOUBLE, 1, WORLD);
  mix(x, y, COUNT);
  MPI_Scatter(x, 2, MPI_DOUBLE, y, 2, MPI_DOUBLE, 3, WORLD);
  mix(x, y, 2);
  MPI_Allgather(x + 3, 2, MPI_DOUBLE, y, 2, MPI_DOUBLE, WORLD);
  mix(x, y, COUNT);
  MPI_Alltoall(x, 2, MPI_DOUBLE, y, 2, MPI_DOUBLE, WORLD);
  mix(x, y, COUNT);
  MPI_Gather(rank == 2 ? MPI_IN_PLACE : y, 1, MPI_DOUBLE, x, 1, MPI_DOUBLE, 2, WORLD);
  MPI_Scatter(x, 1, MPI_DOUBLE, rank == 1 ? MPI_IN_PLACE : x + 7, 1, MPI_DOUBLE, 1, WORLD);
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, x, 2, MPI_DOUBLE, WORLD);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, x + 2, 1, MPI_DOUBLE, WORLD);
}

static void in_halves(double *x, int rank) {
  MPI_Comm half;
  float narrow[2] = {x[0] / 64, x[1] / 64}, sums[2];
  MPI_Comm_split(WORLD, rank % 2, -rank, &half);
  MPI_Allreduce(narrow, sums, 2, MPI_FLOAT, MPI_SUM, half);
  MPI_Sendrecv_replace(sums, 1, MPI_FLOAT, rank / 2, 0, rank / 2, 0, half, MPI_STATUS_IGNORE);
  MPI_Comm_free(&half);
  x[2] *= 64 * sums[0], x[3] = 64 * sums[1];
}

typedef void Function(double *, int), Derivative(double *, double *, int);

static void fill(double *x, int rank, double phase) {
  for (int i = 0; i < COUNT; i++)
    x[i] = sin(phase + i * i + 17 * rank);
}

static double inner_product(const double *one, const double *other) {
  double sum = 0;
  for (int i = 0; i < COUNT; i++)
    sum += one[i] * other[i];
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  return sum;
}

static void check(const char *name, Function *f, Derivative *tangent, Derivative *gradient, double step, int rank) {
  double x[COUNT], direction[COUNT], seed[COUNT], shadow[COUNT], ends[3];
  fill(direction, rank, 2), fill(seed, rank, 3);
  for (int side = 0; side < 3; side++) {
    fill(x, rank, 1);
    for (int i = 0; i < COUNT; i++)
      x[i] += (side - 1) * step * direction[i];
    f(x, rank);
    ends[side] = inner_product(x, seed);
  }
  for (int is_reverse = 0; is_reverse < 2; is_reverse++) {
    fill(x, rank, 1);
    (is_reverse ? gradient : tangent)(x, memcpy(shadow, is_reverse ? seed : direction, sizeof shadow), rank);
    check_close(inner_product(x, seed), ends[1], 1e-12, name, "value", is_reverse);
    check_close(inner_product(shadow, is_reverse ? direction : seed), (ends[2] - ends[0]) / (2 * step), step, name,
                "derivative", is_reverse);
  }
}

#define FUNCTIONS(ROW)                                                                                          \
  ROW(blocking, 1e-6) ROW(any_source, 1e-6) ROW(exchanges, 1e-6) ROW(nonblocking, 1e-6) ROW(reductions, 1e-6)   \
  ROW(distributions, 1e-6) ROW(in_halves, 1e-3)
#define DEFINE(f, step)                                                                                         \
  static void f##_tangent(double *x, double *shadow, int rank) { __enzyme_fwddiff((void *)f, x, shadow, rank); } \
  static void f##_gradient(double *x, double *shadow, int rank) { __enzyme_autodiff((void *)f, x, shadow, rank); }
FUNCTIONS(DEFINE)

int main(int argc, char **argv) {
  static char attached[4096];
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Buffer_attach(attached, sizeof attached);
#define RUN(f, step) check(#f, f, f##_tangent, f##_gradient, step, rank);
  FUNCTIONS(RUN)
  MPI_Finalize();
}
