/* Finds out which of the caller's bytes are floats.
 *
 * The caller gives no types, so its bytes count as floats if they are declared or used as floats. Such a use may
 * come after the same bytes have entered arithmetic as integers. That is noted too, and judged when the forward
 * sweep ends. */

#include "tags/uses.h"

#include "abi/tags.h"
#include "base/names.h"
#include "base/sizes.h"
#include "shadows/floats.h"

#include <stdint.h>

const unsigned char mantissa_bits[] = {[HALF] = 10,   [BFLOAT] = 7, [SINGLE] = 23,
                                       [DOUBLE] = 52, [X87] = 64,   [QUAD] = 112};

INLINE Tag *use_of(Tags *tags, const char *shadow) { return entry_of(tags, (uintptr_t)shadow + PLANE(USES)); }

NOINLINE void note_float(Tags *tags, const char *shadow, enum Kind kind) {
  for (unsigned at = 0; at < float_size[kind]; at += GRANULE) {
    Tag *use = use_of(tags, shadow + at);
    if (*use & AS_INTEGER)
      tags->table->is_confirmed = 1;
    if (!has_kind(*use))
      *use |= KIND(kind);
  }
}

/* The caller has declared a float there. */
ROLE(OnTags)
NOINLINE void PUBLIC(tag_declare)(Tags *tags, uintptr_t address, Tag origin, enum Kind kind) {
  if (has_shadow(origin))
    note_float(tags, shadow_of(address, origin), kind);
}

Tag with_use(Tags *tags, Tag tag) {
  return sort_of(tag) != GIVEN || has_kind(tag) ? tag : tag | (*use_of(tags, address_in(tag)) & KIND_FIELD);
}

_Bool is_of_float(Tag tag) { return sort_of(tag) == ACTIVE || (sort_of(tag) == GIVEN && has_kind(tag)); }

unsigned place_in_float(Tag tag) {
  return sort_of(tag) == ACTIVE ? place_of(tag) : (uintptr_t)address_in(tag) % float_stride[kind_of(tag)];
}

unsigned mantissa_within(enum Kind kind, unsigned place) {
  return (1u << least(8, beyond(mantissa_bits[kind], 8 * place))) - 1;
}

unsigned moving_bits(Byte byte) {
  return is_of_float(byte.tag) ? mantissa_within(kind_of(byte.tag), place_in_float(byte.tag)) & ~byte.masked : 0;
}
