/* Models of the C library's functions that have several results or that manage memory.
 *
 * A model restates a function in what the engine can differentiate, and must give the same results. Where a
 * restatement would round differently, the value comes from an `Exact` routine, which the engine takes for a
 * constant, and `attach` gives it the derivative of the restatement. */

#include "base/exponents.h"
#include "base/marks.h"
#include "base/names.h"

#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>

void *MODEL(realloc)(void *old, size_t size) {
  void *block = malloc(size);
  if (block && old) {
    const size_t held = malloc_usable_size(old);
    __builtin_memcpy(block, old, held < size ? held : size);
    free(old);
  }
  return block;
}

void *MODEL(reallocarray)(void *old, size_t count, size_t size) {
  return __builtin_mul_overflow(count, size, &size) ? NULL : MODEL(realloc)(old, size);
}

int MODEL(posix_memalign)(void **result, size_t align, size_t size) {
  if (align < sizeof(void *) || align & (align - 1))
    return EINVAL;
  void *block = memalign(align, size);
  if (!block)
    return ENOMEM;
  *result = block;
  return 0;
}

/* These are calls under -fno-builtin and _FORTIFY_SOURCE. */
void *MODEL(memcpy)(void *to, const void *from, size_t size) { return __builtin_memcpy(to, from, size); }
void *MODEL(memmove)(void *to, const void *from, size_t size) { return __builtin_memmove(to, from, size); }
void *MODEL(mempcpy)(char *to, const void *from, size_t size) {
  return (char *)__builtin_memcpy(to, from, size) + size;
}
void *MODEL(memset)(void *to, int byte, size_t size) { return __builtin_memset(to, byte, size); }
void MODEL(bcopy)(const void *from, void *to, size_t size) { __builtin_memmove(to, from, size); }
void MODEL(bzero)(void *to, size_t size) { __builtin_memset(to, 0, size); }

void MODEL(explicit_bzero)(void *to, size_t size) { __builtin_memset(to, 0, size); }
void *MODEL(wmemcpy)(void *to, const void *from, size_t count) {
  return __builtin_memcpy(to, from, count * sizeof(wchar_t));
}
void *MODEL(wmemmove)(void *to, const void *from, size_t count) {
  return __builtin_memmove(to, from, count * sizeof(wchar_t));
}

#define FORTIFIED(name, Source)                                                                                        \
  void *MODEL(__##name##_chk)(void *to, Source from, size_t size, size_t room) {                                       \
    if (size > room)                                                                                                   \
      abort();                                                                                                         \
    return MODEL(name)(to, from, size);                                                                                \
  }

FORTIFIED(memcpy, const void *)
FORTIFIED(memmove, const void *)
FORTIFIED(memset, int)

/* `S` is libm's suffix for the type. */
#define MODELS(Real, S)                                                                                                \
  void MODEL(sincos##S)(Real x, Real * sine, Real * cosine) {                                                          \
    *sine = sin##S(x);                                                                                                 \
    *cosine = cos##S(x);                                                                                               \
  }                                                                                                                    \
                                                                                                                       \
  MODEL_OF_FREXP(Real, frexp##S, ilogb##S, ldexp##S)                                                                   \
                                                                                                                       \
  Real MODEL(modf##S)(Real x, Real * whole) {                                                                          \
    *whole = trunc##S(x);                                                                                              \
    return PUBLIC(attach##S)(copysign##S(isinf(x) ? 0 : x - *whole, x), x);                                            \
  }                                                                                                                    \
                                                                                                                       \
  ROLE(Exact)                                                                                                          \
  NOINLINE PURE int PUBLIC(exact_quotient##S)(Real x, Real y) {                                                        \
    int quotient;                                                                                                      \
    remquo##S(x, y, &quotient);                                                                                        \
    return quotient;                                                                                                   \
  }                                                                                                                    \
                                                                                                                       \
  Real MODEL(remquo##S)(Real x, Real y, int *quotient) {                                                               \
    *quotient = PUBLIC(exact_quotient##S)(x, y);                                                                       \
    return remainder##S(x, y);                                                                                         \
  }                                                                                                                    \
                                                                                                                       \
  Real MODEL(lgamma##S##_r)(Real x, int *sign) {                                                                       \
    *sign = signbit(x) && (x == 0 || (x != floor##S(x) && fmod##S(floor##S(x), 2) != 0)) ? -1 : 1;                     \
    return lgamma##S(x);                                                                                               \
  }                                                                                                                    \
                                                                                                                       \
  ROLE(Exact)                                                                                                          \
  NOINLINE PURE Real PUBLIC(exact_nexttoward##S)(Real x, long double y) { return nexttoward##S(x, y); }                \
                                                                                                                       \
  Real MODEL(nexttoward##S)(Real x, long double y) { return PUBLIC(attach##S)(PUBLIC(exact_nexttoward##S)(x, y), x); } \
                                                                                                                       \
  Real MODEL(scalb##S)(Real x, Real n) { return x * exp2##S(PUBLIC(detach##S)(n)); }

MODELS(float, f)
MODELS(double, )
MODELS(long double, l)
