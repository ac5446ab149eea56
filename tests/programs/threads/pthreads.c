// flags: -pthread
#include "both_modes.h"
#include <math.h>
#include <pthread.h>

typedef struct {
  double cells[2][N], total;
  pthread_barrier_t barrier;
  pthread_mutex_t mutex;
} Grid;

typedef struct {
  Grid *grid;
  int number;
} Share;

static void *relax(void *argument) {
  const Share *share = argument;
  Grid *grid = share->grid;
  for (int step = 0; step < 4; step++) {
    for (int i = share->number; i < N; i += THREADS)
      grid->cells[1 - step % 2][i] = sin(grid->cells[step % 2][i] + grid->cells[step % 2][(i + 1) % N]);
    pthread_barrier_wait(&grid->barrier);
  }
  pthread_mutex_lock(&grid->mutex);
  grid->total += grid->cells[0][share->number] * grid->cells[0][7];
  pthread_mutex_unlock(&grid->mutex);
  double *result = malloc(sizeof *result);
  *result = grid->cells[0][N - 1 - share->number];
  return result;
}

static void stencil(const double *x, double *y) {
  Grid grid = {.mutex = PTHREAD_MUTEX_INITIALIZER};
  Share shares[THREADS];
  pthread_t threads[THREADS];
  for (int i = 0; i < N; i++)
    grid.cells[0][i] = x[i];
  pthread_barrier_init(&grid.barrier, NULL, THREADS);
  for (int t = 0; t < THREADS; t++) {
    shares[t] = (Share){&grid, t};
    pthread_create(threads + t, NULL, relax, shares + t);
  }
  double product = x[0] * x[1];
  for (int t = 0; t < THREADS; t++) {
    void *result;
    pthread_join(threads[t], &result);
    product *= 1 + *(double *)result;
    free(result);
  }
  pthread_barrier_destroy(&grid.barrier);
  *y = product + grid.total;
}

int main(void) { CHECK_BOTH(stencil) }
