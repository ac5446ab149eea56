// expect-abort: pointer_in_a_float.c:14:10: error: a pointer has been kept in a floating-point variable
#include <string.h>

double __enzyme_autodiff(void *, ...);
static double boxes[2];
static volatile int which;

static double f(double x) {
  double *pointer = &x;
  memcpy(&boxes[0], &pointer, sizeof pointer);
  const double box = boxes[which];
  unsigned long bits;
  memcpy(&bits, &box, sizeof bits);
  return *(double *)bits * x;
}

int main(void) { return __enzyme_autodiff(f, 3.0) != 6; }
