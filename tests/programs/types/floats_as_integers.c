// Doubles that travel as words, halves or bytes, and come back unchanged.
#include <stdint.h>
#include "../gradient_check.h"

static NOINLINE uint64_t bits_of(double value) { uint64_t bits; memcpy(&bits, &value, 8); return bits; }
static NOINLINE double from_bits(uint64_t bits) { union { uint64_t bits; double value; } u = {bits}; return u.value; }

static double words_in_an_array(double *x, int n) {
  uint64_t words[8], chosen = bits_of(1.5);
  double total = 0;
  for (int i = 0; i < n; i++) words[i] = bits_of(x[i] * x[0]);
  for (int i = 0; i < n; i++) {
    total += from_bits(chosen) * x[i];
    chosen = i % 3 ? words[n - 1 - i] : chosen;
  }
  return total;
}
CHECK_GRADIENT(words_in_an_array)

static NOINLINE void copy_bytes(void *to, const void *from, size_t size) {
  for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i];
}
static double byte_loop(double *x, int n) {
  double copy[8];
  int count;
  copy_bytes(&count, &n, sizeof n), copy_bytes(copy, x, count * sizeof *x);
  copy[1] *= copy[2];
  copy_bytes(x + 3, copy, 2 * sizeof *x);
  return copy[1] * x[4] * copy[7];
}
CHECK_GRADIENT(byte_loop)

static NOINLINE void swap_bytes(void *a, void *b, size_t size) {
  for (unsigned char *p = a, *q = b; size--; p++, q++) { const unsigned char t = *p; *p = *q, *q = t; }
}
static double generic_selection_sort(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    int least = i;
    for (int j = i + 1; j < n; j++) if (x[j] < x[least]) least = j;
    total += x[i] * x[least];
    swap_bytes(x + i, x + least, sizeof *x);
  }
  return total;
}
CHECK_GRADIENT(generic_selection_sort)

static double big_endian_and_back(double *x, int n) {
  uint64_t wire[8];
  double total = 0;
  for (int i = 0; i < n; i++) wire[i] = __builtin_bswap64(bits_of(x[i]));
  for (int i = 0; i < n; i++) total += x[i] * from_bits(__builtin_bswap64(wire[(i + 1) % n]));
  return total;
}
CHECK_GRADIENT(big_endian_and_back)

static double halves_by_shifting(double *x, int n) {
  uint32_t high[8], low[8];
  double total = 0;
  for (int i = 0; i < n; i++) high[i] = bits_of(x[i]) >> 32, low[i] = bits_of(x[i]);
  for (int i = 0; i < n; i++) total += x[n - 1 - i] * from_bits((uint64_t)high[i] << 32 | low[i]);
  return total;
}
CHECK_GRADIENT(halves_by_shifting)

static double halves_in_a_union(double *x, int n) {
  union { double value; uint32_t half[2]; } from, to;
  double total = 0;
  for (int i = 0; i < n; i++) {
    from.value = x[i] + total;
    to.half[0] = from.half[0], to.half[1] = from.half[1];
    total = sin(to.value);
  }
  return total;
}
CHECK_GRADIENT(halves_in_a_union)

static double bits_only_inspected(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    const int exponent = (bits_of(x[i]) >> 52 & 0x7ff) - 1023;
    total += bits_of(x[i]) >> 63 ? x[i] * exponent : x[i] * x[i];
  }
  return total;
}
CHECK_GRADIENT(bits_only_inspected)

static double two_floats_in_a_word(double *x, int n) {
  union { float part[2]; uint64_t word; } pairs[4], held;
  for (int i = 0; i < n; i++) pairs[i / 2].part[i % 2] = x[i];
  held.word = pairs[n % 3].word, pairs[n % 3].word = pairs[0].word;
  pairs[1].word = held.word << 32 | held.word >> 32;
  return pairs[1].part[0] * pairs[2].part[1] + 2 * pairs[n % 7].part[1] * held.part[0];
}
CHECK_FLOAT_GRADIENT(two_floats_in_a_word)

int main(void) { return 0; }
