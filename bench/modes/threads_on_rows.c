// The log-sum-exp of each row of a matrix. Each number is one thread's.
// flags: -fopenmp
enum { ROWS = 1000, COLUMNS = 400, INPUTS = ROWS * COLUMNS };
#include "threads.h"

static void setup(void) {}

static double objective(const double *x) {
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < ROWS; i++) {
    double sum = 0;
    for (int j = 0; j < COLUMNS; j++)
      sum += exp(x[i * COLUMNS + j]);
    total += log(sum);
  }
  return total;
}
