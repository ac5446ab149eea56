// The gradient of a long wave simulation on two ranks with OpenMP, from snapshots within 400 MB on each.
// Each rank has 512 x 1024 cells and takes 12,000 steps. At one double for each, the whole tape would take 100 GB.
#include <enzyme/enzyme.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

int rows = 512, columns = 1024, steps = 12000, rank;

static double received_energy(const double *slowness) {
  const int n = columns, cells = (rows + 2) * n, edge = rank ? n : rows * n, halo = rank ? 0 : (rows + 1) * n;
  double *block = calloc(2 * cells, sizeof *block), *now = block, *old = block + cells, energy = 0;
  for (int t = 0; t < steps; t++) {
    __enzyme_checkpoint_within(400000000);
    MPI_Sendrecv(now + edge, n, MPI_DOUBLE, 1 - rank, 0, now + halo, n, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
#pragma omp parallel for
    for (int i = 1; i <= rows; i++)
      for (int j = 1; j < n - 1; j++) {
        const double *u = now + i * n + j;
        old[i * n + j] = 2 * u[0] - old[i * n + j] + (u[-1] + u[1] + u[-n] + u[n] - 4 * u[0]) / slowness[i * n + j];
      }
    double *const newest = old;
    old = now, now = newest;
    now[cells / 2 + 300] += rank ? 0 : sin(0.05 * t) * exp(-1e-5 * t * t);
    energy += now[cells / 2 + 100] * now[cells / 2 + 100];
  }
  free(block);
  return energy;
}

static double summed(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return own;
}

static double *uniform(double value) {
  double *field = malloc((rows + 2) * columns * sizeof *field);
  for (int at = 0; at < (rows + 2) * columns; at++)
    field[at] = value;
  return field;
}

int main(int argc, char **argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double *const above = uniform(4 + 1e-6), *const below = uniform(4 - 1e-6), *const middle = uniform(4);
  double *const gradient = uniform(0), slope = 0;
  const double start = MPI_Wtime(), difference = summed(received_energy(above) - received_energy(below)) / 2e-6;
  const double primal = (MPI_Wtime() - start) / 2;
  __enzyme_autodiff((void *)received_energy, middle, gradient);
  for (int at = 0; at < (rows + 2) * columns; at++)
    slope += gradient[at];
  const double error = summed(slope) / difference - 1, ratio = (MPI_Wtime() - start) / primal - 2;
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  const double megabytes = summed(usage.ru_maxrss * 1024e-6);
  if (!rank)
    printf("A long wave: %.1f s; its gradient takes %.1f times that, and %.0f MB in all. The error is %.0e.\n", primal,
           ratio, megabytes, fabs(error));
  MPI_Finalize();
  return !(fabs(error) < 1e-5);
}
