/* A block that outlives its step must get the same address each time that step runs, because later steps have left
 * adjoints in its shadow. So a loop never frees its blocks, and only marks them idle. Each site keeps a list of its
 * blocks of each size, which only grows, and takes the first idle one. The marks are part of the loop's state.
 *
 * A freed block stays busy until its step ends, since the reverse of that step may read it. The blocks come from the
 * program's own allocator, so the program can free those that outlive the loop. */

#include "loops/heap.h"

#include "base/heap.h"
#include "base/locks.h"
#include "loops/reports.h"
#include "tape/log.h"

#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1024 };

typedef void *Allocator(size_t, size_t, size_t, size_t);

typedef struct Block {
  /* Zero if it is idle. Otherwise twice the depth of the loop that has it, plus one once it has been freed. */
  unsigned char use;
  char *start;
  size_t size;
  /* The next of its list, of its bucket, and of all. */
  struct Block *next, *neighbour, *older;
  /* How to free it, as the program last has. */
  Deallocator *deallocator;
  size_t words[2];
} Block;

typedef struct List {
  struct List *neighbour;
  size_t site, size, epoch;
  /* No block before this link is idle, as long as the epoch is the heap's. */
  Block *first, **cursor;
} List;

struct Heap {
  /* Its log outlasts the loop. */
  Context *request;
  List *lists[BUCKETS];
  Block *blocks[BUCKETS], *newest;
  size_t epoch;
  Stretches idle;
  char lock;
};

Heap *new_heap(Context *request) {
  Heap *const heap = checked(calloc(1, sizeof *heap));
  heap->request = request;
  return heap;
}

static size_t bucket_of(size_t key) { return (key * 0x9e3779b97f4a7c15u >> 32) % BUCKETS; }

static void set_use(const Context *context, Block *block, unsigned use) {
  PUBLIC(cover)(context, &block->use, 1, 0);
  block->use = use;
}

static List *list_for(Heap *heap, size_t site, size_t size) {
  List **link = &heap->lists[bucket_of(site + size)];
  while (*link && ((*link)->site != site || (*link)->size != size))
    link = &(*link)->neighbour;
  if (!*link) {
    *link = checked(malloc(sizeof(List)));
    **link = (List){.site = site, .size = size};
  }
  if (!(*link)->cursor || (*link)->epoch != heap->epoch)
    (*link)->cursor = &(*link)->first, (*link)->epoch = heap->epoch;
  return *link;
}

static NOINLINE void *allocate(const Context *context, size_t site, size_t size, _Bool is_shadow, Allocator *allocator,
                               size_t first, size_t second) {
  Loop *const loop = loop_of(context);
  if (!loop) {
    void *const start = allocator(first, second, 0, 0);
    return start && is_shadow ? memset(start, 0, size) : start;
  }
  Heap *const heap = loop->heap;
  take_lock(&heap->lock);
  List *const list = list_for(heap, site + is_shadow, size);
  while (*list->cursor && (*list->cursor)->use)
    list->cursor = &(*list->cursor)->next;
  if (!*list->cursor) {
    char *const start = checked(allocator(first, second, 0, 0));
    Block *const block = checked(malloc(sizeof *block)), **bucket = &heap->blocks[bucket_of((size_t)start)];
    *block = (Block){.start = is_shadow ? memset(start, 0, size) : start, size, NULL, *bucket, heap->newest};
    *list->cursor = *bucket = heap->newest = block;
  }
  Block *const block = *list->cursor;
  set_use(context, block, 2 * loop->depth);
  release_lock(&heap->lock);
  return block->start;
}

/* Like the allocator, on these two arguments. */
ROLE(Allocate)
NOINLINE void *PUBLIC(allocate_kept)(size_t size, size_t site, Allocator *allocator, size_t first, size_t second,
                                     const Context *context) {
  return allocate(context, site, size, 0, allocator, first, second);
}

/* A shadow holds zeros when it is new. The reverse sweep leaves it so. */
ROLE(AllocateZeroed)
NOINLINE void *PUBLIC(allocate_kept_shadow)(size_t size, size_t site, Allocator *allocator, size_t first, size_t second,
                                            const Context *context) {
  return allocate(context, site, size, 1, allocator, first, second);
}

/* Like the deallocator. A block from before the loop lasts until the request ends, because a step may run again. */
ROLE(Free)
NOINLINE void PUBLIC(free_kept)(char *start, size_t first, size_t second, Deallocator *deallocator, Context *context) {
  Loop *const loop = loop_of(context);
  if (!loop || !start)
    return PUBLIC(defer)(start, first, second, deallocator, context);
  Heap *const heap = loop->heap;
  take_lock(&heap->lock);
  Block *block = heap->blocks[bucket_of((size_t)start)];
  while (block && block->start != start)
    block = block->neighbour;
  if (block) {
    set_use(context, block, block->use | 1);
    block->deallocator = deallocator;
    block->words[0] = first, block->words[1] = second;
  } else if (!loop->is_replayed) {
    PUBLIC(defer)(start, first, second, deallocator, heap->request);
  }
  if (loop->footprint && (uintptr_t)start < loop->footprint[1])
    loop->footprint[1] = (uintptr_t)start;
  release_lock(&heap->lock);
}

void recycle_blocks(Loop *loop) {
  for (Block *block = loop->heap ? loop->heap->newest : NULL; block; block = block->older)
    if (block->use == 2 * loop->depth + 1)
      block->use = 0;
  forget_cursors(loop);
}

void hand_over_blocks(Loop *loop) {
  for (Block *block = loop->heap && loop->outer ? loop->heap->newest : NULL; block; block = block->older)
    if (block->use / 2 == loop->depth)
      block->use -= 2;
}

void forget_cursors(Loop *loop) {
  if (loop->heap)
    loop->heap->epoch++;
}

static int compare_starts(const void *left, const void *right) {
  const char *one = ((const Stretch *)left)->start, *other = ((const Stretch *)right)->start;
  return (one > other) - (one < other);
}

const Stretches *idle_blocks(Loop *loop) {
  static const Stretches none;
  if (!loop->heap || !loop->heap->newest)
    return &none;
  Stretches *const idle = &loop->heap->idle;
  idle->count = 0;
  for (const Block *block = loop->heap->newest; block; block = block->older)
    if (!block->use)
      append_stretch(idle, (Stretch){block->start, block->start + block->size});
  if (idle->count)
    qsort(idle->all, idle->count, sizeof(Stretch), compare_starts);
  return idle;
}

/* A block that only an extra step has had is freed as another of its list was. */
static void drop_list(List *list) {
  const Block *model = list->first;
  while (model && !model->deallocator)
    model = model->next;
  for (const Block *block = list->first; block && model; block = block->next)
    if (!block->use || block->use % 2)
      model->deallocator(block->start, model->words[0], model->words[1]);
  free(list);
}

void drop_heap(Heap *heap) {
  if (!heap)
    return;
  for (size_t bucket = 0; bucket < BUCKETS; bucket++)
    for (List *list = heap->lists[bucket], *next; list; list = next) {
      next = list->neighbour;
      drop_list(list);
    }
  for (Block *block = heap->newest, *older; block; block = older) {
    older = block->older;
    free(block);
  }
  free(heap->idle.all);
  free(heap);
}
