/* Converts between the tag of a granule and the tags of its bytes. Joining bytes loses nothing: it fails if one tag
 * cannot describe them all. */

#include "tags/tag.h"

/* The tag of the byte that is `count` further on in a granule. */
static Tag advanced(Tag tag, unsigned count, _Bool is_forward) {
  if (sort_of(tag) == GIVEN)
    return tag + count;
  if (sort_of(tag) == ACTIVE && is_forward)
    return (tag & ~PAYLOAD) + PLACE(count) + ((uint32_t)tag >> 8 * count);
  if (sort_of(tag) == ACTIVE || ((sort_of(tag) == POINTER || sort_of(tag) == DERIVED) && tag & PAYLOAD))
    return (tag & ~PLACE_FIELD) | PLACE((place_of(tag) + count) & 15);
  return tag;
}

Byte byte_of(Tag tag, unsigned index, _Bool is_forward) {
  if (sort_of(tag) == SPLIT)
    return ((const Byte *)address_in(tag))[index];
  tag = advanced(tag, index, is_forward);
  return (Byte){.tag = sort_of(tag) == ACTIVE && is_forward ? (tag & ~PAYLOAD) | (uint8_t)tag : tag};
}

_Bool join_bytes(const Byte *bytes, unsigned count, _Bool is_forward, Tag *joined) {
  Tag tag = bytes[0].tag;
  if (sort_of(tag) == ACTIVE && is_forward)
    for (unsigned index = 1; index < count; index++)
      tag |= (Tag)(uint8_t)bytes[index].tag << 8 * index;
  for (unsigned index = 0; index < count; index++) {
    const _Bool are_plain = is_plain(tag) && is_plain(bytes[index].tag);
    if (is_altered(bytes[index]) || !(are_plain || bytes[index].tag == byte_of(tag, index, is_forward).tag))
      return 0;
  }
  *joined = tag;
  return 1;
}
