/* Walks, allocates and copies the elements behind a descriptor. The helpers are all inlined, so that a model's
 * accesses have the types of its elements. */

#include "fortran/descriptors.h"

#include "fortran/stops.h"

#include <stdlib.h>
#include <string.h>

INLINE int64_t count_of(const Descriptor *array) {
  int64_t count = 1;
  for (unsigned axis = 0; axis < array->rank; axis++)
    count *= array->dimensions[axis].extent;
  return count;
}

INLINE _Bool is_contiguous(const Descriptor *array) {
  int64_t stride = array->size;
  _Bool is_dense = 1;
  for (unsigned axis = 0; axis < array->rank; stride *= array->dimensions[axis++].extent)
    is_dense &= array->dimensions[axis].stride == stride || array->dimensions[axis].extent == 1;
  return is_dense || !stride;
}

INLINE int64_t offset_of(const Descriptor *array, uint64_t number) {
  int64_t offset = 0;
  for (unsigned axis = 0; axis < array->rank; axis++) {
    const uint64_t extent = array->dimensions[axis].extent, is_last = axis + 1 == array->rank;
    offset += (is_last ? number : number % extent) * array->dimensions[axis].stride;
    number /= extent;
  }
  return offset;
}

INLINE char *at(const Descriptor *array, uint64_t number, size_t grain) {
  return array->base + PUBLIC(fortran_multiple)(offset_of(array, number), grain);
}

INLINE void expect_element(const Descriptor *array, ELEMENT) {
  expect(size ? array->size == size : array->type != DERIVED, "it mixes types");
  for (unsigned axis = 0; destroy && axis < array->rank; axis++)
    expect(array->dimensions[axis].stride % (int64_t)grain == 0, "it moves a section of components of derived type");
}

INLINE void set_strides(Descriptor *array) {
  int64_t stride = array->size;
  for (unsigned axis = 0; axis < array->rank; stride *= array->dimensions[axis++].extent)
    array->dimensions[axis].stride = stride;
}

INLINE void take_shape(Descriptor *array, const Descriptor *model) {
  for (unsigned axis = 0; axis < model->rank; axis++)
    array->dimensions[axis] = model->dimensions[axis];
}

INLINE void set_type(Descriptor *array, const void *derived, size_t size) {
  if (array->extra & HAS_ADDENDUM) {
    array->type = derived ? DERIVED : OTHER, array->size = size;
    memcpy(array->dimensions + array->rank, &derived, sizeof derived);
  }
}

INLINE const void *FORTRAN(dynamic_type)(const Descriptor *array) {
  return array->type == DERIVED && array->extra & HAS_ADDENDUM ? *(const void *const *)(array->dimensions + array->rank)
                                                               : NULL;
}

INLINE void FORTRAN(unknown_type)(void) { expect(0, "its object's type is defined out of sight, or has no model"); }

INLINE void take_type(Descriptor *array, const Descriptor *model) {
  set_type(array, FORTRAN(dynamic_type)(model), model->size);
  if (array->extra & HAS_ADDENDUM)
    array->type = model->type;
}

INLINE void finalise_all(const Descriptor *array, ELEMENT) {
  for (int64_t number = 0, count = finalise && array->base ? count_of(array) : 0; number < count; number++)
    finalise(at(array, number, grain), array->rank);
}

INLINE char *allocate(size_t bytes) {
  char *block = malloc(bytes + !bytes);
  expect(block, "there is no memory for an array");
  return block;
}

INLINE void allocate_for(Descriptor *array) {
  set_strides(array);
  array->base = allocate(count_of(array) * array->size);
}

INLINE void for_each(const Descriptor *array, size_t grain, void (*action)(char *)) {
  for (int64_t number = 0, count = action ? count_of(array) : 0; number < count; number++)
    action(at(array, number, grain));
}

INLINE void pack(char *block, const Descriptor *from, int64_t count, ELEMENT) {
  if (!copy && is_contiguous(from) && count == count_of(from)) {
    memcpy(block, from->base, count * from->size);
  } else if (!copy) {
    for (int64_t number = 0; number < count; number++)
      memcpy(block + number * from->size, at(from, number, 1), from->size);
  } else if (from->rank > 1 && is_contiguous(from)) {
    for (int64_t number = 0; number < count; number++)
      copy(block + number * size, from->base + number * size);
  } else {
    for (int64_t number = 0; number < count; number++)
      copy(block + number * size, at(from, number, grain));
  }
}

INLINE void unpack(const Descriptor *to, const char *block, ELEMENT) {
  const int64_t count = count_of(to);
  if (!copy && is_contiguous(to))
    memcpy(to->base, block, count * to->size);
  for (int64_t number = 0; !copy && !is_contiguous(to) && number < count; number++)
    memcpy(at(to, number, 1), block + number * to->size, to->size);
  for (int64_t number = 0; copy && number < count; number++)
    copy(at(to, number, grain), block + number * size);
}

INLINE _Bool FORTRAN(IsContiguous)(ELEMENT, const Descriptor *array) { return is_contiguous(array); }

/* For an assumed rank. Lower bounds are kept, or set to one or to zero. */
INLINE void MODEL(_FortranACopyAndUpdateDescriptor)(Descriptor *to, const Descriptor *from, const DerivedType *derived,
                                                    unsigned char attribute, int lower_bounds) {
  enum { KEPT, ONES, ZEROS };
  to->base = from->base, to->size = from->size, to->version = from->version;
  to->rank = from->rank, to->type = from->type, to->attribute = attribute, to->extra = from->extra;
  take_shape(to, from);
  take_type(to, from);
  if (derived)
    set_type(to, derived, derived->size);
  for (unsigned axis = 0; lower_bounds != KEPT && to->base && axis < to->rank; axis++)
    to->dimensions[axis].lower = lower_bounds == ONES;
}
