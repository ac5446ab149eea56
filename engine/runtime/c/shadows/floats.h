/* Floats of any kind, in memory. */

#pragma once

#include "abi/kinds.h"

#include <stddef.h>

/* By kind: the bytes that hold a number, and the distance between two in an array. */
extern const unsigned char float_size[], float_stride[];

/* Adds `from` to `to`. The kind should be a constant, so that a program links the arithmetic of that kind alone. */
void add_float(enum Kind kind, void *to, const void *from);

/* Adds `factor` times `from` to `to`, for a kind that is only known at run time. `from` has room for the kind's stride.
 */
void add_multiple(enum Kind kind, void *to, double factor, const void *from);

_Bool is_zero(const void *bytes, size_t size);
