// Masks, blends and sums on the bits of floats, as mathematical libraries write them.
#include <stdint.h>
#include "gradient_check.h"

static uint64_t bits_of(double x) { uint64_t bits; memcpy(&bits, &x, sizeof x); return bits; }
static double from_bits(uint64_t bits) { double x; memcpy(&x, &bits, sizeof x); return x; }

static double blended(double *x, int n) {
  double total = 0;
  for (int i = 1; i < n; i++) {
    const uint64_t mask = -(uint64_t)(x[i] > x[i - 1]), a = bits_of(x[i] * x[0]), b = bits_of(x[i - 1]);
    total += from_bits((a & mask) | (b & ~mask)) * from_bits(a ^ ((a ^ b) & mask));
  }
  return total;
}
CHECK_GRADIENT(blended)

static double mantissas_and_exponents(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    const uint64_t bits = bits_of(x[i]);
    const double mantissa = from_bits((bits & 0x800fffffffffffff) | 0x3fe0000000000000);
    total += mantissa * mantissa * (int)(bits >> 52 & 7) + from_bits(bits + ((uint64_t)i << 52)) * x[0];
    total += from_bits(bits & 0x7ff0000000000000) * x[1];
  }
  return total;
}
CHECK_GRADIENT(mantissas_and_exponents)

static double halves(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    const uint32_t high = bits_of(x[i]) >> 32, low = bits_of(x[i]);
    const double scaled = from_bits((uint64_t)((high & 0xfffff) | 0x3ff00000) << 32 | low);
    const double head = from_bits(bits_of(scaled) & 0xffffffff00000000), tail = scaled - head;
    total += head * head + tail * (scaled + head);
  }
  return total;
}
CHECK_GRADIENT(halves)

static double rounded_by_a_sum(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    const double shifted = 3 * x[i] + 0x1.8p52, whole = shifted - 0x1.8p52;
    total += exp(3 * x[i] - whole) * from_bits((bits_of(shifted) + 1023) << 52);
  }
  return total;
}
CHECK_GRADIENT(rounded_by_a_sum)

static double signs_in_memory(double *x, int n) {
  for (int i = 0; i < n; i++) {
    x[i] *= x[0];
    ((unsigned char *)&x[i])[7] ^= 0x80;
    ((unsigned char *)&x[i / 2])[7] &= 0x7f;
  }
  return x[1] * x[n - 1];
}
CHECK_GRADIENT(signs_in_memory)

struct Record {
  int tag;
  double weight, *link, rest[4];
};

static void flip(double *number) { ((unsigned char *)number)[7] ^= 0x80; }

/* Here the weight is never read as a number: it is only copied. */
static struct Record flipped(struct Record record) {
  flip(&record.weight);
  record.tag = (record.tag + 1) & 3;
  return record;
}

static double a_sign_in_a_copied_record(double *x, int n) {
  const struct Record before = {n & 1, x[0] * x[1], x, {x[2], x[3], x[4]}}, after = flipped(before);
  return after.weight * before.rest[after.tag];
}
CHECK_GRADIENT(a_sign_in_a_copied_record)

static struct Record renumbered(struct Record record) {
  record.tag = (record.tag + 1) & 3;
  return record;
}

/* LLVM turns a part of the copy into a load that claims no alignment. */
static double a_sign_beside_a_copy(double *x, int n) {
  struct Record before = {0, 0.5, x, {x[0] * x[1], x[2]}}, after = renumbered(before);
  flip(&before.rest[1]);
  return after.weight * before.rest[after.tag] * before.rest[0];
}
CHECK_GRADIENT(a_sign_beside_a_copy)

int main(void) { return 0; }
