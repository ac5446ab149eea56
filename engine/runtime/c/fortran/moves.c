/* Models of assignments, of array constructors, and of `transfer`. */

#include "base/names.h"
#include "fortran/descriptors.h"
#include "fortran/stops.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static INLINE _Bool may_overlap(const Descriptor *one, const Descriptor *other) {
  uintptr_t low[2] = {(uintptr_t)one->base, (uintptr_t)other->base}, high[2] = {low[0] + one->size, low[1] + one->size};
  _Pragma("unroll") for (int side = 0; side < 2; side++) {
    const Descriptor *array = side ? other : one;
    for (unsigned axis = 0; axis < array->rank; axis++) {
      const int64_t reach = (array->dimensions[axis].extent - 1) * array->dimensions[axis].stride;
      low[side] += reach < 0 ? reach : 0;
      high[side] += reach < 0 ? 0 : reach;
    }
  }
  return low[0] < high[1] && low[1] < high[0];
}

static INLINE _Bool conforms(const Descriptor *to, const Descriptor *from) {
  _Bool is_alike = to->base && to->size == from->size;
  for (unsigned axis = 0; axis < from->rank; axis++)
    is_alike &= to->dimensions[axis].extent == from->dimensions[axis].extent;
  return is_alike;
}

/* A defined assignment gets the old value too. */
static INLINE void assign_each(Descriptor *to, const Descriptor *from, _Bool is_new, ELEMENT) {
  if (is_new) {
    if (to->base)
      for_each(to, grain, destroy);
    free(to->base);
    take_shape(to, from);
    allocate_for(to);
    for_each(to, grain, initialise);
  }
  for (int64_t number = 0, count = count_of(to); number < count; number++)
    assign(at(to, number, grain), at(from, number, grain));
}

INLINE void FORTRAN(Assign)(ELEMENT, Descriptor *to, const Descriptor *from) {
  expect_element(from, SAME);
  const _Bool is_new = to->attribute == ALLOCATABLE && !conforms(to, from);
  expect(is_new || to->size == from->size, "it mixes types");
  const int64_t count = count_of(from->rank ? from : to);
  if (assign) {
    finalise_all(to, SAME);
    return assign_each(to, from, is_new, SAME);
  }
  if (!is_new && !destroy && is_contiguous(to) && !may_overlap(to, from)) {
    pack(to->base, from, count, SAME);
    return;
  }
  /* What is assigned may be part of what it replaces. */
  char *block = allocate(count * from->size);
  pack(block, from, count, SAME);
  finalise_all(to, SAME);
  if (to->base)
    for_each(to, grain, destroy);
  if (is_new) {
    free(to->base);
    to->base = block;
    to->size = from->size;
    take_shape(to, from);
    set_strides(to);
    return;
  }
  unpack(to, block, SAME);
  for (int64_t number = 0; destroy && number < count; number++)
    destroy(block + number * size);
  free(block);
}

INLINE void FORTRAN(AssignTemporary)(ELEMENT, Descriptor *to, const Descriptor *from) {
  if (to->base)
    for_each(to, grain, initialise);
  FORTRAN(Assign)(size, grain, copy, destroy, initialise, NULL, NULL, to, from);
}

/* An element that is passed keeps its components, so the engine gives these three a shallow `copy`. */
INLINE void FORTRAN(CopyInAssign)(ELEMENT, Descriptor *temporary, const Descriptor *variable) {
  memcpy(&temporary->size, &variable->size, sizeof *variable - sizeof variable->base);
  take_shape(temporary, variable);
  allocate_for(temporary);
  pack(temporary->base, variable, count_of(variable), SAME);
}

INLINE void FORTRAN(CopyOutAssign)(ELEMENT, const Descriptor *variable, Descriptor *temporary) {
  if (variable)
    unpack(variable, temporary->base, SAME);
  free(temporary->base);
}

INLINE void FORTRAN(ShallowCopyDirect)(ELEMENT, const Descriptor *to, const Descriptor *from) {
  if (is_contiguous(to))
    pack(to->base, from, count_of(from), SAME);
  else
    unpack(to, from->base, SAME);
}

/* The state of an array constructor. It lies in the room that the caller has for flang's own, which is larger. */
typedef struct {
  Descriptor *array;
  int64_t count, capacity;
} Constructor;

INLINE void FORTRAN(InitArrayConstructorVector)(ELEMENT, Constructor *vector, Descriptor *array) {
  *vector = (Constructor){array, 0, array->base ? array->dimensions->extent : 0};
  if (!array->base)
    array->dimensions[0] = (Dimension){1, 0, size};
}

/* Returns the place for so many more elements. */
static INLINE char *extend(Constructor *vector, int64_t more, ELEMENT) {
  Descriptor *array = vector->array;
  const int64_t before = vector->count, after = vector->count += more;
  if (after > vector->capacity || !array->base) {
    char *block = allocate((vector->capacity = 2 * after) * size);
    for (int64_t number = 0; number < before; number++)
      copy(block + number * size, array->base + number * size);
    for (int64_t number = 0; destroy && number < before; number++)
      destroy(array->base + number * size);
    free(array->base);
    array->base = block;
  }
  if (array->dimensions->extent < after)
    array->dimensions->extent = after;
  return array->base + before * size;
}

INLINE void FORTRAN(PushArrayConstructorValue)(ELEMENT, Constructor *vector, const Descriptor *from) {
  pack(extend(vector, count_of(from), SAME), from, count_of(from), SAME);
}

INLINE void FORTRAN(PushArrayConstructorSimpleScalar)(ELEMENT, Constructor *vector, const char *from) {
  copy(extend(vector, 1, SAME), from);
}

/* The bytes keep their derivatives whatever type they are read as, so these two need no types. */
void MODEL(_FortranATransferSize)(Descriptor *result, const Descriptor *source, const Descriptor *mold,
                                  UNUSED const char *file, UNUSED int line, int64_t count) {
  result->size = mold->size;
  if (result->rank)
    result->dimensions[0] = (Dimension){1, count > 0 ? count : 0, mold->size};
  const size_t room = count_of(result) * result->size, held = count_of(source) * source->size;
  const size_t length = room < held ? room : held;
  result->base = allocate(room);
  if (is_contiguous(source)) {
    memcpy(result->base, source->base, length);
    return;
  }
  for (size_t done = 0; done < length; done += source->size)
    memcpy(result->base + done, at(source, done / source->size, 1),
           length - done < source->size ? length - done : source->size);
}

void MODEL(_FortranATransfer)(Descriptor *result, const Descriptor *source, const Descriptor *mold, const char *file,
                              int line) {
  const int64_t count = mold->size ? (count_of(source) * source->size + mold->size - 1) / mold->size : 0;
  MODEL(_FortranATransferSize)(result, source, mold, file, line, count);
}
