// Passive memory that a derivative depends on is overwritten afterwards by the C library or a callee.
#include <errno.h>
#include "../gradient_check.h"

static double text_overwritten(double *x, int n) {
  char digits[16] = "3141592";
  double total = 0;
  for (int i = 0; i < n; i++) {
    total += digits[i % 3] * x[i] * x[i] / 50;
    if (i % 2) snprintf(digits, sizeof digits, "%d", 977 * i);
    else strcpy(digits + 1, "85");
  }
  return total;
}
CHECK_GRADIENT(text_overwritten)

static double errno_decides(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    errno = 0;
    strtol(i % 2 ? "99999999999999999999999" : "1", NULL, 10);
    total += errno * x[i] * x[i];
  }
  errno = 0;
  return total;
}
CHECK_GRADIENT(errno_decides)

static double seed_advanced(double *x, int n) {
  unsigned seed = 5;
  unsigned short state[3] = {1, 2, 3};
  double total = 0;
  for (int i = 0; i < n; i++) total += x[seed % n] * x[state[0] % n] * erand48(state), rand_r(&seed);
  return total;
}
CHECK_GRADIENT(seed_advanced)

static double end_pointer_moved(double *x, int n) {
  char *cursor = "1.5 2.5 3.5 4.5 5.5 6.5 7.5 8.5";
  double total = 0;
  for (int i = 0; i < n; i++) total += cursor[1] * x[i] * x[0], total += strtod(cursor, &cursor) * x[i];
  return total;
}
CHECK_GRADIENT(end_pointer_moved)

static double passive_block_freed(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    char *text = strdup(i % 2 ? "abcdefgh" : "12345678");
    double *weights = malloc(n * sizeof *weights);
    for (int k = 0; k < n; k++) weights[k] = i + k;
    for (int k = 0; k < n; k++) total += 0.01 * weights[k] * text[k] * sin(x[k]);
    free(weights), free(text);
  }
  return total;
}
CHECK_GRADIENT(passive_block_freed)

static int descending(const void *a, const void *b) { return *(const int *)b - *(const int *)a; }
static double indices_sorted_later(double *x, int n) {
  int order[8] = {2, 0, 7, 1, 1, 5, 3, 4};
  double total = 0;
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < n; i++) total += x[order[i]] * x[i];
    qsort(order, n, sizeof *order, descending);
  }
  return total;
}
CHECK_GRADIENT(indices_sorted_later)

static double atomic_counter(double *x, int n) {
  static int next;
  double total = 0;
  next = 0;
  for (int i = 0; i < n; i++) total += x[next] * x[n - 1 - __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED) / 2];
  return total;
}
CHECK_GRADIENT(atomic_counter)

int main(void) { return 0; }
