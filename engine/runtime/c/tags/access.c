/* Loads, stores, copies and fills of tags.
 *
 * The caller's shadows stay as they are until the forward sweep ends, so a `GIVEN` tag stays true all that time.
 * Each write to memory that has such a shadow is noted in the plane of outputs. */

#include "tags/access.h"

#include "abi/tags.h"
#include "base/fail.h"
#include "base/sizes.h"
#include "tags/granules.h"

#include <string.h>

static const char LOST_SHADOW[] =
    "error: a pointer has been kept in a float or shifted, and has lost its shadow [E304]\nnote: help: "
    "keep it as it is, in a pointer, an integer or a union";

/* An access to the caller's bytes must know whether they have a shadow. */
static void expect_origin(Tag origin) {
  if (sort_of(origin) == LOST)
    fail(address_in(origin));
  if (origin >= SORT(GIVEN) && sort_of(origin) != POISON)
    fail(LOST_SHADOW);
}

INLINE void PUBLIC(tag_expect)(Tag origin) {
  if (UNLIKELY(origin >= SORT(GIVEN)))
    expect_origin(origin);
}

static INLINE Tag given(uintptr_t address, Tag origin) {
  return SORT(GIVEN) | (origin & KIND_FIELD) | (uintptr_t)shadow_of(address, origin);
}

/* The tag of a granule as an access sees it. Untouched bytes are `GIVEN` if the access's pointer has a shadow. */
static Tag seen_through(Tag tag, uintptr_t granule, Tag origin) {
  if (tag)
    return tag;
  expect_origin(origin);
  return has_shadow(origin) ? given(granule, origin) : 0;
}

NOINLINE void load_bytes(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, unsigned count, Byte *bytes) {
  for (unsigned index = 0; index < count; index++) {
    const uintptr_t at = address + index, within = at % GRANULE;
    const Tag tag = seen_through(*entry_of(tags, at + LANE(lane)), at - within, origin);
    bytes[index] = byte_of(tag, within, tags->is_forward);
  }
}

static NOINLINE Pair load_slowly(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, size_t size) {
  const uintptr_t key = address + LANE(lane);
  if (is_plain(origin) && is_plain(*entry_of(tags, key)) && is_plain(*entry_of(tags, key + size / 2)) &&
      is_plain(*entry_of(tags, key + size - 1)))
    return (Pair){*entry_of(tags, key), *entry_of(tags, key + size - 1)};
  Byte bytes[2 * GRANULE];
  load_bytes(tags, lane, address, origin, size, bytes);
  return pair_of(tags, bytes, size);
}

static INLINE _Bool is_whole(uintptr_t address, size_t size) {
  return (size == GRANULE || size == 2 * GRANULE) && address % size == 0;
}

ROLE(OnTags)
NOINLINE Pair PUBLIC(tag_load)(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, size_t size) {
  if (!UNLIKELY(!is_whole(address, size))) {
    const Tag *entry = entry_of(tags, address + LANE(lane));
    const Pair pair = {entry[0], size > GRANULE ? entry[1] : entry[0]};
    if (pair.low && pair.high)
      return pair;
    if (!UNLIKELY(pair.low | pair.high || origin >= SORT(GIVEN))) {
      const Tag low = given(address, origin);
      return origin & PAYLOAD ? (Pair){low, low + GRANULE} : (Pair){0, 0};
    }
  }
  return load_slowly(tags, lane, address, origin, size);
}

/* A hint is the `KIND` of a float, `SORT(POINTER)` for an integer or an address, or zero if the type is not known. */
static INLINE Tag hinted(Tag tag, Tag hint) {
  if (sort_of(tag) == ACTIVE || sort_of(tag) == SPLIT)
    return tag;
  if (is_plain(tag))
    return has_kind(hint) ? SORT(CONSTANT) : hint ?: tag ?: SORT(CONSTANT);
  return has_kind(tag) || sort_of(tag) == POINTER ? tag : tag | (hint & KIND_FIELD);
}

static INLINE void note_output(Tags *tags, uintptr_t lane, uintptr_t granule, Tag origin) {
  *entry_of(tags, granule + LANE(lane) + PLANE(OUTPUTS)) = given(granule, origin);
}

/* Writes part of a granule, whose other bytes may be another thread's. */
static NOINLINE void store_part(Tags *tags, Tag *entry, uintptr_t address, Tag origin, const Byte *bytes,
                                unsigned count) {
  const unsigned within = address % GRANULE;
  Byte all[GRANULE];
  lock(tags->table, &tags->table->granule_lock);
  unpack(tags, (Pair){seen_through(*entry, address - within, origin), 0}, GRANULE, all);
  _Bool is_news = !*entry;
  for (unsigned index = 0; index < count; index++) {
    is_news |=
        all[within + index].tag != bytes[index].tag || is_altered(all[within + index]) || is_altered(bytes[index]);
    all[within + index] = bytes[index];
  }
  if (is_news)
    *entry = granule_of(tags, all, GRANULE) ?: SORT(CONSTANT);
  unlock(tags->table, &tags->table->granule_lock);
}

static NOINLINE void store_slowly(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, size_t size, Tag low,
                                  Tag high) {
  Byte bytes[2 * GRANULE];
  unpack(tags, (Pair){low, high}, size, bytes);
  for (unsigned done = 0, count; done < size; done += count) {
    const uintptr_t at = address + done;
    Tag *entry = entry_of(tags, at + LANE(lane));
    count = least(size - done, GRANULE - at % GRANULE);
    if (!*entry)
      expect_origin(origin);
    if (has_shadow(origin))
      note_output(tags, lane, at - at % GRANULE, origin);
    if (count == GRANULE)
      *entry = granule_of(tags, bytes + done, count) ?: SORT(CONSTANT);
    else
      store_part(tags, entry, at, origin, bytes + done, count);
  }
}

ROLE(OnTags)
NOINLINE void PUBLIC(tag_store)(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, size_t size, Tag low,
                                Tag high, Tag hint) {
  typedef Tag Both __attribute__((vector_size(2 * sizeof(Tag))));
  const Pair pair = {hinted(low, hint), hinted(high, hint)};
  if (UNLIKELY(!is_whole(address, size) || origin >= SORT(GIVEN)))
    return store_slowly(tags, lane, address, origin, size, pair.low, pair.high);
  Tag *entry = entry_of(tags, address + LANE(lane));
  /* Threads may store the same value at once. One instruction keeps the halves of their tags together. */
  if (size > GRANULE)
    *(Both *)entry = (Both){pair.low, pair.high};
  else
    *entry = pair.low;
  if (origin & PAYLOAD) {
    Tag *output = entry_of(tags, address + LANE(lane) + PLANE(OUTPUTS));
    output[0] = given(address, origin);
    if (size > GRANULE)
      output[1] = output[0] + GRANULE;
  }
}

/* How many bytes of whole granules there are from an address on, within its page and within `size`. */
static INLINE size_t stretch_from(uintptr_t address, size_t size) {
  return address % GRANULE ? 0 : least(size, PAGE - address % PAGE) / GRANULE * GRANULE;
}

static void note_outputs(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, size_t stretch) {
  Tag *outputs = entry_of(tags, address + LANE(lane) + PLANE(OUTPUTS));
  for (size_t index = 0; index < stretch / GRANULE; index++)
    outputs[index] = given(address + index * GRANULE, origin);
}

ROLE(OnTags)
NOINLINE void PUBLIC(tag_fill)(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, size_t size, Tag tag) {
  tag = hinted(tag, 0);
  end_loans(tags, address, size);
  for (size_t done = 0, count; done < size; done += count) {
    const uintptr_t at = address + done;
    count = origin < SORT(GIVEN) ? stretch_from(at, size - done) : 0;
    if (!count) {
      count = least(size - done, GRANULE - at % GRANULE);
      store_slowly(tags, lane, at, origin, count, tag, tag);
      continue;
    }
    Tag *entries = entry_of(tags, at + LANE(lane));
    for (size_t index = 0; index < count / GRANULE; index++)
      entries[index] = tag;
    if (has_shadow(origin))
      note_outputs(tags, lane, at, origin, count);
  }
}

ROLE(OnTags)
NOINLINE void PUBLIC(tag_clear)(Tags *tags, uintptr_t address, size_t size) {
  end_loans(tags, address, size);
  for (size_t lane = 0; lane < tags->table->lanes; lane++) {
    for (size_t done = 0, count; done < size; done += count) {
      const uintptr_t at = address + done, stretch = stretch_from(at, size - done);
      Tag *page = page_of(tags, at + LANE(lane), 0);
      count = stretch ?: least(size - done, GRANULE - at % GRANULE);
      if (page && stretch)
        memset(page + at % PAGE / GRANULE, 0, stretch / GRANULE * sizeof *page);
      else if (page && !is_plain(page[at % PAGE / GRANULE]))
        store_slowly(tags, lane, at, 0, count, SORT(CONSTANT), 0);
    }
  }
}

/* Copies tags as `memmove` copies bytes. */
ROLE(OnTags)
NOINLINE void PUBLIC(tag_copy)(Tags *tags, uintptr_t lane, uintptr_t to, Tag to_origin, uintptr_t from, Tag from_origin,
                               size_t size) {
  const _Bool descends = to > from && to < from + size;
  end_loans(tags, to, size);
  end_loans(tags, from, size);
  for (size_t left = size, count; left; left -= count) {
    size_t at = size - left;
    count = descends || to_origin >= SORT(GIVEN) ? 0 : stretch_from(from + at, stretch_from(to + at, left));
    if (!count) {
      count = least(left, descends ? (to + left - 1) % GRANULE + 1 : GRANULE - (to + at) % GRANULE);
      at = descends ? left - count : at;
      const Pair pair = PUBLIC(tag_load)(tags, lane, from + at, from_origin, count);
      PUBLIC(tag_store)(tags, lane, to + at, to_origin, count, pair.low, 0, 0);
      continue;
    }
    const Tag *sources = entry_of(tags, from + at + LANE(lane));
    Tag *sinks = entry_of(tags, to + at + LANE(lane));
    for (size_t index = 0; index < count / GRANULE; index++)
      sinks[index] = seen_through(sources[index], from + at + index * GRANULE, from_origin) ?: SORT(CONSTANT);
    if (has_shadow(to_origin))
      note_outputs(tags, lane, to + at, to_origin, count);
  }
}

/* Gives a hint to the same stretch of each record that has just been written. */
ROLE(OnTags)
NOINLINE void PUBLIC(tag_hint)(Tags *tags, uintptr_t lane, uintptr_t address, size_t length, size_t period,
                               size_t offset, size_t size, Tag hint) {
  if (size == period)
    period = size = length;
  for (size_t start = offset; start < length; start += period) {
    const uintptr_t end = address + start + least(size, length - start);
    for (uintptr_t at = (address + start + GRANULE - 1) / GRANULE * GRANULE; at + GRANULE <= end; at += GRANULE) {
      Tag *entry = entry_of(tags, at + LANE(lane));
      *entry = *entry ? hinted(*entry, hint) : 0;
    }
  }
}
