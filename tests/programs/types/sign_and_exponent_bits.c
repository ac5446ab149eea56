// Sign changes made with bit operations, which libraries use for fabs, negation and copysign.
#include <stdint.h>
#include "../gradient_check.h"

static NOINLINE uint64_t bits_of(double value) { uint64_t bits; memcpy(&bits, &value, 8); return bits; }
static NOINLINE double from_bits(uint64_t bits) { double value; memcpy(&value, &bits, 8); return value; }
static const uint64_t sign = 1ull << 63;

static double cleared_and_flipped(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) total += from_bits(bits_of(x[i]) & ~sign) * from_bits(bits_of(x[0]) ^ sign) + from_bits(bits_of(x[i]) | sign);
  return total;
}
CHECK_GRADIENT(cleared_and_flipped)

static double sign_of_another(double *x, int n) {
  double total = 0;
  for (int i = 1; i < n; i++) total += from_bits((bits_of(x[i]) & ~sign) | (bits_of(x[i - 1]) & sign));
  return total;
}
CHECK_GRADIENT(sign_of_another)

static double power_of_two_built(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    const long whole = lrint(3 * x[i]);
    total += from_bits((uint64_t)(whole + 1023) << 52) * exp2(3 * x[i] - whole);
  }
  return total;
}
CHECK_GRADIENT(power_of_two_built)

int main(void) { return 0; }
