/* How a marked loop learns which memory it touches. Each access is reported before it happens. */

#pragma once

#include "abi/kinds.h"
#include "abi/loops.h"
#include "base/context.h"
#include "base/names.h"

#include <stddef.h>
#include <stdint.h>

/* `what` is as `abi::report` has it. Outside a marked loop, nothing happens. */
void PUBLIC(cover)(const Context *context, void *start, size_t size, uint64_t what);

/* The same for derivatives, and for this loop alone. */
struct Loop;
void watch(struct Loop *loop, char *start, size_t size, uint64_t what);

/* The report of a write to derivatives of this kind, from a site that has no number. */
static INLINE inline uint64_t derivatives_of(enum Kind kind) { return 1 << ORDER_BIT | kind << REPORTED_KIND_BIT; }

/* Reports an array that a library's routine is about to use, with its shadow if it has one. */
static INLINE inline void cover_array(const Context *context, void *start, size_t size, _Bool is_written,
                                      _Bool is_tagged, void *shadow, enum Kind kind) {
  PUBLIC(cover)(context, start, size, (is_written ? 0 : IS_READ) | (is_tagged ? IS_TAGGED : 0));
  if (is_written && shadow && !is_tagged)
    PUBLIC(cover)(context, shadow, size, derivatives_of(kind));
}
