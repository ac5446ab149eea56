// The energy of springs between nodes that are named by index. Any thread may read any node.
// flags: -fopenmp
enum { NODES = 100000, SPRINGS = 4 * NODES, INPUTS = 2 * NODES };
#include "threads.h"

static int ends[SPRINGS][2];

static void setup(void) {
  for (int i = 0; i < SPRINGS; i++)
    ends[i][0] = i / 4, ends[i][1] = (i / 4 + (int)uniform(1, 300)) % NODES;
}

static double objective(const double *x) {
  double energy = 0;
#pragma omp parallel for reduction(+ : energy)
  for (int i = 0; i < SPRINGS; i++) {
    const double *from = x + 2 * ends[i][0], *to = x + 2 * ends[i][1];
    const double length = sqrt((to[0] - from[0]) * (to[0] - from[0]) + (to[1] - from[1]) * (to[1] - from[1]));
    energy += (length - 1) * (length - 1) + from[0];
  }
  return energy;
}
