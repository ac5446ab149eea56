// A float is overwritten byte by byte with another, so for a while its bytes are those of two.
#include "check.h"

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

struct Ring {
  unsigned head, tail;
  unsigned char bytes[2 * sizeof(double) + 3];
};

static void put(struct Ring *ring, double value) {
  for (unsigned i = 0; i < sizeof value; i++)
    ring->bytes[ring->head++ % sizeof ring->bytes] = ((unsigned char *)&value)[i];
}

static void take(struct Ring *ring, double *value) {
  for (unsigned i = 0; i < sizeof *value; i++)
    ((unsigned char *)value)[i] = ring->bytes[ring->tail++ % sizeof ring->bytes];
}

static double delayed(double x) {
  struct Ring ring = {0};
  double latest = x;
  put(&ring, 0.5);
  for (int i = 0; i < 3; i++)
    put(&ring, x * x * i), take(&ring, &latest);
  return latest * x;
}

int main(void) {
  CHECK_CLOSE(__enzyme_autodiff((void *)delayed, 2.0), 12, 0);
  CHECK_CLOSE(__enzyme_fwddiff((void *)delayed, 2.0, 1.0), 12, 0);
}
