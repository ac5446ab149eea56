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

/* `step` takes `sum` and `next`. It runs over `count` elements, `gap` apart in array element order. */
#define REDUCTION(Name, Kind, Type, start, step, finish)                                                               \
  static INLINE Type Name##Kind(const Descriptor *array, const Descriptor *mask, int64_t first, int64_t gap,           \
                                int64_t count) {                                                                       \
    Type sum = start;                                                                                                  \
    expect(array->size == sizeof sum, "it mixes types");                                                               \
    for (int64_t number = first; count-- > 0; number += gap)                                                           \
      if (is_chosen(mask, number)) {                                                                                   \
        const Type next = OF(Type, array, number);                                                                     \
        sum = step;                                                                                                    \
      }                                                                                                                \
    return finish;                                                                                                     \
  }                                                                                                                    \
                                                                                                                       \
  INLINE void FORTRAN(Name##All##Kind)(Type * result, const Descriptor *array, const Descriptor *mask) {               \
    *result = Name##Kind(array, mask, 0, 1, count_of(array));                                                          \
  }                                                                                                                    \
                                                                                                                       \
  INLINE void FORTRAN(Name##Dim##Kind)(Descriptor * result, const Descriptor *array, const Descriptor *mask,           \
                                       int dim) {                                                                      \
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
      ((Type *)result->base)[number] = Name##Kind(array, mask, number % gap + number / gap * gap * count, gap, count); \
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

#define FOR_NUMBERS(Kind, Type, conjugate)                                                                             \
  REDUCTION(Sum, Kind, Type, 0, sum + next, sum)                                                                       \
  REDUCTION(Product, Kind, Type, 1, sum *next, sum)                                                                    \
  MATMUL(Matmul, Kind, Type, 0)                                                                                        \
  MATMUL(MatmulTranspose, Kind, Type, 1)                                                                               \
                                                                                                                       \
  INLINE void FORTRAN(DotProduct##Kind)(Type * result, const Descriptor *left, const Descriptor *right) {              \
    Type sum = 0;                                                                                                      \
    expect(left->type == right->type, "it mixes types");                                                               \
    for (int64_t number = 0, count = count_of(left); number < count; number++)                                         \
      sum += conjugate(OF(Type, left, number)) * OF(Type, right, number);                                              \
    *result = sum;                                                                                                     \
  }

/* `norm2` neither overflows nor underflows, because `hypot` does not. */
#define FOR_PRECISION(bytes, Float, S, LARGEST)                                                                        \
  FOR_NUMBERS(Real##bytes, Float, )                                                                                    \
  FOR_NUMBERS(Complex##bytes, _Complex Float, __builtin_conj##S)                                                       \
  REDUCTION(Maxval, Real##bytes, Float, -LARGEST, next > sum ? next : sum, sum)                                        \
  REDUCTION(Minval, Real##bytes, Float, LARGEST, next < sum ? next : sum, sum)                                         \
  REDUCTION(Norm2, Real##bytes, Float, 0, hypot##S(sum, next), sum)                                                    \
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
