/* Which bytes are parts of floats, and which of their bits belong to the mantissa. */

#pragma once

#include "abi/kinds.h"
#include "tags/table.h"
#include "tags/tag.h"

extern const unsigned char mantissa_bits[];

/* The bits of an entry in the plane of uses. A use as a float is noted as its `KIND`. */
enum { AS_INTEGER = 1, IS_ARGUMENT = 2 };

/* The entry for a caller's shadow in the plane of uses. */
Tag *use_of(Tags *tags, const char *shadow);

/* Notes that the primal of this shadow is a float. */
void note_float(Tags *tags, const char *shadow, enum Kind kind);

/* Adds to a `GIVEN` tag the kind of float that its bytes have been used as, if any. */
Tag with_use(Tags *tags, Tag tag);

_Bool is_of_float(Tag tag);
unsigned place_in_float(Tag tag);

/* Which bits of a float's byte belong to its mantissa. */
unsigned mantissa_within(enum Kind kind, unsigned place);

/* The bits of a byte that still follow a mantissa. A sign or an exponent alone has no derivative. */
unsigned moving_bits(Byte byte);
