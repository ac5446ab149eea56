// What has no rule is harmless if no derivative needs its result.
#include <stdint.h>
#include "gradient_check.h"

static uint64_t checksum;

static double hashed(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    total += x[i] * x[i] * i;
    uint64_t bits;
    memcpy(&bits, &total, sizeof bits);
    checksum = (checksum ^ bits) * 0x100000001b3 + __builtin_popcountll(bits);
  }
  return total;
}
CHECK_GRADIENT(hashed)

static double logged(double *x, int n) {
  FILE *log = tmpfile();
  x[0] *= x[1];
  fwrite(x, sizeof *x, n, log);
  fclose(log);
  return x[0] * x[n - 1];
}
CHECK_GRADIENT(logged)

int main(void) { return checksum == 0; }
