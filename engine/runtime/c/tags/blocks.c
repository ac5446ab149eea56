/* The heap blocks that a request allocates in tagged memory.
 *
 * They have no shadows. If the caller's memory points to one when the forward sweep ends, it gets a shadow then,
 * from the same allocator. */

#include "tags/blocks.h"

#include "abi/tags.h"
#include "base/heap.h"
#include "tags/access.h"
#include "tags/tag.h"
#include "tags/uses.h"

#include <stdlib.h>

ROLE(Allocate)
NOINLINE void *PUBLIC(allocate_like)(UNUSED size_t size, Allocator *allocator, size_t first, size_t second) {
  return allocator(first, second, 0, 0);
}

static INLINE Block **block_at(Tags *tags, uintptr_t start) { return (Block **)entry_of(tags, start + PLANE(BLOCKS)); }

ROLE(OnTags)
NOINLINE void PUBLIC(tag_allocate)(Tags *tags, uintptr_t start, size_t size, Allocator *allocator, size_t first,
                                   size_t second, size_t third, size_t fourth) {
  if (!start)
    return;
  PUBLIC(tag_clear)(tags, start, size);
  Block **entry = block_at(tags, start);
  free(*entry);
  *entry = checked(calloc(1, sizeof(Block) + tags->table->lanes * sizeof(char *)));
  **entry = (Block){start, size, allocator, {first, second, third, fourth}};
}

/* Returns whether the block can be freed now. The size of a block that the request has not allocated is not known. So
 * its tags cannot be cleared, and its address must not be reused yet. */
ROLE(OnTags)
NOINLINE _Bool PUBLIC(tag_free)(Tags *tags, uintptr_t start) {
  if (!start)
    return 1;
  Block **entry = block_at(tags, start), *block = *entry;
  if (!block)
    return 0;
  PUBLIC(tag_clear)(tags, start, block->size);
  free(block);
  *entry = NULL;
  return 1;
}

/* The gradient arrives in an argument's shadow, so that is the caller's even if the function frees the primal. */
ROLE(OnTags)
NOINLINE void PUBLIC(tag_keep)(Tags *tags, const char *shadow) {
  if (shadow)
    *use_of(tags, shadow) |= IS_ARGUMENT;
}

/* The shadow that is freed with a block of the caller's, or null. */
ROLE(OnTags)
NOINLINE char *PUBLIC(tag_owned_shadow)(Tags *tags, uintptr_t start, Tag origin) {
  char *shadow = start && has_shadow(origin) ? shadow_of(start, origin) : NULL;
  return shadow && *use_of(tags, shadow) & IS_ARGUMENT ? NULL : shadow;
}

static int compare_words(const void *left, const void *right) {
  return (*(const uintptr_t *)left > *(const uintptr_t *)right) -
         (*(const uintptr_t *)left < *(const uintptr_t *)right);
}

ROLE(Passive)
NOINLINE void PUBLIC(passive_sort_keys)(uintptr_t *keys) {
  size_t count = 0;
  while (keys[count])
    count++;
  qsort(keys, count, sizeof *keys, compare_words);
}

Blocks live_blocks(Tags *tags) {
  Blocks blocks = {0};
  size_t capacity = 0;
  uintptr_t *pages = pages_in(tags->table, BLOCKS);
  PUBLIC(passive_sort_keys)(pages);
  for (const uintptr_t *page = pages; *page; page++) {
    Block **entries = (Block **)entry_of(tags, *page);
    for (size_t index = 0; index < PAGE / GRANULE; index++) {
      if (!entries[index])
        continue;
      if (blocks.count == capacity)
        blocks.all = checked(realloc(blocks.all, (capacity = 2 * capacity + 16) * sizeof *blocks.all));
      blocks.all[blocks.count++] = entries[index];
    }
  }
  free(pages);
  return blocks;
}

Block *block_around(Blocks blocks, uintptr_t address) {
  size_t low = 0;
  for (size_t high = blocks.count; low < high;) {
    const size_t middle = (low + high) / 2;
    if (blocks.all[middle]->start <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low && address <= blocks.all[low - 1]->start + blocks.all[low - 1]->size ? blocks.all[low - 1] : NULL;
}
