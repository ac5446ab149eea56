/* The end of the forward sweep, when the caller's shadows are brought up to date with what has been written to their
 * primals.
 *
 * A float's shadow gets its tangent, or in reverse mode gives its seed to the cell of the value that is there. The
 * shadow of an integer or a pointer mirrors the primal. All is read before anything is written, since `GIVEN` tags
 * point into the same shadows. */

#include "tags/outputs.h"

#include "abi/kinds.h"
#include "abi/tags.h"
#include "base/fail.h"
#include "base/heap.h"
#include "base/names.h"
#include "base/sizes.h"
#include "shadows/floats.h"
#include "tags/access.h"
#include "tags/blocks.h"
#include "tags/floats.h"
#include "tags/table.h"
#include "tags/tag.h"
#include "tags/uses.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const char POINTER_MEETS_SEED[] = "error: a pointer is stored where the caller's memory also holds an active "
                                         "value [E304]\nnote: help: give the two separate places";

/* Some bytes of a caller's shadow. */
typedef struct Transfer {
  char *shadow;
  /* For a seed: the cell that gets it, as in `Derivative`, or else the message with which to stop unless it is zero. */
  uintptr_t cell;
  const char *poison;
  unsigned char size, kind;
  _Alignas(16) unsigned char bytes[16];
} Transfer;

typedef struct {
  Tags *tags;
  Blocks blocks;
  /* The new contents of shadows. */
  Transfer *writes;
  size_t count, capacity;
  /* The blocks that have got a shadow in this direction, which has yet to be filled. */
  Block **pending;
  size_t pending_count;
  const char *site;
} Closing;

static Transfer *add_transfer(Transfer **all, size_t *count, size_t *capacity, char *shadow, unsigned size) {
  if (*count == *capacity)
    *all = checked(realloc(*all, (*capacity = 2 * *capacity + 16) * sizeof **all));
  Transfer *added = &(*all)[(*count)++];
  *added = (Transfer){shadow, .size = size};
  return added;
}

static NOINLINE void add_write(Closing *closing, char *shadow, const void *bytes, unsigned size) {
  memcpy(add_transfer(&closing->writes, &closing->count, &closing->capacity, shadow, size)->bytes, bytes, size);
}

static NOINLINE void add_derivative(Closing *closing, char *shadow, unsigned size, enum Kind kind,
                                    const Derivative *found) {
  Table *table = closing->tags->table;
  if (!closing->tags->is_forward) {
    Transfer *seed = add_transfer(&table->seeds, &table->seed_count, &table->seed_capacity, shadow, size);
    seed->cell = found->cell;
    seed->poison = found->poison;
    seed->kind = kind;
    return;
  }
  if (found->poison)
    fail(found->poison);
  if (table->poison && size == float_size[kind])
    expect_no_poison(table, found->tangent, kind);
  add_write(closing, shadow, found->tangent, size);
}

/* The distance to the shadow of the block that an address leads into, or zero. */
static uint64_t distance_to_new_shadow(Closing *closing, uintptr_t lane, uintptr_t address) {
  Block *block = block_around(closing->blocks, address);
  if (!block)
    return 0;
  if (!block->shadows[lane]) {
    void *shadow = PUBLIC(allocate_like)(block->size, block->allocator, block->arguments[0], block->arguments[1]);
    block->shadows[lane] = memset(checked(shadow), 0, block->size);
    closing->pending[closing->pending_count++] = block;
  }
  return (uintptr_t)block->shadows[lane] - block->start;
}

/* Brings the shadow of a byte or a granule of an integer or a pointer up to date. */
static void mirror(Closing *closing, uintptr_t lane, uintptr_t address, char *shadow, unsigned size, Tag tag) {
  const _Bool has_distance = (sort_of(tag) == POINTER || sort_of(tag) == DERIVED) && tag & PAYLOAD;
  const unsigned place = has_distance ? place_of(tag) % 8 : address % 8;
  const Tag *word = entry_of(closing->tags, address - place + LANE(lane));
  const _Bool is_word =
      !has_distance && is_plain(word[0] | word[1]) && sort_of(word[0]) == POINTER && sort_of(word[1]) == POINTER;
  if (!has_distance && !is_word)
    return add_write(closing, shadow, (const char *)address, size);
  uint64_t value;
  memcpy(&value, (const char *)address - place, sizeof value);
  const uint64_t distance = has_distance ? tag : distance_to_new_shadow(closing, lane, value);
  if (distance && !closing->tags->is_forward && has_kind(*use_of(closing->tags, shadow)))
    fail(POINTER_MEETS_SEED);
  value = distance ? (value & ~PAYLOAD) | ((value + distance) & PAYLOAD) : value;
  add_write(closing, shadow, (const char *)&value + place, size);
}

/* Brings the shadow of a byte or a granule of a float up to date. An intact float is dealt with once, at its last part.
 */
static void close_float(Closing *closing, uintptr_t lane, uintptr_t address, char *shadow, unsigned size,
                        const Byte *first) {
  const Byte byte = *first;
  Tags *tags = closing->tags;
  const enum Kind kind = kind_of(byte.tag);
  const unsigned place = place_in_float(byte.tag), whole = float_size[kind];
  Byte bytes[16];
  Derivative found;
  if (place >= whole)
    return;
  load_bytes(tags, lane, address - place, pointer_tags((uintptr_t)shadow - address).low, whole, bytes);
  uint16_t top = 0;
  if (bytes[whole - 1].changed || bytes[whole - 2].changed)
    memcpy(&top, (const char *)address - place + whole - sizeof top, sizeof top);
  resolve(tags, bytes, kind, top, closing->site, &found);
  if (!found.poison && (found.cell || tags->is_forward)) {
    if (place + size >= whole)
      add_derivative(closing, shadow - place, whole, kind, &found);
  } else if (tags->is_forward && !is_altered(byte) && found.poison == closing->site) {
    /* The bytes lie apart, and so do those of their tangent. */
    for (unsigned index = 0; index < size; index++) {
      const Tag tag = byte_of(byte.tag, index, 1).tag;
      add_write(closing, shadow + index, sort_of(tag) == GIVEN ? address_in(tag) : (char *)&tag, 1);
    }
  } else {
    add_derivative(closing, shadow, size, kind, &found);
  }
}

/* `output` is the entry of the bytes in the plane of outputs, and `index` their place in the granule. */
static void close_bytes(Closing *closing, uintptr_t lane, uintptr_t address, Tag output, unsigned size,
                        unsigned index) {
  Byte byte = byte_of(*entry_of(closing->tags, address + LANE(lane)), index, closing->tags->is_forward);
  if (size == GRANULE)
    byte.tag = *entry_of(closing->tags, address + LANE(lane));
  char *shadow = address_in(output);
  if (sort_of(byte.tag) == GIVEN && address_in(byte.tag) == shadow && !is_altered(byte))
    return;
  const Tag declared = has_kind(output) ? output & KIND_FIELD : 0;
  byte.tag = with_use(closing->tags, byte.tag);
  if (sort_of(byte.tag) == GIVEN && !has_kind(byte.tag))
    byte.tag |= with_use(closing->tags, output) & KIND_FIELD;
  const _Bool is_float = declared || (sort_of(byte.tag) != POINTER && has_kind(byte.tag));
  if (is_of_float(byte.tag))
    return close_float(closing, lane, address, shadow, size, &byte);
  if (sort_of(byte.tag) == GIVEN && !is_altered(byte))
    return add_write(closing, shadow, address_in(byte.tag), size);
  if (has_shadow(byte.tag) || (!is_float && sort_of(byte.tag) > CONSTANT))
    return mirror(closing, lane, address, shadow, size, byte.tag);
  if (sort_of(byte.tag) == DERIVED || sort_of(byte.tag) == LOST)
    closing->tags->table->doubt = closing->site;
  const Derivative none = {.poison = sort_of(byte.tag) == POISON ? address_in(byte.tag) : NULL};
  add_derivative(closing, shadow, size, QUAD, &none);
}

/* Returns how many granules it has dealt with: two for a whole double, if `has_next`. */
static unsigned close_granule(Closing *closing, uintptr_t lane, uintptr_t address, Tag output, unsigned size,
                              _Bool has_next) {
  Tags *tags = closing->tags;
  const Tag *entry = entry_of(tags, address + LANE(lane));
  if (has_next && (entry[0] & ~PAYLOAD) == (SORT(ACTIVE) | KIND(DOUBLE)) &&
      (entry[1] ^ (entry[0] + PLACE(GRANULE))) >> (tags->is_forward ? 32 : 0) == 0) {
    Derivative found = {.cell = entry[0] & PAYLOAD};
    memcpy(found.tangent, (uint32_t[]){entry[0], entry[1]}, sizeof(double));
    add_derivative(closing, address_in(output), sizeof(double), DOUBLE, &found);
    return 2;
  }
  const _Bool is_mixed = sort_of(*entry) == SPLIT || size < GRANULE || (has_kind(*entry) && kind_of(*entry) < SINGLE);
  if (*entry && !is_mixed)
    close_bytes(closing, lane, address, output, GRANULE, 0);
  for (unsigned index = 0; *entry && is_mixed && index < size; index++)
    close_bytes(closing, lane, address + index, output + index, 1, index);
  return 1;
}

static void close_new_blocks(Closing *closing, uintptr_t lane) {
  while (closing->pending_count) {
    const Block *block = closing->pending[--closing->pending_count];
    for (size_t at = 0; at < block->size;) {
      const _Bool has_next = at + 8 <= block->size && (block->start + at) % 8 == 0;
      at += GRANULE * close_granule(closing, lane, block->start + at, tag_of(GIVEN, block->shadows[lane] + at),
                                    least(GRANULE, block->size - at), has_next);
    }
  }
}

void exchange_mirrors(Table *table) {
  for (Transfer *mirror = table->mirrors; mirror != table->mirrors + table->mirror_count; mirror++) {
    unsigned char held[sizeof mirror->bytes];
    memcpy(held, mirror->shadow, mirror->size);
    memcpy(mirror->shadow, mirror->bytes, mirror->size);
    memcpy(mirror->bytes, held, mirror->size);
  }
}

ROLE(OnTags)
NOINLINE void PUBLIC(tag_close)(Tags *tags, const char *site) {
  Table *table = tags->table;
  uintptr_t *pages = pages_in(table, OUTPUTS);
  Closing closing = {tags, *pages ? live_blocks(tags) : (Blocks){0}, .site = site};
  closing.pending = checked(malloc((closing.blocks.count + 1) * sizeof *closing.pending));
  for (const uintptr_t *page = pages; *page; page++) {
    const Tag *outputs = entry_of(tags, *page);
    const uintptr_t lane = *page >> 50, first = PUBLIC(passive_address_of_key)(*page);
    for (size_t index = 0; index < PAGE / GRANULE;) {
      const _Bool has_next = index % 2 == 0 && outputs[index + 1];
      index += outputs[index]
                   ? close_granule(&closing, lane, first + index * GRANULE, outputs[index], GRANULE, has_next)
                   : 1;
    }
    close_new_blocks(&closing, lane);
  }
  table->mirrors = closing.writes;
  table->mirror_count = closing.count;
  exchange_mirrors(table);
  free(closing.pending);
  free(closing.blocks.all);
  free(pages);
  if (table->doubt && table->is_confirmed)
    fail(table->doubt);
}

/* The start of the reverse sweep. A split request may run it more than once. */
ROLE(OnTags)
NOINLINE void PUBLIC(tag_seed)(const Tags *tags) {
  Transfer *const seeds = tags->table->seeds, *const end = seeds + tags->table->seed_count;
  for (Transfer *seed = seeds; seed != end; seed++)
    memcpy(seed->bytes, seed->shadow, seed->size);
  for (Transfer *seed = seeds; seed != end; seed++)
    memset(seed->shadow, 0, seed->size);
  for (Transfer *seed = seeds; seed != end; seed++) {
    if (seed->poison && !is_zero(seed->bytes, seed->size))
      fail(seed->poison);
    if (seed->cell)
      add_multiple(seed->kind, address_in(seed->cell), slope_in(seed->cell), seed->bytes);
  }
}
