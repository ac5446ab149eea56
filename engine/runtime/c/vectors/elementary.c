/* Elementary functions on vectors of `LANES` doubles, for processors with a fused multiply-add.
 *
 * Each reduces its argument to a short interval, and sums a Taylor series there. The result is within three units in
 * the last place, and does not depend on the width. A lane outside the range of the reduction goes to libm. */

#include "base/names.h"

#include <math.h>
#include <stdint.h>

typedef double Reals __attribute__((ext_vector_type(LANES), aligned(8)));
typedef uint64_t Words __attribute__((ext_vector_type(LANES)));
typedef int64_t Mask __attribute__((ext_vector_type(LANES)));

#define ROUTINE(name) INLINE void JOIN(PUBLIC(name##_of_), LANES)(Reals * lanes)
#define FMA(x, y, z) __builtin_elementwise_fma((Reals)(x), (Reals)(y), (Reals)(z))
#define BITS(number) ((Words)(Reals)(number))

/* Each constant is a sum of doubles, of which each holds what the ones before have rounded off. */
#define LN2_LOW 0x1.abc9e3b39803fp-56
#define HALF_PI_MIDDLE 0x1.1a62633145c07p-54
#define HALF_PI_LOW -0x1.f1976b7ed8fbcp-110
/* A sum with this has a small whole number in its lowest bits. */
#define SHIFTER 0x1.8p52

static const uint64_t SIGN = (uint64_t)1 << 63, MANTISSA = ((uint64_t)1 << 52) - 1;

/* Evaluates a polynomial by Estrin's scheme, whose chain of dependent steps is short. It overwrites the terms. */
static INLINE void sum_series(Reals *terms, int count, Reals *x) {
  _Pragma("unroll") for (int level = 0; level < 4; level++, count = (count + 1) / 2, *x *= count > 1 ? *x : 1)
      _Pragma("unroll") for (int at = 0; at < 8; at++) if (2 * at < count) terms[at] =
          2 * at + 1 < count ? FMA(terms[2 * at + 1], *x, terms[2 * at]) : terms[2 * at];
}

/* The sum of `sign^k x^k / (first + step k)!` over `count` terms. */
static INLINE void sum_factorial_series(Reals *x, int count, int first, int step, double sign) {
  Reals terms[16];
  double factorial = 1, factor = 1;
  _Pragma("unroll") for (int n = 1; n < 20; n++) {
    factorial *= n;
    if (n >= first && (n - first) % step == 0 && (n - first) / step < count) {
      terms[(n - first) / step] = factor / factorial;
      factor *= sign;
    }
  }
  sum_series(terms, count, x);
  *x = terms[0];
}

/* Divides `exp(x)` into a power of two, and one plus what remains in `x`. */
static INLINE void reduce_exponential(Reals *x, Reals *power) {
  const Reals whole = __builtin_elementwise_roundeven(*x * M_LOG2E);
  const Reals rest = FMA(whole, -LN2_LOW, FMA(whole, -M_LN2, *x));
  Reals series = rest;
  sum_factorial_series(&series, 12, 2, 1, 1);
  *x = FMA(series * rest, rest, rest);
  *power = (Reals)(((Words)(whole + SHIFTER) << 52) + BITS(1.0));
}

static INLINE void exp_within(Reals *x) {
  Reals power;
  reduce_exponential(x, &power);
  *x = FMA(*x, power, power);
}

/* With `t = exp(2 |x|) - 1`, it is `t / (t + 2)`. That rounds to one long before `t` overflows. */
static INLINE void tanh_within(Reals *x) {
  Reals t = 2 * (Reals)((Words)*x & ~SIGN), power;
  reduce_exponential(&t, &power);
  t = FMA(t, power, power - 1);
  *x = (Reals)((Words)(t / (t + 2)) | ((Words)*x & SIGN));
}

/* With `x = 2^e (1 + f)` and `s = f / (2 + f)`, it is `e log(2) + 2 atanh(s)`, in which `2 s = f - s f`. */
static INLINE void log_within(Reals *x) {
  const Words shifted = (Words)*x + (BITS(1.0) - BITS(M_SQRT1_2));
  const Reals exponent = (Reals)((shifted >> 52) + BITS(SHIFTER)) - (SHIFTER + 1023);
  const Reals f = (Reals)((shifted & MANTISSA) + BITS(M_SQRT1_2)) - 1, s = f / (2 + f), square = s * s;
  Reals terms[10], power = square;
  _Pragma("unroll") for (int k = 0; k < 10; k++) terms[k] = 2.0 / (2 * k + 3);
  sum_series(terms, 10, &power);
  *x = FMA(exponent, M_LN2, f + FMA(s, FMA(square, terms[0], -f), exponent * LN2_LOW));
}

/* The sine of `x` plus so many right angles. */
static INLINE void sine_within(Reals *x, int turns) {
  const Reals whole = __builtin_elementwise_roundeven(*x * M_2_PI);
  const Reals rest = FMA(whole, -HALF_PI_LOW, FMA(whole, -HALF_PI_MIDDLE, FMA(whole, -M_PI_2, *x))),
              square = rest * rest;
  const Words quadrant = (Words)(whole + SHIFTER) + turns;
  Reals sine = square, cosine = square;
  sum_factorial_series(&sine, 8, 3, 2, -1);
  sum_factorial_series(&cosine, 8, 2, 2, -1);
  const Reals chosen = (Mask)(quadrant << 63) < 0 ? FMA(-square, cosine, 1.0) : FMA(-square * rest, sine, rest);
  *x = (Reals)((Words)chosen ^ (quadrant >> 1 << 63));
}

static INLINE void sin_within(Reals *x) { sine_within(x, 0); }
static INLINE void cos_within(Reals *x) { sine_within(x, 1); }

/* The reduction takes the lanes whose bits, after the mask, lie from those of `least` up to those of `most`. It may
 * take zero as well. Comparing bits raises no flag. */
#define ELEMENTARY(name, mask, least, most, takes_zero)                                                                \
  ROUTINE(name) {                                                                                                      \
    const Reals given = *lanes;                                                                                        \
    const Words bits = (Words)given & (mask);                                                                          \
    const Mask is_outside =                                                                                            \
        (Mask)(bits - BITS(least) >= BITS(most) - BITS(least)) & ((Mask)(bits != 0) | -!takes_zero);                   \
    *lanes = is_outside ? (Reals)1.0 : given;                                                                          \
    name##_within(lanes);                                                                                              \
    if (UNLIKELY(__builtin_reduce_or(is_outside)))                                                                     \
      for (int lane = 0; lane < LANES; lane++)                                                                         \
        if (is_outside[lane])                                                                                          \
          (*lanes)[lane] = name(given[lane]);                                                                          \
  }

/* Below the least argument, a power in the series would underflow. */
ELEMENTARY(exp, ~SIGN, 0x1p-100, 700.0, 1)
ELEMENTARY(tanh, ~SIGN, 0x1p-100, 350.0, 1)
ELEMENTARY(log, UINT64_MAX, 0x1p-1022, 0x1p1023, 0)
ELEMENTARY(sin, ~SIGN, 0x1p-100, 0x1p30, 1)
ELEMENTARY(cos, ~SIGN, 0x1p-100, 0x1p30, 1)
