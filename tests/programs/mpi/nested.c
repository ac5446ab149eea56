// Each mode over each, against differences of the first derivatives.
// ranks: 3
// levels: -O1
// shadows: auto
#include "ranks.h"

static void f(const double *x, double *y) {
  double own[2] = {x[0] * x[1], sin(x[2])}, theirs[2];
  MPI_Request request;
  MPI_Irecv(theirs, 2, MPI_DOUBLE, PREVIOUS, 3, WORLD, &request);
  MPI_Send(own, 2, MPI_DOUBLE, NEXT, 3, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  theirs[0] *= x[3] * theirs[1];
  MPI_Allreduce(theirs, own, 2, MPI_DOUBLE, MPI_SUM, WORLD);
  *y = own[0] * own[1] * x[4];
}

static void by_reverse(const double *x, double *y) {
  double gradient[INPUTS] = {0}, value, seed = 1;
  __enzyme_autodiff(f, x, gradient, &value, &seed);
  *y = gradient[0] * gradient[2] + gradient[3];
}

static void by_forward(const double *x, double *y) {
  double value;
  __enzyme_fwddiff(f, x, x, &value, y);
}

int main(void) {
  start_ranks(MPI_THREAD_SINGLE);
  CHECK_RANKS(by_reverse, 1e-6, 1e-6);
  CHECK_RANKS(by_forward, 1e-6, 1e-6);
  MPI_Finalize();
}
