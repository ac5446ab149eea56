// Nonlinear diffusion around a ring of ranks, each with the same number of cells. Prints the most that any rank's
// gradient adds to its memory, and the most messages that it sends beyond the primal's.
#include <enzyme/enzyme.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum { CELLS = 20000, STEPS = 200 };

long sent_messages(void);
int rank, ranks;

static double energy(const double *start) {
  double now[CELLS + 2], next[CELLS], own = 0, total;
  const int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
  memcpy(now + 1, start, sizeof next);
  for (int step = 0; step < STEPS; step++) {
    MPI_Request requests[4];
    MPI_Irecv(now, 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, requests);
    MPI_Irecv(now + CELLS + 1, 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, requests + 1);
    MPI_Isend(now + CELLS, 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, requests + 2);
    MPI_Isend(now + 1, 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, requests + 3);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    for (int i = 1; i <= CELLS; i++)
      next[i - 1] = now[i] + 0.1 * (1 + now[i] * now[i]) * (now[i - 1] - 2 * now[i] + now[i + 1]);
    memcpy(now + 1, next, sizeof next);
  }
  for (int i = 1; i <= CELLS; i++)
    own += now[i] * now[i];
  MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return total;
}

static long peak_kilobytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int main(int argc, char **argv) {
  static double start[CELLS], slopes[CELLS];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int i = 0; i < CELLS; i++)
    start[i] = sin(0.1 * i + rank);
  energy(start);
  const long primal = sent_messages(), before = peak_kilobytes();
  __enzyme_autodiff((void *)energy, start, slopes);
  long most[] = {peak_kilobytes() - before, sent_messages() - 2 * primal};
  MPI_Allreduce(MPI_IN_PLACE, most, 2, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0)
    printf("On %2d ranks, a rank's tape takes %.1f MB, and it sends %ld adjoints.\n", ranks, most[0] / 1024.0, most[1]);
  MPI_Finalize();
}
