// Numerical kernels that overwrite the caller's array, whose final state must survive the reverse sweep.
#include "../gradient_check.h"

static double heat_with_swapped_buffers(double *x, int n) {
  double spare[8], *now = x, *next = spare;
  for (int step = 0; step < n - 1; step++) {
    for (int i = 0; i < n; i++) next[i] = now[i] + 0.1 * now[i] * (now[(i + 1) % n] - now[(i + n - 1) % n]);
    double *old = now;
    now = next, next = old;
  }
  return now[2] * now[5];
}
CHECK_GRADIENT(heat_with_swapped_buffers)

static double matrix_recurrence(double *x, int n) {
  const int size = n / 4;
  double *state = x + size * size, next[2];
  for (int step = 0; step < 6; step++) {
    for (int i = 0; i < size; i++) {
      next[i] = x[6 + i];
      for (int j = 0; j < size; j++) next[i] += x[i * size + j] * state[j];
    }
    memcpy(state, next, size * sizeof *next);
  }
  return state[0] * state[1];
}
CHECK_GRADIENT(matrix_recurrence)

static double gauss_seidel(double *x, int n) {
  for (int sweep = 0; sweep < 4; sweep++)
    for (int i = 1; i < n - 1; i++) x[i] = 0.5 * (x[i - 1] * x[i + 1] + x[i] * x[i]);
  return x[3];
}
CHECK_GRADIENT(gauss_seidel)

static double insertion_sort(double *x, int n) {
  double moved = 0;
  for (int i = 1; i < n; i++) {
    const double held = x[i];
    int j = i;
    for (; j > 0 && x[j - 1] > held; j--) x[j] = x[j - 1], moved += x[j] * held;
    x[j] = held;
  }
  return moved;
}
CHECK_GRADIENT(insertion_sort)

static double lu_with_pivoting(double *x, int n) {
  const int size = n / 2;
  double a[size][size], determinant = 1;
  for (int i = 0; i < size * size; i++) a[i / size][i % size] = x[i * 3 % n] + x[i / 2] * x[i % 5];
  for (int k = 0; k < size; k++) {
    int pivot = k;
    for (int i = k + 1; i < size; i++)
      if (fabs(a[i][k]) > fabs(a[pivot][k])) pivot = i;
    if (pivot != k) {
      double row[size], held = x[k];
      memcpy(row, a[k], sizeof row), memcpy(a[k], a[pivot], sizeof row), memcpy(a[pivot], row, sizeof row);
      x[k] = x[pivot], x[pivot] = held, determinant = -determinant;
    }
    for (int i = k + 1; i < size; i++) {
      a[i][k] /= a[k][k];
      for (int j = k + 1; j < size; j++) a[i][j] -= a[i][k] * a[k][j];
      x[i] -= a[i][k] * x[k];
    }
    determinant *= a[k][k];
  }
  return determinant;
}
CHECK_GRADIENT(lu_with_pivoting)

static double scatter_with_repeats(double *x, int n) {
  int target[8] = {3, 3, 0, 3, 4, 0, 7, 7};
  for (int round = 0; round < 2; round++)
    for (int i = 0; i < n; i++) x[target[i]] *= x[i], target[i] = (target[i] + i) % n;
  return x[3];
}
CHECK_GRADIENT(scatter_with_repeats)

static NOINLINE void multiply(double *restrict out, const double *restrict in, int n) {
  for (int i = 0; i < n; i++) out[i] *= in[i];
}
static double restrict_with_roles_exchanged(double *x, int n) {
  for (int round = 0; round < 2; round++) multiply(x, x + n / 2, n / 2), multiply(x + n / 2, x, n / 2);
  return x[0];
}
CHECK_GRADIENT(restrict_with_roles_exchanged)

static double read_then_clobbered_by_alias(double *x, int n) {
  double *alias = x + (n - 8), total = 0;
  for (int i = 0; i < n; i++) total += x[i] * x[n - 1 - i] * x[0], alias[i] = 2;
  return total;
}
CHECK_GRADIENT(read_then_clobbered_by_alias)

int main(void) { return 0; }
