/* Adds floats of any kind in memory. The addresses need not be aligned, and the padding of an x87 number is never
 * written. */

#include "shadows/floats.h"

#include "base/names.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

const unsigned char float_size[] = {FLOAT_SIZES}, float_stride[] = {FLOAT_STRIDES};

#ifdef __x86_64__
typedef __float128 Quad;
#else
typedef long double Quad;
#endif

/* `Wide` is the type in which the sum is taken. */
#define ADD_AS(Float, Wide, factor)                                                                                    \
  {                                                                                                                    \
    Float sum, term;                                                                                                   \
    memcpy(&sum, to, sizeof sum);                                                                                      \
    memcpy(&term, from, sizeof term);                                                                                  \
    sum = (Float)((Wide)sum + (Wide)(factor) * (Wide)term);                                                            \
    memcpy(to, &sum, float_size[kind]);                                                                                \
    return;                                                                                                            \
  }

INLINE void add_float(enum Kind kind, void *to, const void *from) {
  switch (kind) {
  case HALF:
    ADD_AS(_Float16, float, 1)
  case BFLOAT:
    ADD_AS(__bf16, float, 1)
  case SINGLE:
    ADD_AS(float, float, 1)
  case DOUBLE:
    ADD_AS(double, double, 1)
  case X87:
    ADD_AS(long double, long double, 1)
  case QUAD:
    ADD_AS(Quad, Quad, 1)
  }
}

/* Older runtimes of gcc lack the conversions of the 16-bit kinds, so these two functions work on the bits. */
static float widened(enum Kind kind, const void *from) {
  uint16_t narrow;
  memcpy(&narrow, from, sizeof narrow);
  const uint32_t bits = kind == BFLOAT ? (uint32_t)narrow << 16 : (narrow & 0x8000u) << 16 | (narrow & 0x7fffu) << 13;
  float wide;
  memcpy(&wide, &bits, sizeof wide);
  return kind == BFLOAT ? wide : (narrow & 0x7c00) == 0x7c00 ? wide * INFINITY : wide * 0x1p112f;
}

static void narrow_into(enum Kind kind, void *to, float wide) {
  const float scaled = kind == BFLOAT ? wide : wide * 0x1p-112f;
  uint32_t bits;
  memcpy(&bits, &scaled, sizeof bits);
  const uint32_t dropped = kind == BFLOAT ? 16 : 13, infinity = kind == BFLOAT ? 0x7f80 : 0x7c00;
  const uint32_t rounded = ((bits & 0x7fffffff) + (1 << (dropped - 1))) >> dropped;
  const uint16_t narrow = (bits >> 16 & 0x8000) | (wide != wide ? 0x7fff : rounded > infinity ? infinity : rounded);
  memcpy(to, &narrow, sizeof narrow);
}

NOINLINE void add_multiple(enum Kind kind, void *to, double factor, const void *from) {
  switch (kind) {
  case HALF:
  case BFLOAT:
    return narrow_into(kind, to, widened(kind, to) + (float)factor * widened(kind, from));
  case SINGLE:
    ADD_AS(float, double, factor)
  case DOUBLE:
    ADD_AS(double, double, factor)
  case X87:
    ADD_AS(long double, long double, factor)
  case QUAD:
    ADD_AS(Quad, Quad, factor)
  }
}

_Bool is_zero(const void *bytes, size_t size) {
  const unsigned char *byte = bytes;
  while (size && !byte[size - 1])
    size--;
  return size == 0;
}
