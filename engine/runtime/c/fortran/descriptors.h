/* Array descriptors, as flang lays them out. Flang's runtime has no bitcode, so the files of this folder are models
 * of it. */

#pragma once

#include "base/names.h"

#include <stddef.h>
#include <stdint.h>

/* Most models are named after the function of flang's runtime that they stand for. They take its arguments after those
 * that the engine adds. */
#define FORTRAN(name) PUBLIC(fortran_##name)

typedef struct {
  int64_t lower, extent, stride;
} Dimension;

/* The descriptor of a derived type has two more words after its dimensions. */
typedef struct {
  char *base;
  size_t size;
  int version;
  unsigned char rank;
  signed char type;
  unsigned char attribute, extra;
  Dimension dimensions[];
} Descriptor;

/* The start of a derived type's description: descriptors of its bindings and of its name, then its size. */
typedef struct {
  char bindings[64], name[24];
  size_t size;
} DerivedType;

enum {
  POINTER = 1,
  ALLOCATABLE = 2,
  INTEGER_8 = 10,
  DERIVED = 42,
  OTHER = -1,
  HAS_ADDENDUM = 1,
  VERSION = 20240719,
  MOST_DIMENSIONS = 15
};

/* What the engine knows of the elements. All is constant, so an inlined model has typed loads and stores, from
 * which the memory graph learns what it holds. Strides are multiples of `grain`. An element is copied into empty
 * memory. If the type is not known, `size` is zero and there is no `copy`. Only a type with final procedures has
 * `finalise`, and only one with a defined assignment has `assign`. */
#define ELEMENT                                                                                                        \
  UNUSED size_t size, UNUSED size_t grain, UNUSED void (*copy)(char *, const char *), UNUSED void (*destroy)(char *),  \
      UNUSED void (*initialise)(char *), UNUSED void (*finalise)(char *, int rank),                                    \
      UNUSED void (*assign)(char *, const char *)
#define SAME size, grain, copy, destroy, initialise, finalise, assign
#define NO_ELEMENT 0, 1, NULL, NULL, NULL, NULL, NULL

int64_t count_of(const Descriptor *array);
_Bool is_contiguous(const Descriptor *array);

/* The offset of the element with this number, in array element order. For a scalar it is always zero. */
int64_t offset_of(const Descriptor *array, uint64_t number);

/* Returns the offset, and tells the memory graph that it is a multiple of `grain`. It is a mark, without a definition.
 */
ROLE(Identity)
PURE int64_t PUBLIC(fortran_multiple)(int64_t offset, size_t grain);

/* The address of the element with this number. */
char *at(const Descriptor *array, uint64_t number, size_t grain);

/* Stops the program unless the array has the elements that the engine has assumed. */
void expect_element(const Descriptor *array, ELEMENT);

/* Gives the array the strides of a contiguous one. */
void set_strides(Descriptor *array);

void take_shape(Descriptor *array, const Descriptor *model);

/* Null unless the elements are of a derived type. */
const void *FORTRAN(dynamic_type)(const Descriptor *array);

/* For a descriptor that has room for a derived type's description. A null one leaves it without a type. */
void set_type(Descriptor *array, const void *derived, size_t size);

void take_type(Descriptor *array, const Descriptor *model);
char *allocate(size_t bytes);
void allocate_for(Descriptor *array);

/* Does nothing if there is no action. */
void for_each(const Descriptor *array, size_t grain, void (*action)(char *));

/* Runs the final procedures. */
void finalise_all(const Descriptor *array, ELEMENT);

/* Copies the elements of an array, or a scalar several times, into a contiguous block. */
void pack(char *block, const Descriptor *from, int64_t count, ELEMENT);

/* Copies a contiguous block into the elements of an array. */
void unpack(const Descriptor *to, const char *block, ELEMENT);
