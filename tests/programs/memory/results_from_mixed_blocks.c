// Results are copied to the caller's array from a block that also holds pointers.
#include <stdlib.h>
#include "../gradient_check.h"

static NOINLINE double **new_matrix(int n) {
  double **rows = malloc(n * (sizeof *rows + n * sizeof **rows));
  for (int i = 0; i < n; i++) rows[i] = (double *)(rows + n) + i * n;
  return rows;
}

static double matrix_in_one_block(double *x, int n) {
  double **rows = new_matrix(n);
  for (int i = 0; i < n * n; i++) rows[i / n][i % n] = x[i % n];
  for (int i = 1; i < n; i++)
    for (int k = 0; k < n; k++) rows[i][k] = sin(rows[i][k] + rows[i - 1][(k + 1) % n]);
  memcpy(x, rows[n - 1], n / 2 * sizeof *x);
  memmove(x + n / 2, &rows[1][1], n / 2 * sizeof *x);
  const double corner = rows[2][3];
  free(rows);
  return corner;
}

union Block {
  union Block *next;
  double values[4];
};

static union Block pool[4], *spare;
static int used;

static double *take(void) {
  union Block *block = spare ? spare : &pool[used++];
  spare = spare ? spare->next : NULL;
  return block->values;
}

static void give_back(double *values) {
  ((union Block *)values)->next = spare;
  spare = (union Block *)values;
}

static double free_list(double *x, int n) {
  spare = NULL, used = 0;
  double *state = take();
  for (int i = 0; i < n / 2; i++) state[i] = x[i];
  for (int step = 0; step < n; step++) {
    double *next = take();
    for (int i = 0; i < 4; i++) next[i] = sin(state[i] + x[4 + i]);
    give_back(state);
    state = next;
  }
  memcpy(x, state, n / 2 * sizeof *x);
  return state[1] * state[2];
}

CHECK_GRADIENT(matrix_in_one_block)
CHECK_GRADIENT(free_list)

int main(void) {}
