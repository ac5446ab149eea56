/* Models of allocation and association, and of what derived types need for their allocatable components. */

#include "base/names.h"
#include "fortran/descriptors.h"
#include "fortran/stops.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { NOT_ALLOCATED = 11, ALREADY_ALLOCATED = 12 };

static INLINE int refuse(_Bool has_status, int status) {
  expect(has_status, status == NOT_ALLOCATED ? "it deallocates what is not allocated" : "it allocates an array twice");
  return status;
}

INLINE void FORTRAN(AllocatableSetBounds)(ELEMENT, Descriptor *array, int axis, int64_t lower, int64_t upper) {
  if (!array->base || array->attribute == POINTER) {
    array->dimensions[(unsigned char)axis].lower = upper < lower ? 1 : lower;
    array->dimensions[(unsigned char)axis].extent = upper < lower ? 0 : upper - lower + 1;
  }
}

INLINE void FORTRAN(AllocatableApplyMold)(ELEMENT, Descriptor *array, const Descriptor *mold, UNUSED int rank) {
  if (!array->base || array->attribute == POINTER) {
    take_shape(array, mold);
    take_type(array, mold);
  }
}

INLINE void FORTRAN(AllocatableInitDerived)(ELEMENT, Descriptor *array, const DerivedType *derived) {
  expect(!array->rank || derived->size == size, "it has a polymorphic array");
  if (array->attribute == POINTER)
    array->base = NULL;
  if (!array->base)
    set_type(array, derived, derived->size);
}

/* Flang's runtime only deallocates a pointer's target that ends with this mark. */
ROLE(Passive)
NOINLINE void PUBLIC(passive_fortran_seal)(char *block, size_t bytes) {
  const uintptr_t mark = ~(uintptr_t)block;
  memcpy(block + bytes, &mark, sizeof mark);
}

static INLINE void allocate_target(Descriptor *array) {
  const size_t bytes = (count_of(array) * array->size + 7) / 8 * 8;
  set_strides(array);
  array->base = allocate(bytes + sizeof(uintptr_t));
  PUBLIC(passive_fortran_seal)(array->base, bytes);
}

INLINE int FORTRAN(AllocatableAllocate)(ELEMENT, Descriptor *array, UNUSED void *stream, _Bool has_status) {
  if (array->base)
    return refuse(has_status, ALREADY_ALLOCATED);
  allocate_for(array);
  expect_element(array, SAME);
  for_each(array, grain, initialise);
  return 0;
}

INLINE int FORTRAN(PointerAllocate)(ELEMENT, Descriptor *array) {
  allocate_target(array);
  expect_element(array, SAME);
  for_each(array, grain, initialise);
  return 0;
}

INLINE int FORTRAN(AllocatableAllocateSource)(ELEMENT, Descriptor *array, const Descriptor *source, _Bool has_status) {
  if (array->base)
    return refuse(has_status, ALREADY_ALLOCATED);
  expect_element(source, SAME);
  allocate_for(array);
  pack(array->base, source, count_of(array), SAME);
  return 0;
}

INLINE int FORTRAN(PointerAllocateSource)(ELEMENT, Descriptor *array, const Descriptor *source) {
  expect_element(source, SAME);
  allocate_target(array);
  pack(array->base, source, count_of(array), SAME);
  return 0;
}

INLINE void FORTRAN(Destroy)(ELEMENT, const Descriptor *array) {
  expect_element(array, SAME);
  for_each(array, grain, destroy);
}

INLINE void FORTRAN(Initialize)(ELEMENT, const Descriptor *array) {
  expect_element(array, SAME);
  for_each(array, grain, initialise);
}

INLINE int FORTRAN(AllocatableDeallocate)(ELEMENT, Descriptor *array, _Bool has_status) {
  if (!array->base)
    return refuse(has_status, NOT_ALLOCATED);
  FORTRAN(Destroy)(SAME, array);
  free(array->base);
  array->base = NULL;
  return 0;
}

INLINE int FORTRAN(AllocatableDeallocatePolymorphic)(ELEMENT, Descriptor *array, const DerivedType *declared,
                                                     _Bool has_status) {
  const int status = FORTRAN(AllocatableDeallocate)(SAME, array, has_status);
  set_type(array, declared, declared->size);
  return status;
}

INLINE void FORTRAN(PointerAssociate)(ELEMENT, Descriptor *pointer, const Descriptor *target) {
  pointer->base = target->base;
  pointer->size = target->size;
  take_shape(pointer, target);
  take_type(pointer, target);
}

INLINE void FORTRAN(move)(Descriptor *to, Descriptor *from) {
  FORTRAN(PointerAssociate)(0, 1, NULL, NULL, NULL, to, from);
  from->base = NULL;
}

INLINE int FORTRAN(MoveAlloc)(ELEMENT, Descriptor *to, Descriptor *from) {
  FORTRAN(AllocatableDeallocate)(SAME, to, 1);
  FORTRAN(move)(to, from);
  return 0;
}

/* The engine builds an element's three functions from the next three, each of which takes a component. */
INLINE void FORTRAN(establish)(ELEMENT, Descriptor *array, int rank, int type, int attribute, const void *derived) {
  *array = (Descriptor){NULL, size, VERSION, rank, type, attribute, derived != NULL};
  memset(array->dimensions, 0, rank * sizeof(Dimension));
  if (derived)
    memcpy(array->dimensions + rank, &derived, sizeof derived);
}

INLINE void FORTRAN(clone)(ELEMENT, Descriptor *to, const Descriptor *from, size_t bytes) {
  memcpy(&to->size, &from->size, bytes - sizeof to->base);
  to->base = NULL;
  if (from->base) {
    expect_element(from, SAME);
    to->base = allocate(count_of(from) * from->size);
    pack(to->base, from, count_of(from), SAME);
  }
}

INLINE void FORTRAN(discard)(ELEMENT, Descriptor *array) { FORTRAN(AllocatableDeallocate)(SAME, array, 1); }
