/* Makes a request's table of tags, and frees it. It lasts until the request ends, because the reverse sweep reads
 * its seeds and its watches. */

#include "abi/tags.h"
#include "base/context.h"
#include "base/heap.h"
#include "base/names.h"
#include "tags/blocks.h"
#include "tags/table.h"
#include "tape/log.h"

#include <stddef.h>
#include <stdlib.h>

/* Frees the table. It has the type of a `Deallocator`, so that the request's log can call it. */
static NOINLINE void PUBLIC(release_tags)(void *block, UNUSED size_t size, UNUSED size_t word) {
  Table *table = ((Tags *)block)->table;
  for (size_t index = 0; index < table->capacity; index++)
    for (size_t at = 0; is_in_plane(table->slots[index], BLOCKS) && at < PAGE / GRANULE; at++)
      if (table->slots[index].tags[at])
        free((Block *)table->slots[index].tags[at]);
  for (Arena *arena = table->arena, *previous; arena; arena = previous) {
    previous = arena->previous;
    free(arena);
  }
  free(table->seeds);
  free(table->mirrors);
  free(table->slots);
  free(block);
}

INLINE Tags *PUBLIC(tag_open)(Context *context, size_t lanes, _Bool is_forward) {
  Tags *tags = checked(calloc(1, sizeof(Tags) + sizeof(Table)));
  tags->table = (Table *)(tags + 1);
  tags->table->lanes = lanes;
  tags->is_forward = is_forward;
  PUBLIC(defer)(tags, 0, 0, PUBLIC(release_tags), context);
  return context->tags = tags;
}

INLINE Tags *PUBLIC(tags_of)(const Context *context) { return context->tags; }

/* The second half of a split request may come from a release that has another use for the field. */
INLINE void PUBLIC(forget_tags)(Context *context) { context->tags = NULL; }
