/* Library functions that have several results or that manage memory, restated in what the engine
 * can differentiate. Within differentiated code, a call to `f` becomes one to `MODEL(f)`.
 *
 * Where a restatement would round differently, the value comes from an `EXACT` function, which the
 * engine takes for a constant, and `attach` gives it the derivative of the restatement. */

#include <complex.h>
#include <errno.h>
#include <malloc.h>
#include <math.h>

#define MODEL(name) PUBLIC(model_##name)
#define EXACT(name) PUBLIC(exact_##name)
#define OPAQUE __attribute__((noinline, const))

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

#define FORTIFIED(name, Source)                                                                                        \
  void *MODEL(__##name##_chk)(void *to, Source from, size_t size, size_t room) {                                       \
    if (size > room)                                                                                                   \
      abort();                                                                                                         \
    return MODEL(name)(to, from, size);                                                                                \
  }

FORTIFIED(memcpy, const void *)
FORTIFIED(memmove, const void *)
FORTIFIED(memset, int)

/* `S` is libm's suffix for the type, and `M` the compiler runtime's letter. */
#define MODELS(Real, S, M)                                                                                             \
  __attribute__((const)) Real PUBLIC(attach##S)(Real value, Real formula), PUBLIC(detach##S)(Real value);              \
                                                                                                                       \
  void MODEL(sincos##S)(Real x, Real * sine, Real * cosine) {                                                          \
    *sine = sin##S(x);                                                                                                 \
    *cosine = cos##S(x);                                                                                               \
  }                                                                                                                    \
                                                                                                                       \
  Real MODEL(frexp##S)(Real x, int *exponent) {                                                                        \
    *exponent = x == 0 || !isfinite(x) ? 0 : ilogb##S(x) + 1;                                                          \
    return ldexp##S(x, -*exponent);                                                                                    \
  }                                                                                                                    \
                                                                                                                       \
  Real MODEL(modf##S)(Real x, Real * whole) {                                                                          \
    *whole = trunc##S(x);                                                                                              \
    return PUBLIC(attach##S)(copysign##S(isinf(x) ? 0 : x - *whole, x), x);                                            \
  }                                                                                                                    \
                                                                                                                       \
  OPAQUE int EXACT(quotient##S)(Real x, Real y) {                                                                      \
    int quotient;                                                                                                      \
    remquo##S(x, y, &quotient);                                                                                        \
    return quotient;                                                                                                   \
  }                                                                                                                    \
                                                                                                                       \
  Real MODEL(remquo##S)(Real x, Real y, int *quotient) {                                                               \
    *quotient = EXACT(quotient##S)(x, y);                                                                              \
    return remainder##S(x, y);                                                                                         \
  }                                                                                                                    \
                                                                                                                       \
  Real MODEL(lgamma##S##_r)(Real x, int *sign) {                                                                       \
    *sign = signbit(x) && (x == 0 || (x != floor##S(x) && fmod##S(floor##S(x), 2) != 0)) ? -1 : 1;                     \
    return lgamma##S(x);                                                                                               \
  }                                                                                                                    \
                                                                                                                       \
  OPAQUE Real EXACT(nexttoward##S)(Real x, long double y) { return nexttoward##S(x, y); }                              \
                                                                                                                       \
  Real MODEL(nexttoward##S)(Real x, long double y) { return PUBLIC(attach##S)(EXACT(nexttoward##S)(x, y), x); }        \
                                                                                                                       \
  Real MODEL(scalb##S)(Real x, Real n) { return x * exp2##S(PUBLIC(detach##S)(n)); }                                   \
                                                                                                                       \
  Real MODEL(cabs##S)(Real complex z) { return hypot##S(__real__ z, __imag__ z); }                                     \
                                                                                                                       \
  Real MODEL(creal##S)(Real complex z) { return __real__ z; }                                                          \
                                                                                                                       \
  Real MODEL(cimag##S)(Real complex z) { return __imag__ z; }                                                          \
                                                                                                                       \
  Real complex MODEL(conj##S)(Real complex z) { return ~z; }                                                           \
                                                                                                                       \
  Real MODEL(carg##S)(Real complex z) { return atan2##S(__imag__ z, __real__ z); }                                     \
                                                                                                                       \
  static INLINE inline Real complex attach_complex##S(Real complex value, Real re, Real im) {                          \
    return __builtin_complex(PUBLIC(attach##S)(__real__ value, re), PUBLIC(attach##S)(__imag__ value, im));            \
  }                                                                                                                    \
                                                                                                                       \
  OPAQUE Real complex EXACT(product##S)(Real a, Real b, Real c, Real d) {                                              \
    return __builtin_complex(a, b) * __builtin_complex(c, d);                                                          \
  }                                                                                                                    \
                                                                                                                       \
  Real complex MODEL(__mul##M##c3)(Real a, Real b, Real c, Real d) {                                                   \
    return attach_complex##S(EXACT(product##S)(a, b, c, d), a * c - b * d, a * d + b * c);                             \
  }                                                                                                                    \
                                                                                                                       \
  OPAQUE Real complex EXACT(ratio##S)(Real a, Real b, Real c, Real d) {                                                \
    return __builtin_complex(a, b) / __builtin_complex(c, d);                                                          \
  }                                                                                                                    \
                                                                                                                       \
  /* Any scale gives the same ratio; this one keeps the squares in range. */                                           \
  Real complex MODEL(__div##M##c3)(Real a, Real b, Real c, Real d) {                                                   \
    const Real scale = 1 / PUBLIC(detach##S)(fmax##S(fabs##S(c), fabs##S(d)));                                         \
    const Real p = a * scale, q = b * scale, r = c * scale, s = d * scale, inverse = 1 / (r * r + s * s);              \
    return attach_complex##S(EXACT(ratio##S)(a, b, c, d), (p * r + q * s) * inverse, (q * r - p * s) * inverse);       \
  }

MODELS(float, f, s)
MODELS(double, , d)
#ifdef __x86_64__
MODELS(long double, l, x)
#else
MODELS(long double, l, t)
#endif
