/* The transform that a plan computes, and where the elements of its two arrays lie. A side is `IN` or `OUT`. */

#pragma once

#include "libraries/fftw/library.h"

#include <stddef.h>

enum { MOST_AXES = 12 };

typedef struct {
  enum { COMPLEX, REAL, FROM_REAL, TO_REAL } sort;
  /* The axes along which the transform only repeats come first. There is always one of each. */
  int batch, count;
  Axis axes[MOST_AXES];
  int kinds[MOST_AXES];
  /* In each array, where an element's real and imaginary parts are. A backward transform has them swapped. */
  ptrdiff_t parts[2][2];
  /* Beside a half spectrum, the step of the last axis leads to the next real number but one, and this to the next. */
  ptrdiff_t odd;
} Transform;

/* Stops the program with the message if the plan cannot be read. */
Transform transform_of(const void *plan, const char *message);

/* How many real numbers each element has. */
int parts_of(const Transform *it, int side);

ptrdiff_t row_length(const Transform *it, int side);
ptrdiff_t offset_in_row(const Transform *it, int side, ptrdiff_t index);
size_t size_of(const Transform *it);
