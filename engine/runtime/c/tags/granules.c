/* Packs the tags of single bytes into granules, and unpacks them. The record of a `SPLIT` tag is never changed, and
 * lasts as long as the request, so such a tag can be copied like any other. */

#include "tags/granules.h"

#include "abi/tags.h"
#include "base/names.h"
#include "base/sizes.h"

#include <stddef.h>
#include <string.h>

NOINLINE Tag granule_of(Tags *tags, const Byte *bytes, unsigned count) {
  Tag joined;
  if (join_bytes(bytes, count, tags->is_forward, &joined))
    return joined;
  return tag_of(SPLIT, memcpy(lasting(tags->table, GRANULE * sizeof *bytes), bytes, count * sizeof *bytes));
}

NOINLINE Pair pair_of(Tags *tags, const Byte *bytes, unsigned count) {
  const Tag high = count > GRANULE ? granule_of(tags, bytes + GRANULE, count - GRANULE) : 0;
  return (Pair){granule_of(tags, bytes, least(count, GRANULE)), high};
}

NOINLINE void unpack(const Tags *tags, Pair pair, unsigned count, Byte *bytes) {
  for (unsigned index = 0; index < count; index++)
    bytes[index] = byte_of(index < GRANULE ? pair.low : pair.high, index % GRANULE, tags->is_forward);
}

/* Puts some bytes of one granule into another, of which `count` bytes are in use. */
ROLE(OnTags)
NOINLINE Tag PUBLIC(tag_splice)(Tags *tags, Tag into, Tag from, size_t to, size_t start, size_t size, size_t count) {
  if (is_plain(into) && is_plain(from))
    return into ?: from;
  Byte bytes[GRANULE];
  unpack(tags, (Pair){into, 0}, count, bytes);
  for (unsigned index = 0; index < size; index++)
    bytes[to + index] = byte_of(from, start + index, tags->is_forward);
  return granule_of(tags, bytes, count);
}
