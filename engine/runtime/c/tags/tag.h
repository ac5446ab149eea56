/* A tag says what derivative some bytes have. It moves with them, through memory and registers, so no move needs a
 * type.
 *
 * One tag covers a granule of four bytes, and describes the first byte. The tags of the other three follow from it.
 * If they do not, the tag is `SPLIT`, and points to a record with a tag for each byte.
 *
 * An outer request differentiates the routines on tags as it does the user's code. So in all files of this folder,
 * an address within a tag is only ever masked or added to, a tangent only moves by whole bytes, and no step is
 * skipped because a derivative is zero.
 *
 * No struct is passed by value once the registers are taken: LLVM 22 miscompiles tail calls that pass one on the
 * stack. */

#pragma once

#include "abi/kinds.h"
#include "abi/tags.h"
#include "base/names.h"

#include <stdint.h>

/* From the top: 4 bits of sort, 4 of the byte's place in its scalar, 4 of a float's kind plus one, and the payload. */
typedef uint64_t Tag;

enum Sort {
  /* In memory: as the caller left it. In a register: no derivative. */
  UNTOUCHED,
  /* No derivative. In the caller's shadow, that is zero. */
  CONSTANT,
  /* Part of an address or an integer. Its shadow is its value plus the payload. */
  POINTER,
  /* The caller's own bytes, of any type. The payload is the address of their shadow. */
  GIVEN,
  /* Part of a float. The payload is the address of its adjoint, or in forward mode the bytes of its tangent. */
  ACTIVE,
  /* Computed from an active float in a way that has no rule. The payload is a message that says where. */
  POISON,
  /* Computed from `GIVEN` bytes that were not known to be floats. The payload is as for `POINTER`. */
  DERIVED,
  /* Computed from an address in a way that its shadow cannot follow. The payload is a message. */
  LOST,
  /* A `POINTER` that has been shifted left by the signed number in place of its kind and its place. */
  SHIFTED,
  /* The payload is the address of four `Byte`s. */
  SPLIT,
};

_Static_assert(POINTER == POINTER_SORT, "the engine tests origins for this sort");

enum { PLACE_BIT = KIND_BIT + 4 };
#define PLACE_FIELD ((Tag)15 << PLACE_BIT)
#define SORT(sort) ((Tag)(sort) << SORT_BIT)
#define KIND(kind) ((Tag)((kind) + 1) << KIND_BIT)
#define PLACE(place) ((Tag)(place) << PLACE_BIT)

/* The tags of up to eight bytes. */
typedef struct {
  Tag low, high;
} Pair;

/* The tag of one byte. Masks and sums may have altered a float's byte: `masked` has the bits that do not depend on the
 * float, `changed` those that have flipped, and `is_negated` says that the byte falls as the float rises. */
typedef struct {
  Tag tag;
  unsigned char masked, changed, is_negated;
} Byte;

static INLINE inline enum Sort sort_of(Tag tag) { return tag >> SORT_BIT; }
static INLINE inline unsigned place_of(Tag tag) { return tag >> PLACE_BIT & 15; }
static INLINE inline _Bool has_kind(Tag tag) { return tag & KIND_FIELD; }
static INLINE inline enum Kind kind_of(Tag tag) { return (tag >> KIND_BIT & 15) - 1; }
static INLINE inline char *address_in(Tag tag) { return (char *)(tag & PAYLOAD); }
static INLINE inline _Bool is_plain(Tag tag) { return tag < SORT(GIVEN) && !(tag & PAYLOAD); }
static INLINE inline _Bool is_altered(Byte byte) { return byte.masked || byte.changed || byte.is_negated; }
static INLINE inline Tag tag_of(enum Sort sort, const void *address) { return SORT(sort) | (uintptr_t)address; }

/* An origin is the first tag of a pointer. Its kind, if it has one, is that of the floats that it is declared to point
 * to. */
static INLINE inline _Bool has_shadow(Tag origin) { return sort_of(origin) == POINTER && origin & PAYLOAD; }
static INLINE inline char *shadow_of(uintptr_t address, Tag origin) { return address_in(address + origin); }

static INLINE inline Pair pointer_tags(uint64_t distance) {
  const Tag low = SORT(POINTER) | (distance & PAYLOAD);
  return (Pair){low, low + PLACE(GRANULE)};
}

/* The tag of one byte of a granule. */
Byte byte_of(Tag tag, unsigned index, _Bool is_forward);

/* Whether one tag describes all these bytes, and which. */
_Bool join_bytes(const Byte *bytes, unsigned count, _Bool is_forward, Tag *joined);
