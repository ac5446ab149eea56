/* A pool with a list of idle blocks for each class of sizes, the latest first. Shadows have lists of their own, since
 * they hold zeros when idle. New blocks come from a second tape, which is never popped. */

#include "tape/pool.h"

#include "base/context.h"
#include "base/heap.h"
#include "tape/chunks.h"
#include "tape/tape.h"

#include <stdlib.h>
#include <string.h>

/* Each doubling of the size has 1 << STEP_BITS classes. */
enum { CACHE_LINE = 64, STEP_BITS = 2, CLASSES = 64 << STEP_BITS };

/* It lies right before its block. */
typedef struct Header {
  struct Header *next;
  /* One more than the number of its list. A block on the request's own tape has only this word, which is zero. */
  size_t list;
} Header;

struct Pool {
  Context memory;
  Header *idle[2 * CLASSES];
};

static NOINLINE Pool *new_pool(void) { return checked(calloc(1, sizeof(Pool))); }

static NOINLINE void *new_block(Pool *pool, size_t list, size_t capacity) {
  char *start = capacity && capacity < SIZE_MAX / 2 ? PUBLIC(push)(&pool->memory, capacity + 2 * CACHE_LINE, 0) : NULL;
  start = (char *)checked(start) + sizeof(Header);
  Header *const block = (Header *)(start + -(uintptr_t)start % CACHE_LINE);
  block[-1].list = list + 1;
  return list < CLASSES ? block : memset(block, 0, capacity);
}

INLINE void *PUBLIC(acquire_block)(Context *context, size_t size, size_t is_shadow) {
  if (UNLIKELY(!context->pool)) {
    /* The request's tape takes its kept chunk first, and so gets the same one each time. */
    if (!context->chunk)
      PUBLIC(push)(context, sizeof(size_t), 0);
    context->pool = new_pool();
  }
  const size_t last = (size - (size > 0)) | (CACHE_LINE - 1), shift = 63 - __builtin_clzl(last) - STEP_BITS;
  const size_t list = is_shadow * CLASSES + (shift << STEP_BITS) + (last >> shift);
  Header *const header = context->pool->idle[list];
  if (UNLIKELY(!header))
    return new_block(context->pool, list, ((last >> shift) + 1) << shift);
  context->pool->idle[list] = header->next;
  return header + 1;
}

INLINE void PUBLIC(release_block)(Context *context, Header *block) {
  if (block && block[-1].list) {
    Header **const idle = &context->pool->idle[block[-1].list - 1];
    block[-1].next = *idle;
    *idle = block - 1;
  }
}

ROLE(Passive)
NOINLINE void PUBLIC(passive_release_pool)(Pool *pool) {
  if (pool->memory.chunk)
    PUBLIC(passive_release_chunks)(pool->memory.chunk);
  free(pool);
}
