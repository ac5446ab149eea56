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

enum { POINTER = 1, ALLOCATABLE = 2, INTEGER_8 = 10, DERIVED = 42, VERSION = 20240719, MOST_DIMENSIONS = 15 };

/* What the engine knows of the elements. All is constant, so an inlined model has typed loads and stores, from
 * which the memory graph learns what it holds. Strides are multiples of `grain`. An element is copied into empty
 * memory. If the type is not known, `size` is zero and there is no `copy`. */
#define ELEMENT                                                                                                        \
  UNUSED size_t size, UNUSED size_t grain, UNUSED void (*copy)(char *, const char *), UNUSED void (*destroy)(char *),  \
      UNUSED void (*initialise)(char *)
#define SAME size, grain, copy, destroy, initialise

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

/* Only a scalar may change its type. */
void set_type(Descriptor *array, const void *derived, size_t size);

void take_type(Descriptor *array, const Descriptor *model);
char *allocate(size_t bytes);
void allocate_for(Descriptor *array);

/* Does nothing if there is no action. */
void for_each(const Descriptor *array, size_t grain, void (*action)(char *));

/* Copies the elements of an array, or a scalar several times, into a contiguous block. */
void pack(char *block, const Descriptor *from, int64_t count, ELEMENT);

/* Copies a contiguous block into the elements of an array. */
void unpack(const Descriptor *to, const char *block, ELEMENT);
