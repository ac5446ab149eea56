// Checks the derivatives of a function of all ranks, against central differences of the sum over those ranks.
#include "check.h"
#include <math.h>
#include <mpi.h>

extern int enzyme_const, enzyme_width;
void __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);

#define WORLD MPI_COMM_WORLD
#define NEXT ((rank + 1) % ranks)
#define PREVIOUS ((rank + ranks - 1) % ranks)

enum { INPUTS = 6, LANES = 2 };
static int rank, ranks;

static void start_ranks(int level) {
  int provided;
  MPI_Init_thread(NULL, NULL, level, &provided);
  CHECK(provided >= level);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
}

static double over_ranks(double term) {
  MPI_Allreduce(MPI_IN_PLACE, &term, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  return term;
}

static double direction(int lane, int i) { return cos(1.3 * i + 2.1 * rank + lane); }

static double *moved(double *x, int lane, double step) {
  for (int i = 0; i < INPUTS; i++)
    x[i] = 1 + 0.5 * sin(i + 1.7 * rank) + step * direction(lane, i);
  return x;
}

static double along(int lane, const double *gradient) {
  double sum = 0;
  for (int i = 0; i < INPUTS; i++)
    sum += gradient[i] * direction(lane, i);
  return over_ranks(sum);
}

// `f` takes the inputs and the place of its output. Each mode is run for one direction, and for two at once.
#define CHECK_RANKS(f, step, tolerance)                                                                                \
  do {                                                                                                                 \
    double x[INPUTS], y, above, slopes[LANES], tangents[LANES][INPUTS], bars[3][INPUTS] = {0}, ends[] = {1, 1, 3};     \
    for (int lane = 0; lane < LANES; lane++) {                                                                         \
      f(moved(x, lane, step), &above), f(moved(x, lane, -step), &y);                                                   \
      slopes[lane] = over_ranks(above - y) / (2 * step);                                                               \
      for (int i = 0; i < INPUTS; i++)                                                                                 \
        tangents[lane][i] = direction(lane, i);                                                                        \
    }                                                                                                                  \
    CHECK(fabs(slopes[0]) > 1e-4);                                                                                     \
    __enzyme_autodiff(f, moved(x, 0, 0), bars[0], &y, ends);                                                           \
    CHECK_CLOSE(along(0, bars[0]), slopes[0], tolerance);                                                              \
    __enzyme_autodiff(f, enzyme_width, 2, x, bars[1], bars[2], &y, ends + 1, ends + 2);                                \
    CHECK_CLOSE(along(0, bars[1]), slopes[0], tolerance);                                                              \
    CHECK_CLOSE(along(1, bars[2]), 3 * slopes[1], tolerance);                                                          \
    __enzyme_fwddiff(f, x, tangents[1], &y, ends);                                                                     \
    CHECK_CLOSE(over_ranks(ends[0]), slopes[1], tolerance);                                                            \
    __enzyme_fwddiff(f, enzyme_width, 2, x, tangents[0], tangents[1], &y, ends, ends + 1);                             \
    CHECK_CLOSE(over_ranks(ends[0]), slopes[0], tolerance);                                                            \
    CHECK_CLOSE(over_ranks(ends[1]), slopes[1], tolerance);                                                            \
    f(x, &above);                                                                                                      \
    CHECK_CLOSE(y, above, 1e-12);                                                                                      \
  } while (0)
