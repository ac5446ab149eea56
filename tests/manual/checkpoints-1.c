#include "1"
#include "check.h"
#include <math.h>

static void advance(double *position, double *velocity, int n) {
  for (int i = 0; i < n; i++)
    position[i] += 0.01 * (velocity[i] -= 0.01 * sin(position[i]));
}

static double simulate(double start, int n, int steps) {
  double position[8] = {start}, velocity[8] = {0};
#include "2"
  return position[0];
}

int main(void) {
  double start = 1;
  CHECK_CLOSE(__enzyme_autodiff((void *)simulate, start, 8, 1000), CENTRAL_DIFFERENCE(simulate(start, 8, 1000), start),
              1e-6);
}
