// A pointer is copied byte by byte. The lowest byte of its shadow is zero, and its own is not.
#include "check.h"

void __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);
typedef struct { double *link, weight; } Record;
static const double constant = 2;
static volatile unsigned long record_size = sizeof(Record);

static double f(double *x, int is_active) {
  Record from = {is_active ? x : (double *)&constant, x[1]}, to;
  for (unsigned long at = 0; at < record_size; at++)
    ((char *)&to)[at] = ((char *)&from)[at];
  return *to.link * *to.link * to.weight;
}

int main(void) {
  static _Alignas(256) double x[] = {0, 3, 5}, dx[4];
  __enzyme_autodiff(f, x + 1, dx, 1);
  CHECK(dx[0] == 30 && dx[1] == 9);
  CHECK(__enzyme_fwddiff(f, x + 1, dx, 1) == 30 * 30 + 9 * 9);
}
