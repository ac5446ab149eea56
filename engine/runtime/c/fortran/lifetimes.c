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

INLINE void FORTRAN(Finalize)(ELEMENT, const Descriptor *array) { finalise_all(array, SAME); }

INLINE void FORTRAN(DestroyWithoutFinalization)(ELEMENT, const Descriptor *array) {
  expect_element(array, SAME);
  for_each(array, grain, destroy);
}

INLINE void FORTRAN(Destroy)(ELEMENT, const Descriptor *array) {
  finalise_all(array, SAME);
  FORTRAN(DestroyWithoutFinalization)(SAME, array);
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
  set_type(array, declared, declared ? declared->size : 0);
  return status;
}

INLINE void FORTRAN(PointerAssociate)(ELEMENT, Descriptor *pointer, const Descriptor *target) {
  pointer->base = target->base;
  pointer->size = target->size;
  take_shape(pointer, target);
  take_type(pointer, target);
}

INLINE void FORTRAN(PointerAssociateLowerBounds)(ELEMENT, Descriptor *pointer, const Descriptor *target,
                                                 const Descriptor *bounds) {
  FORTRAN(PointerAssociate)(SAME, pointer, target);
  for (unsigned axis = 0; axis < pointer->rank; axis++)
    pointer->dimensions[axis].lower = pointer->dimensions[axis].extent ? *(int64_t *)at(bounds, axis, 8) : 1;
}

INLINE void FORTRAN(PointerAssociateRemapping)(ELEMENT, Descriptor *pointer, const Descriptor *target,
                                               const Descriptor *bounds) {
  pointer->base = target->base;
  pointer->size = target->size;
  take_type(pointer, target);
  int64_t stride = target->rank ? target->dimensions->stride : (int64_t)target->size;
  for (unsigned axis = 0; axis < pointer->rank; stride *= pointer->dimensions[axis++].extent) {
    const int64_t lower = *(int64_t *)at(bounds, 2 * axis, 8), upper = *(int64_t *)at(bounds, 2 * axis + 1, 8);
    pointer->dimensions[axis] =
        upper < lower ? (Dimension){1, 0, stride} : (Dimension){lower, upper - lower + 1, stride};
  }
}

/* The categories are integer, unsigned, real, complex, character and logical. `CFI_cdesc_t` numbers the types. */
INLINE void FORTRAN(AllocatableInitIntrinsic)(ELEMENT, Descriptor *array, int category, int kind) {
  const int power = __builtin_ctz(kind);
  if (array->attribute == POINTER)
    array->base = NULL;
  if (array->base)
    return;
  expect(category != 4 && kind <= 8 && (kind > 3 || (category != 2 && category != 3)),
         "it allocates a type that has no model");
  set_type(array, NULL, category == 3 ? 2 * kind : kind);
  array->type = category == 0   ? 7 + power
                : category == 1 ? 45 + power
                : category == 2 ? 25 + power
                : category == 3 ? 32 + power
                : kind == 1     ? 39
                                : 12 + power;
}

/* An empty allocatable that can take what `to` is about to get. */
INLINE void FORTRAN(prepare_copy)(Descriptor *empty, const Descriptor *to, const Descriptor *from) {
  *empty = (Descriptor){NULL, from->size, VERSION, to->rank, from->type, ALLOCATABLE, HAS_ADDENDUM};
  take_shape(empty, to);
  take_type(empty, from);
}

INLINE void FORTRAN(move)(Descriptor *to, Descriptor *from) {
  FORTRAN(PointerAssociate)(NO_ELEMENT, to, from);
  from->base = NULL;
}

INLINE int FORTRAN(MoveAlloc)(ELEMENT, Descriptor *to, Descriptor *from) {
  FORTRAN(AllocatableDeallocate)(SAME, to, 1);
  FORTRAN(move)(to, from);
  return 0;
}

/* The engine builds an element's functions from the rest, each of which takes a component. */
INLINE void FORTRAN(establish)(ELEMENT, Descriptor *array, int rank, int type, int attribute, const void *derived) {
  *array = (Descriptor){NULL, size, VERSION, rank, type, attribute, derived || type == 255};
  memset(array->dimensions, 0, rank * sizeof(Dimension));
  if (array->extra)
    memcpy(array->dimensions + rank, &derived, sizeof derived);
}

INLINE void FORTRAN(clone)(ELEMENT, Descriptor *to, const Descriptor *from, size_t bytes) {
  memcpy(&to->size, &from->size, bytes - sizeof to->base);
  to->base = NULL;
  if (from->base) {
    expect_element(from, SAME);
    to->base = allocate(count_of(from) * from->size);
    set_strides(to);
    pack(to->base, from, count_of(from), SAME);
  }
}

INLINE void FORTRAN(assign_component)(ELEMENT, Descriptor *to, const Descriptor *from, size_t bytes) {
  if (!assign)
    return FORTRAN(clone)(SAME, to, from, bytes);
  memcpy(&to->size, &from->size, bytes - sizeof to->base);
  if (from->base)
    FORTRAN(AllocatableAllocate)(SAME, to, NULL, 0);
  for (int64_t number = 0, count = from->base ? count_of(to) : 0; number < count; number++)
    assign(at(to, number, grain), at(from, number, grain));
}

INLINE void FORTRAN(discard)(ELEMENT, Descriptor *array) {
  if (array->base)
    FORTRAN(DestroyWithoutFinalization)(SAME, array);
  free(array->base);
  array->base = NULL;
}

/* Describes a scalar, for a procedure that takes a polymorphic one. */
INLINE void FORTRAN(describe)(Descriptor *scalar, char *object, const DerivedType *derived) {
  *scalar = (Descriptor){object, derived->size, VERSION, 0, DERIVED, 0, HAS_ADDENDUM};
  set_type(scalar, derived, derived->size);
}
