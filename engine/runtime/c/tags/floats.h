/* The derivative of the float that some tagged bytes make up. */

#pragma once

#include "abi/kinds.h"
#include "base/names.h"
#include "tags/table.h"
#include "tags/tag.h"

#include <stddef.h>
#include <stdint.h>

/* The slope that a `cell` has above its address. */
double slope_in(uint64_t word);

/* The derivative of the float that some bytes make up. It is zero if all fields are. */
typedef struct {
  const char *poison;
  /* The address of the adjoint, with the result of `passive_slope` in the bits above it. */
  uintptr_t cell;
  _Alignas(16) unsigned char tangent[16];
} Derivative;

_Bool is_tangent_zero(Byte byte);

/* Finds the derivative of the float that these bytes make up. `top` is its highest two bytes, and `site` the message
 * for poison. */
void resolve(Tags *tags, const Byte *bytes, enum Kind kind, unsigned top, const char *site, Derivative *found);

/* Stops the program if the tangent is a NaN, as forward mode makes of poison. */
void expect_no_poison(const Table *table, const unsigned char *tangent, enum Kind kind);

/* The cell of a `float` or a `double` with these tags, in reverse mode. */
uintptr_t PUBLIC(tag_cell)(Tags *tags, Tag low, Tag high, enum Kind kind, unsigned top, const char *site);

/* Where the tangent of a `float` or a `double` is, in forward mode. */
uintptr_t PUBLIC(tag_tangent)(Tags *tags, Tag low, Tag high, enum Kind kind, unsigned top, const char *site,
                              char *scratch);

/* One tag of a float whose adjoint is in the cell. */
Tag PUBLIC(tag_of_cell)(const char *cell, enum Kind kind, size_t place);

/* One tag of a float that has this tangent. */
Tag PUBLIC(tag_of_tangent)(const char *tangent, enum Kind kind, size_t place);
