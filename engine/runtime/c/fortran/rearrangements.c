/* Models of the intrinsics that only move elements. Elements are numbered in array element order. */

#include "fortran/descriptors.h"
#include "fortran/stops.h"

#include <string.h>

/* Reads an integer or a truth value of any kind. */
static INLINE int64_t integer_in(const Descriptor *array, int64_t number) {
  const char *const place = array->base + offset_of(array, number);
  return array->size == 4   ? *(int32_t *)place
         : array->size == 8 ? *(int64_t *)place
         : array->size == 2 ? *(int16_t *)place
                            : *place;
}

static INLINE void set_extent(Descriptor *array, unsigned axis, int64_t extent) {
  array->dimensions[axis] = (Dimension){1, extent > 0 ? extent : 0, 0};
}

static INLINE void allocate_like(Descriptor *result, const Descriptor *shape, const Descriptor *source) {
  for (unsigned axis = 0; shape && axis < shape->rank; axis++)
    set_extent(result, axis, shape->dimensions[axis].extent);
  result->size = source->size;
  take_type(result, source);
  allocate_for(result);
}

static INLINE void put(Descriptor *result, int64_t place, const Descriptor *source, int64_t number, ELEMENT) {
  if (copy)
    copy(result->base + place * size, at(source, number, grain));
  else
    memcpy(result->base + place * source->size, at(source, number, 1), source->size);
}

/* How many elements lie between neighbours along a dimension, which counts from one. */
static INLINE int64_t gap_along(const Descriptor *array, int dim) {
  int64_t gap = 1;
  for (int axis = 0; axis < array->rank; axis++)
    gap *= axis + 1 < dim ? array->dimensions[axis].extent : 1;
  return gap;
}

INLINE void FORTRAN(Transpose)(ELEMENT, Descriptor *result, const Descriptor *matrix) {
  const int64_t rows = matrix->dimensions[0].extent, columns = matrix->dimensions[1].extent;
  set_extent(result, 0, columns), set_extent(result, 1, rows);
  allocate_like(result, NULL, matrix);
  for (int64_t row = 0; row < rows; row++)
    for (int64_t column = 0; column < columns; column++)
      put(result, row * columns + column, matrix, column * rows + row, SAME);
}

INLINE void FORTRAN(Reshape)(ELEMENT, Descriptor *result, const Descriptor *source, const Descriptor *shape,
                             const Descriptor *pad, const Descriptor *order) {
  for (unsigned axis = 0; axis < result->rank; axis++)
    set_extent(result, axis, integer_in(shape, axis));
  allocate_like(result, NULL, source);
  const int64_t given = count_of(source), count = count_of(result);
  expect(count <= given || (pad && count_of(pad)), "the source of reshape is too short");
  for (int64_t number = 0; number < count; number++) {
    int64_t place = order ? 0 : number;
    for (int64_t axis = 0, rest = number; order && axis < result->rank; axis++) {
      const int dim = integer_in(order, axis);
      place += rest % result->dimensions[dim - 1].extent * gap_along(result, dim);
      rest /= result->dimensions[dim - 1].extent;
    }
    if (number < given)
      put(result, place, source, number, SAME);
    else
      put(result, place, pad, (number - given) % count_of(pad), SAME);
  }
}

/* Without `shifts`, all lines move by `shift`. */
static INLINE void move_lines(Descriptor *result, const Descriptor *source, const Descriptor *shifts, int64_t shift,
                              _Bool is_circular, const Descriptor *boundary, int dim, ELEMENT) {
  static const _Alignas(16) char zero[32];
  allocate_like(result, source, source);
  const int64_t gap = gap_along(source, dim), length = source->dimensions[dim - 1].extent, count = count_of(source);
  for (int64_t line = 0; length && line < count / length; line++) {
    const int64_t first = line % gap + line / gap * gap * length, by = shifts ? integer_in(shifts, line) : shift;
    for (int64_t index = 0, from = is_circular ? (by % length + length) % length : by; index < length;
         index++, from++) {
      from = is_circular && from == length ? 0 : from;
      if (0 <= from && from < length)
        put(result, first + index * gap, source, first + from * gap, SAME);
      else if (boundary)
        put(result, first + index * gap, boundary, line, SAME);
      else if (copy && size <= sizeof zero)
        copy(result->base + (first + index * gap) * size, zero);
      else
        memset(result->base + (first + index * gap) * source->size, 0, source->size);
    }
  }
}

INLINE void FORTRAN(Cshift)(ELEMENT, Descriptor *result, const Descriptor *source, const Descriptor *shifts, int dim) {
  move_lines(result, source, shifts, 0, 1, NULL, dim, SAME);
}

INLINE void FORTRAN(CshiftVector)(ELEMENT, Descriptor *result, const Descriptor *source, int64_t shift) {
  move_lines(result, source, NULL, shift, 1, NULL, 1, SAME);
}

INLINE void FORTRAN(Eoshift)(ELEMENT, Descriptor *result, const Descriptor *source, const Descriptor *shifts,
                             const Descriptor *boundary, int dim) {
  move_lines(result, source, shifts, 0, 0, boundary, dim, SAME);
}

INLINE void FORTRAN(EoshiftVector)(ELEMENT, Descriptor *result, const Descriptor *source, int64_t shift,
                                   const Descriptor *boundary) {
  move_lines(result, source, NULL, shift, 0, boundary, 1, SAME);
}

INLINE void FORTRAN(Spread)(ELEMENT, Descriptor *result, const Descriptor *source, int dim, int64_t copies) {
  for (int axis = 0; axis <= source->rank; axis++)
    set_extent(result, axis, axis + 1 == dim ? copies : source->dimensions[axis - (axis >= dim)].extent);
  allocate_like(result, NULL, source);
  const int64_t gap = gap_along(source, dim);
  for (int64_t place = 0, count = count_of(result); place < count; place++)
    put(result, place, source, place % gap + place / (gap * copies) * gap, SAME);
}

INLINE void FORTRAN(Pack)(ELEMENT, Descriptor *result, const Descriptor *source, const Descriptor *mask,
                          const Descriptor *vector) {
  int64_t chosen = 0, place = 0;
  for (int64_t number = 0, count = count_of(source); number < count; number++)
    chosen += integer_in(mask, number) != 0;
  set_extent(result, 0, vector ? count_of(vector) : chosen);
  expect(chosen <= count_of(result), "the vector of pack is too short");
  allocate_like(result, NULL, source);
  for (int64_t number = 0; place < chosen; number++)
    if (integer_in(mask, number))
      put(result, place++, source, number, SAME);
  for (; vector && place < count_of(vector); place++)
    put(result, place, vector, place, SAME);
}

INLINE void FORTRAN(Unpack)(ELEMENT, Descriptor *result, const Descriptor *vector, const Descriptor *mask,
                            const Descriptor *field) {
  allocate_like(result, mask, vector);
  for (int64_t place = 0, next = 0, count = count_of(result); place < count; place++)
    if (integer_in(mask, place))
      put(result, place, vector, next++, SAME);
    else
      put(result, place, field, place, SAME);
}
