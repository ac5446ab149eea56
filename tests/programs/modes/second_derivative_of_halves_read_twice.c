// Each half of a float is read once and stored twice, so the inner gradient joins the adjoints of parts.
#include <stdint.h>
#include <string.h>
#include "check.h"

double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
static volatile int halves = 2, second_is_used = 1;

static __attribute__((noinline)) void copy_twice(char *first, char *second, const char *from) {
  for (int i = 0; i < halves; i++) {
    uint32_t half;
    memcpy(&half, from + 4 * i, 4);
    memcpy(first + 4 * i, &half, 4);
    memcpy(second + 4 * i, &half, 4);
  }
}

static double sixth_power(double x) {
  double square = x * x, copies[2];
  copy_twice((char *)&copies[0], (char *)&copies[1], (char *)&square);
  const double used = copies[second_is_used];
  return used * used * used;
}

static double slope(double x) { return __enzyme_autodiff((void *)sixth_power, x); }

int main(void) {
  const double x = 1.1, want = 30 * x * x * x * x;
  for (second_is_used = 0; second_is_used < 2; second_is_used++) {
    CHECK_CLOSE(__enzyme_fwddiff((void *)slope, x, 1.0), want, 1e-12);
    CHECK_CLOSE(__enzyme_autodiff((void *)slope, x), want, 1e-12);
  }
}
