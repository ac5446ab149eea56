// A sum with a magic number rounds, and any other large sum does not.
#include "check.h"

double __enzyme_autodiff(void *, ...);
typedef float Floats __attribute__((vector_size(16)));

static double whole(double x) { return (x + 0x1.8p52) - 0x1.8p52; }
static double sixteenths(double x) { return ((float)x + 0x1.8p23f / 16) - 0x1.8p23f / 16; }
static double extended(double x) { return (x + 0x1.8p63L / 128) - 0x1.8p63L / 128; }
static double negative(double x) { return (x - 0x1p52) + 0x1p52; }

static double in_lanes(double x) {
  const Floats rounded = ((Floats){x, 2 * x, 0, 0} + 0x1.8p23f) + -0x1.8p23f;
  return rounded[0] + rounded[1];
}

static double through_memory(double x) {
  volatile double sum = x + 0x1.8p52;
  return sum - 0x1.8p52;
}

static double by(double x, const double *number) { return (x + *number) - *number; }
static double offset(double x) { return (float)x + 0x1p23f; }
static double large_but_plain(double x) { return (x + 1e15) - 1e15; }

static double compensated(double start) {
  double sum = start, lost = 0;
  for (int i = 0; i < 3; i++) {
    const double term = start * 0x1p-60 - lost, next = sum + term;
    lost = (next - sum) - term;
    sum = next;
  }
  return lost;
}

int main(void) {
  extern int enzyme_const;
  CHECK(__enzyme_autodiff((void *)whole, 2.3) == 0);
  CHECK(__enzyme_autodiff((void *)sixteenths, 2.3) == 0);
  CHECK(__enzyme_autodiff((void *)extended, 2.3) == 0);
  CHECK(__enzyme_autodiff((void *)negative, 2.3) == 0);
  CHECK(__enzyme_autodiff((void *)in_lanes, 2.3) == 0);
  CHECK(__enzyme_autodiff((void *)through_memory, 2.3) == 0);
  const double numbers[] = {0x1.8p52, 0x1.8p45, -0x1p52, 1, 1e15, 0x1.4p52};
  for (int i = 0; i < 6; i++)
    CHECK(__enzyme_autodiff((void *)by, 2.3, enzyme_const, numbers + i) == (i >= 3));
  CHECK(__enzyme_autodiff((void *)offset, 4000.0) == 1);
  CHECK(__enzyme_autodiff((void *)large_but_plain, 2.3) == 1);
  CHECK(__enzyme_autodiff((void *)compensated, 0x1p52) == 0);
}
