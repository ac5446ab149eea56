// ranks: 1
// levels: -O2
// expect-abort: as_integers.c:9:
// expect-abort: `MPI_Bcast`: it sends active floats as integers
#include <mpi.h>

void __enzyme_autodiff(void *, ...);

static void share(double *x) { MPI_Bcast(x, 1, MPI_INT64_T, 0, MPI_COMM_WORLD); }

int main(int argc, char **argv) {
  double x = 1, x_bar = 1;
  MPI_Init(&argc, &argv);
  __enzyme_autodiff((void *)share, &x, &x_bar);
  MPI_Finalize();
}
