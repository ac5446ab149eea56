/* A loan gives a range of tagged floats a direct shadow, so that loops can skip their tags. */

#pragma once

#include "base/names.h"
#include "tags/tag.h"

#include <stddef.h>
#include <stdint.h>

enum { MOST_LOANS = 32 };

typedef struct {
  uintptr_t start, end;
} Range;

typedef struct {
  Range range;
  /* The tags of this part name the shadow's floats as their cells. */
  Range written;
  char *shadow;
  /* The distance to the caller's shadow, through which the untouched floats were seen. */
  Tag distance;
  enum Kind kind;
} Loan;

/* No two overlap. The oldest comes first. */
typedef struct {
  size_t count;
  Loan all[MOST_LOANS];
} Loans;

static INLINE inline _Bool overlaps(Range one, Range other) { return one.start < other.end && other.start < one.end; }

/* Ends the loans that overlap these bytes. Returns whether any other overlaps the bytes around them. */
_Bool PUBLIC(passive_end_loans)(Loans *loans, uintptr_t start, size_t size, uintptr_t around, size_t size_around);
