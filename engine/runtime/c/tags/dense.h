/* Dense shadows of tagged floats, for the hooks of libraries. */

#pragma once

#include "abi/kinds.h"
#include "base/context.h"
#include "base/names.h"

#include <stddef.h>
#include <stdint.h>

/* Floats in tagged memory, as a library's hook sees them. The steps are in elements. */
typedef struct {
  void *first;
  uint64_t origin;
  size_t lane;
  long rows, columns, down, across;
  enum Kind kind;
  /* Each element is then two floats. */
  _Bool is_complex;
} Tagged;

/* Returns a shadow for the floats, in columns without gaps. In reverse mode it lies on the tape, and hands its adjoints
 * on once the later steps have been reversed. In forward mode the caller frees it. */
void *PUBLIC(gather)(Context *context, const Tagged *floats, _Bool is_shared, const char *site);
/* Gives new tags to floats that have been overwritten, and whose derivatives are in such a shadow. */
void PUBLIC(scatter)(Context *context, const Tagged *floats, const void *dense);
/* Gives new tags to `size` bytes from the first on, which have been overwritten with integers. */
void PUBLIC(scatter_integers)(Context *context, const Tagged *integers, size_t size);

/* The next three are for bytes whose type only their tags know. `rows` is their number. */

/* What the first of them are, and how many are alike. */
typedef struct {
  enum { ARE_CONSTANT, ARE_FLOATS, ARE_UNTYPED, ARE_BROKEN } what;
  size_t float_size, size;
  /* Of those that are untyped. */
  char *shadow;
} Found;

Found PUBLIC(inspect_bytes)(Context *context, const Tagged *bytes);

/* Makes them like the caller's own bytes, with this shadow. Forward mode keeps a copy of that. */
void PUBLIC(scatter_bytes)(Context *context, const Tagged *bytes, const void *shadow);

/* Adds to the shadow of untyped bytes, as the floats that they have been used as. Fails if it would have to guess. */
_Bool PUBLIC(add_untyped)(struct Tags *tags, char *shadow, const char *terms, size_t size);
