// Threads copy a shared integer that nothing tells from the floats around it.
// flags: -fopenmp
#include <stdlib.h>
#include "teams.h"

struct Label {
  int kind, weight;
};

static volatile int gap = 16;

static double labelled_squares(double *x, int n) {
  char *arena = malloc(1024);
  struct Label *model = (struct Label *)(arena + gap), *labels = (struct Label *)(arena + 2 * gap);
  double *values = (double *)(arena + 16 * gap), sum = 0;
  model->weight = 3;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    labels[i].weight = model->weight;
    values[i] = x[i] * x[1];
  }
  for (int i = 0; i < n; i++) sum += labels[i].weight * values[i] * values[i];
  free(arena);
  return sum;
}
CHECK_IN_TEAMS(labelled_squares)

int main(void) { return 0; }
