/* Converts between tags and the derivatives of floats: a tangent in forward mode, and in reverse mode the address of
 * an adjoint, which is called a cell.
 *
 * Bytes that do not make up one float give poison. The program stops if a derivative turns out to need that. */

#include "tags/floats.h"

#include "abi/tags.h"
#include "base/fail.h"
#include "base/sizes.h"
#include "shadows/floats.h"
#include "tags/access.h"
#include "tags/granules.h"
#include "tags/uses.h"

#include <string.h>

/* Changing a float's sign or exponent multiplies it by a slope, which is plus or minus a power of two. This returns the
 * bits in which that slope, as a double, differs from 1. `top` is the float's highest two bytes. */
ROLE(Passive)
NOINLINE PURE uint64_t PUBLIC(passive_slope)(enum Kind kind, unsigned top, unsigned changed, _Bool negates) {
  const unsigned shift = mantissa_bits[kind] - 8 * (float_size[kind] - 2), largest = (0x7fff >> shift) - 1;
  const int now = least((top & 0x7fff) >> shift ?: 1, largest),
            was = least(((top ^ changed) & 0x7fff) >> shift ?: 1, largest);
  const int exponent = now - was < -1023 ? 0 : now - was > 1023 ? 2046 : now - was + 1023;
  return (uint64_t)((changed >> 15 ^ negates) << 11 | (exponent ^ 1023)) << 52;
}

ROLE(Passive)
NOINLINE PURE int PUBLIC(passive_exponent_of_slope)(uint64_t word) { return (word >> 52) ^ 1023; }

double slope_in(uint64_t word) {
  const uint64_t bits = (uint64_t)PUBLIC(passive_exponent_of_slope)(word) << 52;
  double slope;
  memcpy(&slope, &bits, sizeof slope);
  return slope;
}

_Bool is_tangent_zero(Byte byte) { return sort_of(byte.tag) == GIVEN ? !*address_in(byte.tag) : !(uint8_t)byte.tag; }

NOINLINE void resolve(Tags *tags, const Byte *bytes, enum Kind kind, unsigned top, const char *site,
                      Derivative *found) {
  const unsigned size = float_size[kind], last = (mantissa_bits[kind] - 1) / 8;
  const Byte anchor = bytes[last];
  char *const start = address_in(anchor.tag) - (sort_of(anchor.tag) == GIVEN ? last : 0);
  _Bool moves = 0, is_intact = 1, is_zero = tags->is_forward;
  *found = (Derivative){0};
  for (unsigned place = 0; place < size; place++) {
    const Tag tag = bytes[place].tag;
    if (sort_of(tag) == POISON) {
      found->poison = address_in(tag);
      return;
    }
    if (sort_of(tag) == DERIVED || sort_of(tag) == LOST)
      tags->table->doubt = site;
    if (sort_of(tag) != ACTIVE && sort_of(tag) != GIVEN) {
      /* A mask may have rounded the low bytes off. */
      is_intact &= !moves && place < last;
      continue;
    }
    const _Bool fits = sort_of(tag) == GIVEN ? address_in(tag) == start + place
                                             : kind_of(tag) == kind && place_of(tag) == place &&
                                                   (tags->is_forward || address_in(tag) == start);
    is_intact &= fits && sort_of(tag) == sort_of(anchor.tag);
    is_zero = is_zero && is_tangent_zero(bytes[place]);
    const unsigned mantissa = mantissa_within(kind, place);
    if (fits ? mantissa & ~bytes[place].masked : !has_kind(tag) || moving_bits(bytes[place])) {
      /* Only the lowest bits may be missing. */
      const unsigned masked = bytes[place].masked & mantissa;
      is_intact &= moves ? !masked : !(masked & (masked + 1));
      moves = 1;
    } else {
      is_intact &= !moves || !mantissa;
    }
  }
  if (!moves || (!is_intact && is_zero))
    return;
  if (!is_intact || (sort_of(anchor.tag) == GIVEN && has_kind(anchor.tag) && kind_of(anchor.tag) != kind)) {
    found->poison = site;
    return;
  }
  const unsigned changed = bytes[size - 1].changed << 8 | bytes[size - 2].changed;
  const uint64_t slope =
      changed || anchor.is_negated ? PUBLIC(passive_slope)(kind, top, changed, anchor.is_negated) : 0;
  if (sort_of(anchor.tag) == GIVEN && !has_kind(anchor.tag))
    note_float(tags, start, kind);
  if (!tags->is_forward) {
    found->cell = (uintptr_t)start + slope;
    return;
  }
  _Alignas(16) unsigned char tangent[16] = {0};
  for (unsigned place = 0; place < size; place++)
    tangent[place] = sort_of(anchor.tag) == GIVEN          ? start[place]
                     : sort_of(bytes[place].tag) == ACTIVE ? (uint8_t)bytes[place].tag
                                                           : 0;
  if (slope)
    add_multiple(kind, found->tangent, slope_in(slope), tangent);
  else
    memcpy(found->tangent, tangent, sizeof tangent);
}

/* The adjoint of poison. If it is not zero in the end, a derivative needed it. */
typedef struct Watch {
  _Alignas(16) char cell[16];
  struct Watch *previous;
  const char *message;
} Watch;

static char *watch(Table *table, const char *message) {
  lock(table, &table->lock);
  Watch *added = carve(table, sizeof *added);
  added->previous = table->watches;
  added->message = message;
  table->watches = added;
  unlock(table, &table->lock);
  return added->cell;
}

ROLE(OnTags)
NOINLINE void PUBLIC(tag_audit)(const Tags *tags) {
  for (const Watch *each = tags->table->watches; each; each = each->previous)
    if (!is_zero(each->cell, sizeof each->cell))
      fail(each->message);
}

/* Forward mode gives poison a tangent of NaN, which stops the program if it reaches an output. */
static uintptr_t deliver(Tags *tags, const Derivative *found, enum Kind kind, char *scratch) {
  if (!tags->is_forward)
    return found->poison ? (uintptr_t)watch(tags->table, found->poison) : found->cell ?: (uintptr_t)tags->sink;
  if (found->poison)
    tags->table->poison = found->poison;
  return (uintptr_t)(found->poison ? memset(scratch, 0xff, float_size[kind])
                                   : memcpy(scratch, found->tangent, float_size[kind]));
}

NOINLINE void expect_no_poison(const Table *table, const unsigned char *tangent, enum Kind kind) {
  const unsigned size = float_size[kind], top = (tangent[size - 1] << 8 | tangent[size - 2]) & 0x7fff;
  const unsigned shift = mantissa_bits[kind] - 8 * (size - 2);
  if (top >> shift == 0x7fffu >> shift && (!shift || top & ((1 << shift) - 1)))
    fail(table->poison);
}

/* Stops the program if a tangent that has been stored in the caller's shadow has come from poison. */
INLINE void PUBLIC(tag_inspect)(const Tags *tags, const unsigned char *tangent, enum Kind kind) {
  if (UNLIKELY(tags->table->poison))
    expect_no_poison(tags->table, tangent, kind);
}

/* Finds the derivative of a float of any kind. Forward mode puts the tangent into `scratch` and returns that. Reverse
 * mode returns a `cell`, as in `Derivative`. */
ROLE(OnTags)
NOINLINE uintptr_t PUBLIC(tag_unbox_any)(Tags *tags, Tag first, Tag second, Tag third, Tag fourth, enum Kind kind,
                                         unsigned top, const char *site, char *scratch) {
  const char *shadow = address_in(first);
  if (sort_of(first) == GIVEN && !has_kind(first) &&
      (kind == SINGLE || (kind == DOUBLE && second == first + GRANULE))) {
    note_float(tags, shadow, kind);
    return (uintptr_t)(tags->is_forward ? memcpy(scratch, shadow, float_size[kind]) : shadow);
  }
  Byte bytes[16];
  unpack(tags, (Pair){first, second}, least(float_size[kind], 8), bytes);
  unpack(tags, (Pair){third, fourth}, beyond(float_size[kind], 8), bytes + 8);
  Derivative found;
  resolve(tags, bytes, kind, top, site, &found);
  return deliver(tags, &found, kind, scratch);
}

ROLE(OnTags)
NOINLINE uintptr_t PUBLIC(tag_cell)(Tags *tags, Tag low, Tag high, enum Kind kind, unsigned top, const char *site) {
  const Tag head = low & ~PAYLOAD;
  if (head == (SORT(ACTIVE) | KIND(kind)) && (kind == SINGLE || high == low + PLACE(GRANULE)))
    return low & PAYLOAD;
  if (head == (SORT(GIVEN) | KIND(kind)) && (kind == SINGLE || high == low + GRANULE))
    return low & PAYLOAD;
  if (is_plain(kind == SINGLE ? low : low | high))
    return (uintptr_t)tags->sink;
  return PUBLIC(tag_unbox_any)(tags, low, high, 0, 0, kind, top, site, NULL);
}

static NOINLINE uintptr_t find_cell(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, enum Kind kind,
                                    unsigned top, const char *site) {
  const Pair pair = PUBLIC(tag_load)(tags, lane, address, origin, float_size[kind]);
  return PUBLIC(tag_cell)(tags, pair.low, pair.high, kind, top, site);
}

/* The cell of a `float` or a `double` in memory. */
ROLE(OnTags)
NOINLINE uintptr_t PUBLIC(tag_cell_at)(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, enum Kind kind,
                                       unsigned top, const char *site) {
  const Tag *entry = recent_entry(tags, address + LANE(lane), float_size[kind]);
  if (!UNLIKELY(!entry)) {
    const Tag low = entry[0], high = entry[kind == DOUBLE];
    if (low >> KIND_BIT == (SORT(ACTIVE) | KIND(kind)) >> KIND_BIT && (kind == SINGLE || high == low + PLACE(GRANULE)))
      return low & PAYLOAD;
    if (!(low | high) && origin >> KIND_BIT == (SORT(POINTER) | KIND(kind)) >> KIND_BIT && origin & PAYLOAD)
      return (uintptr_t)shadow_of(address, origin);
    if (is_plain(low && high ? low | high : low | high | origin))
      return (uintptr_t)tags->sink;
  }
  return find_cell(tags, lane, address, origin, kind, top, site);
}

ROLE(OnTags)
NOINLINE uintptr_t PUBLIC(tag_tangent)(Tags *tags, Tag low, Tag high, enum Kind kind, unsigned top, const char *site,
                                       char *scratch) {
  const Tag head = low & ~PAYLOAD;
  uint64_t tangent = 0;
  if (head == (SORT(ACTIVE) | KIND(kind)) && (kind == SINGLE || (high & ~PAYLOAD) == head + PLACE(GRANULE)))
    tangent = (uint32_t)low | (kind == SINGLE ? 0 : high << 32);
  else if (head == (SORT(GIVEN) | KIND(kind)) && kind == SINGLE)
    tangent = *(const uint32_t *)address_in(low);
  else if (head == (SORT(GIVEN) | KIND(kind)) && high == low + GRANULE)
    memcpy(&tangent, address_in(low), sizeof tangent);
  else if (UNLIKELY(!is_plain(kind == SINGLE ? low : low | high)))
    return PUBLIC(tag_unbox_any)(tags, low, high, 0, 0, kind, top, site, scratch);
  return (uintptr_t)memcpy(scratch, &tangent, sizeof tangent);
}

INLINE Tag PUBLIC(tag_of_cell)(const char *cell, enum Kind kind, size_t place) {
  return tag_of(ACTIVE, cell) | KIND(kind) | PLACE(place);
}

INLINE Tag PUBLIC(tag_of_tangent)(const char *tangent, enum Kind kind, size_t place) {
  uint32_t bytes = 0;
  memcpy(&bytes, tangent + place, least(float_size[kind] - place, GRANULE));
  return SORT(ACTIVE) | KIND(kind) | PLACE(place) | bytes;
}

/* Clears the derivative of a number that a library has overwritten. Its kind is the hint's, or else that of its tag. */
ROLE(OnTags)
NOINLINE void PUBLIC(tag_overwrite)(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, Tag hint) {
  if (!address)
    return;
  const Tag tag = with_use(tags, PUBLIC(tag_load)(tags, lane, address, origin, 1).low);
  if (has_kind(hint) || is_of_float(tag))
    PUBLIC(tag_fill)(tags, lane, address, origin, float_size[kind_of(has_kind(hint) ? hint : tag)], 0);
}
