// memcpy, memmove and memset: overlapping, partial, empty, and from constant tables.
#include "../gradient_check.h"

static double weigh(const double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) total += (i + 1) * x[i] * x[(i + 1) % n];
  return total;
}

static double overlap_both_ways(double *x, int n) {
  double total = 0;
  for (int shift = -2; shift <= 2; shift++) {
    memmove(x + 2 + shift, x + 2, (n - 4) * sizeof *x);
    total += weigh(x, n);
    x[3] *= x[7];
  }
  return total;
}
CHECK_GRADIENT(overlap_both_ways)

static double small_fixed_overlap(double *x, int n) {
  memmove(x + 1, x, 2 * sizeof *x);
  const double first = weigh(x, n);
  memmove(x + 3, x + 4, 4 * sizeof *x);
  memmove(x + n - 8, x, sizeof *x);
  return first * weigh(x, n);
}
CHECK_GRADIENT(small_fixed_overlap)

static double cleared_and_filled(double *x, int n) {
  const double before = weigh(x, n);
  memset(x + 1, 0, n / 4 * sizeof *x);
  memset(x + 5, 0x3f, sizeof *x);
  memset(x, 0, n - 8);
  memcpy(x + 6, x, n - 8);
  return before * weigh(x, n);
}
CHECK_GRADIENT(cleared_and_filled)

static double from_constant_tables(double *x, int n) {
  static const double defaults[2][3] = {{1, 2, 3}, {0.5, 0.25, 0.125}};
  double work[8], total = 0;
  for (int round = 0; round < 3; round++) {
    memcpy(work, x, sizeof work);
    memcpy(work + round, round == 1 ? x + 4 : defaults[round / 2], (n - 5) * sizeof *x);
    total += weigh(work, n);
  }
  memcpy(x + 2, defaults[1], sizeof defaults[1]);
  return total;
}
CHECK_GRADIENT(from_constant_tables)

static double part_of_a_struct(double *x, int n) {
  struct State { int step; double position[2]; long seed; double speed[2]; } a = {1, {x[0], x[1]}, 7, {x[2], x[3]}},
                                                                             b = {2, {x[4], x[5]}, 9, {x[6], x[7]}};
  memcpy(&b.position[1], &a.position[1], 3 * n);
  memset(&a, 0, 2 * n);
  return weigh(a.position, 2) + weigh(b.position, 2) * weigh(b.speed, 2) * b.seed + a.position[1] * a.speed[0];
}
CHECK_GRADIENT(part_of_a_struct)

static double through_a_message(double *x, int n) {
  unsigned char message[128], *end = message;
  int count;
  double received[8];
  memcpy(end, &n, sizeof n), end += sizeof n;
  for (int i = 0; i < n; i++) memcpy(end, &x[n - 1 - i], sizeof *x), end += sizeof *x;
  memcpy(&count, message, sizeof count);
  memcpy(received, message + sizeof count, count * sizeof *x);
  return weigh(received, count);
}
CHECK_GRADIENT(through_a_message)

int main(void) { return 0; }
