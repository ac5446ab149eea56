/* Models of reductions and products of arrays, and of a few numeric intrinsics. Each reduction is stated as one
 * step, which serves with and without `dim` and `mask`. */

#include "base/names.h"
#include "fortran/descriptors.h"
#include "fortran/stops.h"

#include <float.h>
#include <math.h>
#include <stdint.h>

static INLINE _Bool is_chosen(const Descriptor *mask, int64_t number) {
  return !mask || mask->base[offset_of(mask, number)];
}

#define OF(Type, array, number) (*(Type *)at(array, number, _Alignof(Type)))

/* Kahan's sum, as flang's runtime has it. */
#define COMPENSATED(Name, Type)                                                                                        \
  static INLINE Type Name(Type sum, Type term, Type *correction) {                                                     \
    const Type next = term - *correction;                                                                              \
    *correction = next != next ? 0 : (sum + next - sum) - next;                                                        \
    return sum + (next != next ? term : next);                                                                         \
  }

/* What `reduce` is given besides. They are null for the other reductions. */
#define OF_REDUCE(Type) UNUSED void *operation, UNUSED const Type *identity

#define REDUCE(Name, Kind, Type, call)                                                                                 \
  REDUCTION(Name, Kind, Type, 0, rest ? call : (rest = 1, next),                                                       \
            rest ? sum : (expect(identity, "reduce has no elements and no identity"), *identity))

/* `step` takes `sum` and `next`, and may keep something in `rest`. It runs over `count` elements, `gap` apart in array
 * element order. */
#define REDUCTION(Name, Kind, Type, start, step, finish)                                                               \
  static INLINE Type Name##Kind(const Descriptor *array, const Descriptor *mask, int64_t first, int64_t gap,           \
                                int64_t count, OF_REDUCE(Type)) {                                                      \
    Type sum = start;                                                                                                  \
    UNUSED Type rest = 0;                                                                                              \
    expect(array->size == sizeof sum, "it mixes types");                                                               \
    for (int64_t number = first; count-- > 0; number += gap)                                                           \
      if (is_chosen(mask, number)) {                                                                                   \
        Type next = OF(Type, array, number);                                                                           \
        sum = step;                                                                                                    \
      }                                                                                                                \
    return finish;                                                                                                     \
  }                                                                                                                    \
                                                                                                                       \
  INLINE void FORTRAN(Name##All##Kind)(Type * result, const Descriptor *array, const Descriptor *mask,                 \
                                       OF_REDUCE(Type)) {                                                              \
    *result = Name##Kind(array, mask, 0, 1, count_of(array), operation, identity);                                     \
  }                                                                                                                    \
                                                                                                                       \
  INLINE void FORTRAN(Name##Dim##Kind)(Descriptor * result, const Descriptor *array, const Descriptor *mask,           \
                                       OF_REDUCE(Type), int dim) {                                                     \
    int64_t gap = 1, count = 1;                                                                                        \
    for (unsigned axis = 0; axis < array->rank; axis++) {                                                              \
      const int64_t extent = array->dimensions[axis].extent;                                                           \
      gap *= (int)axis + 1 < dim ? extent : 1;                                                                         \
      count *= (int)axis + 1 == dim ? extent : 1;                                                                      \
      if (axis + 1 < array->rank)                                                                                      \
        result->dimensions[axis] = (Dimension){1, array->dimensions[axis + ((int)axis + 1 >= dim)].extent, 0};         \
    }                                                                                                                  \
    allocate_for(result);                                                                                              \
    for (int64_t number = 0, all = count_of(result); number < all; number++)                                           \
      ((Type *)result->base)[number] =                                                                                 \
          Name##Kind(array, mask, number % gap + number / gap * gap * count, gap, count, operation, identity);         \
  }

/* A vector is a row on the left, and a column on the right. */
#define MATMUL(Name, Kind, Type, is_transposed)                                                                        \
  INLINE void FORTRAN(Name##Kind)(Descriptor * result, const Descriptor *left, const Descriptor *right) {              \
    const Dimension none = {1, 1, 0}, *own = left->dimensions;                                                         \
    const Dimension rows = left->rank == 1 ? none : own[is_transposed];                                                \
    const Dimension inner = own[left->rank == 2 && !is_transposed];                                                    \
    const Dimension columns = right->rank == 1 ? none : right->dimensions[1];                                          \
    expect(inner.extent == right->dimensions->extent, "the shapes of the arguments of matmul do not fit");             \
    result->dimensions[0] = (Dimension){1, left->rank == 1 ? columns.extent : rows.extent, 0};                         \
    if (result->rank == 2)                                                                                             \
      result->dimensions[1] = (Dimension){1, columns.extent, 0};                                                       \
    allocate_for(result);                                                                                              \
    for (int64_t column = 0; column < columns.extent; column++)                                                        \
      for (int64_t row = 0; row < rows.extent; row++) {                                                                \
        Type sum = 0;                                                                                                  \
        for (int64_t k = 0; k < inner.extent; k++) {                                                                   \
          const int64_t offsets[] = {row * rows.stride + k * inner.stride,                                             \
                                     k * right->dimensions->stride + column * columns.stride};                         \
          sum += *(Type *)(left->base + PUBLIC(fortran_multiple)(offsets[0], _Alignof(Type))) *                        \
                 *(Type *)(right->base + PUBLIC(fortran_multiple)(offsets[1], _Alignof(Type)));                        \
        }                                                                                                              \
        ((Type *)result->base)[column * rows.extent + row] = sum;                                                      \
      }                                                                                                                \
  }

#define FOR_NUMBERS(Kind, Type, Wide, conjugate)                                                                       \
  COMPENSATED(add_##Kind, Type)                                                                                        \
  REDUCTION(Sum, Kind, Type, 0, add_##Kind(sum, next, &rest), sum)                                                     \
  REDUCTION(Product, Kind, Type, 1, sum *next, sum)                                                                    \
  REDUCE(ReduceRef, Kind, Type, ((Type (*)(Type *, Type *))operation)(&sum, &next))                                    \
  REDUCE(ReduceValue, Kind, Type, ((Type (*)(Type, Type))operation)(sum, next))                                        \
  MATMUL(Matmul, Kind, Type, 0)                                                                                        \
  MATMUL(MatmulTranspose, Kind, Type, 1)                                                                               \
                                                                                                                       \
  INLINE void FORTRAN(DotProduct##Kind)(Type * result, const Descriptor *left, const Descriptor *right) {              \
    Wide sum = 0;                                                                                                      \
    expect(left->type == right->type, "it mixes types");                                                               \
    for (int64_t number = 0, count = count_of(left); number < count; number++)                                         \
      sum += (Wide)conjugate(OF(Type, left, number)) * (Wide)OF(Type, right, number);                                  \
    *result = sum;                                                                                                     \
  }

/* Far out, `erfc` would underflow, and Laplace's continued fraction converges quickly. */
static INLINE double erfc_scaled(double x) {
  if (x < 4)
    return exp(x * x) * erfc(x);
  double fraction = x;
  for (int term = 40; term; term--)
    fraction = x + 0.5 * term / fraction;
  return M_2_SQRTPI / 2 / fraction;
}

#define BESSEL(Name, bytes, Float, function)                                                                           \
  INLINE void FORTRAN(Bessel##Name##_##bytes)(Descriptor * result, int first, int last, Float x) {                     \
    result->size = bytes;                                                                                              \
    result->dimensions[0] = (Dimension){1, last < first ? 0 : last - first + 1, 0};                                    \
    allocate_for(result);                                                                                              \
    for (int order = first; order <= last; order++)                                                                    \
      ((Float *)result->base)[order - first] = function(order, x);                                                     \
  }

/* The first element replaces the result for none, and any replaces a NaN. */
#define REPLACES(is_better) (!rest++ | (is_better) | (sum != sum))

/* `norm2` neither overflows nor underflows, because `hypot` does not. */
#define FOR_PRECISION(bytes, Float, S, LARGEST)                                                                        \
  FOR_NUMBERS(Real##bytes, Float, double, )                                                                            \
  FOR_NUMBERS(Complex##bytes, _Complex Float, _Complex double, __builtin_conj##S)                                      \
  REDUCTION(Maxval, Real##bytes, Float, -LARGEST, REPLACES(next > sum) ? next : sum, sum)                              \
  REDUCTION(Minval, Real##bytes, Float, LARGEST, REPLACES(next < sum) ? next : sum, sum)                               \
  REDUCTION(Norm2, Real##bytes, Float, 0, hypot##S(sum, next), sum)                                                    \
                                                                                                                       \
  Float MODEL(_FortranAScale##bytes)(Float x, int64_t power) {                                                         \
    return ldexp##S(x, power < -9999 ? -9999 : power > 9999 ? 9999 : power);                                           \
  }                                                                                                                    \
                                                                                                                       \
  Float MODEL(_FortranAFraction##bytes)(Float x) { return isinf(x) ? NAN : frexp##S(x, &(int){0}); }                   \
                                                                                                                       \
  Float MODEL(_FortranASetExponent##bytes)(Float x, int64_t power) {                                                   \
    return MODEL(_FortranAScale##bytes)(MODEL(_FortranAFraction##bytes)(x), power);                                    \
  }                                                                                                                    \
                                                                                                                       \
  Float MODEL(_FortranARRSpacing##bytes)(Float x) {                                                                    \
    return MODEL(_FortranASetExponent##bytes)(fabs##S(x), bytes == 4 ? FLT_MANT_DIG : DBL_MANT_DIG);                   \
  }                                                                                                                    \
                                                                                                                       \
  Float MODEL(_FortranANearest##bytes)(Float x, _Bool goes_up) {                                                       \
    return nextafter##S(x, goes_up ? INFINITY : -INFINITY);                                                            \
  }                                                                                                                    \
                                                                                                                       \
  Float _FortranAErfcScaled##bytes(Float);                                                                             \
  PURE Float PUBLIC(detach##S)(Float);                                                                                 \
                                                                                                                       \
  ROLE(Exact)                                                                                                          \
  NOINLINE PURE Float FORTRAN(erfc_scaled_##bytes)(Float x) { return _FortranAErfcScaled##bytes(x); }                  \
                                                                                                                       \
  Float MODEL(_FortranAErfcScaled##bytes)(Float x) {                                                                   \
    const Float formula = erfc_scaled(x);                                                                              \
    return FORTRAN(erfc_scaled_##bytes)(x) + (formula - PUBLIC(detach##S)(formula));                                   \
  }                                                                                                                    \
                                                                                                                       \
  /* Each order has its own rule, which also holds at zero. */                                                         \
  BESSEL(Jn, bytes, Float, jn##S)                                                                                      \
  BESSEL(Yn, bytes, Float, yn##S)                                                                                      \
                                                                                                                       \
  Float MODEL(_FortranAModReal##bytes)(Float x, Float period, UNUSED const char *file, UNUSED int line) {              \
    return fmod##S(x, period);                                                                                         \
  }                                                                                                                    \
                                                                                                                       \
  Float MODEL(_FortranAModuloReal##bytes)(Float x, Float period, UNUSED const char *file, UNUSED int line) {           \
    const Float rest = fmod##S(x, period);                                                                             \
    return rest != 0 && (rest < 0) != (period < 0) ? rest + period : rest;                                             \
  }

#define POWER(name, Real, Integer)                                                                                     \
  _Complex Real MODEL(_FortranA##name)(_Complex Real base, Integer exponent) {                                         \
    _Complex Real power = 1;                                                                                           \
    for (uint64_t left = exponent < 0 ? -(uint64_t)exponent : (uint64_t)exponent; left; left /= 2, base *= base)       \
      if (left % 2)                                                                                                    \
        power *= base;                                                                                                 \
    return exponent < 0 ? 1 / power : power;                                                                           \
  }

FOR_PRECISION(4, float, f, FLT_MAX)
FOR_PRECISION(8, double, , DBL_MAX)
POWER(cpowi, float, int32_t)
POWER(cpowk, float, int64_t)
POWER(zpowi, double, int32_t)
POWER(zpowk, double, int64_t)
