/* A set of addresses is a radix tree like a page table, whose leaves have a bit for each byte. Nodes never move and
 * bits are never cleared, so readers need no lock. */

#include "loops/ranges.h"

#include "base/heap.h"
#include "base/names.h"
#include "base/sizes.h"

#include <stdlib.h>

enum { LEVELS = 4, LEVEL_BITS = 9, BRANCHES = 1 << LEVEL_BITS, LEAF_BYTES = 4096, WIDEST_FLOAT = 16 };

typedef struct {
  size_t count;
  char *annex;
  uint64_t bits[LEAF_BYTES / 64];
} Leaf;

static size_t branch_for(uintptr_t address, int level) {
  return (address / LEAF_BYTES >> level * LEVEL_BITS) % BRANCHES;
}

static INLINE Leaf *find_leaf(const Ranges *set, uintptr_t address) {
  void *node = __atomic_load_n(&set->root, __ATOMIC_ACQUIRE);
#pragma unroll
  for (int level = LEVELS - 1; level >= 0; level--) {
    if (!node)
      return NULL;
    node = __atomic_load_n((void **)node + branch_for(address, level), __ATOMIC_ACQUIRE);
  }
  return node;
}

static Leaf *make_leaf(Ranges *set, uintptr_t address) {
  void **link = &set->root;
  for (int level = LEVELS - 1;; level--) {
    if (!*link)
      __atomic_store_n(link, checked(calloc(1, level < 0 ? sizeof(Leaf) : BRANCHES * sizeof(void *))),
                       __ATOMIC_RELEASE);
    if (level < 0)
      return *link;
    link = (void **)*link + branch_for(address, level);
  }
}

/* The bits of the bytes from `at` on, up to `end` or to the end of their word. */
static uint64_t bits_between(uintptr_t at, uintptr_t end) { return ~0ul >> (64 - least(end - at, 64)) << at % 64; }

static uintptr_t end_of_leaf(uintptr_t at) { return (at | (LEAF_BYTES - 1)) + 1; }

INLINE _Bool contains(const Ranges *set, const char *start, size_t size) {
  for (uintptr_t at = (uintptr_t)start, end = at + size; at < end; at = end_of_leaf(at)) {
    const Leaf *leaf = find_leaf(set, at);
    if (!leaf)
      return 0;
    if (__atomic_load_n(&leaf->count, __ATOMIC_ACQUIRE) == LEAF_BYTES)
      continue;
    for (uintptr_t next = at; next < least(end, end_of_leaf(at)); next = (next | 63) + 1)
      if (bits_between(next, end) & ~__atomic_load_n(&leaf->bits[next % LEAF_BYTES / 64], __ATOMIC_ACQUIRE))
        return 0;
  }
  return 1;
}

/* Takes the lowest run of ones out of the bits of the 64 bytes at `first`. */
static Stretch take_run(uint64_t *bits, uintptr_t first) {
  const uint64_t run = *bits & ~(*bits + (*bits & -*bits));
  *bits &= ~run;
  return (Stretch){(char *)first + __builtin_ctzl(run), (char *)first + 64 - __builtin_clzl(run)};
}

void include(Ranges *set, char *start, size_t size, Newcomer *tell, void *listener) {
  Leaf *leaf = NULL;
  for (uintptr_t at = (uintptr_t)start, end = at + size; at < end; at = (at | 63) + 1) {
    leaf = leaf && at % LEAF_BYTES ? leaf : make_leaf(set, at);
    uint64_t *const word = &leaf->bits[at % LEAF_BYTES / 64];
    const uint64_t added = bits_between(at, end) & ~*word;
    for (uint64_t untold = added; tell && untold;)
      tell(listener, take_run(&untold, at - at % 64));
    __atomic_store_n(word, *word | added, __ATOMIC_RELEASE);
    __atomic_store_n(&leaf->count, leaf->count + __builtin_popcountl(added), __ATOMIC_RELEASE);
    set->size += __builtin_popcountl(added);
  }
}

void append_stretch(Stretches *list, Stretch stretch) {
  if (list->count && list->all[list->count - 1].end == stretch.start) {
    list->all[list->count - 1].end = stretch.end;
    return;
  }
  if (list->count == list->capacity)
    list->all = checked(realloc(list->all, (list->capacity = 2 * list->capacity + 16) * sizeof(Stretch)));
  list->all[list->count++] = stretch;
}

/* `number` is the path to the node. */
static void list_node(Stretches *list, void *node, int level, uintptr_t number) {
  for (size_t branch = 0; level >= 0 && branch < BRANCHES; branch++)
    if (((void **)node)[branch])
      list_node(list, ((void **)node)[branch], level - 1, number * BRANCHES + branch);
  for (size_t index = 0; level < 0 && index < LEAF_BYTES / 64; index++)
    for (uint64_t bits = ((Leaf *)node)->bits[index]; bits;)
      append_stretch(list, take_run(&bits, number * LEAF_BYTES + 64 * index));
}

const Stretches *stretches_of(Ranges *set) {
  if (set->listed_size != set->size) {
    set->listed.count = 0;
    set->listed_size = set->size;
    list_node(&set->listed, set->root, LEVELS - 1, 0);
  }
  return &set->listed;
}

char *annex_of(Ranges *set, const char *address, size_t copy, size_t copies) {
  Leaf *const leaf = make_leaf(set, (uintptr_t)address);
  leaf->annex = leaf->annex ?: checked(calloc(copies, LEAF_BYTES + WIDEST_FLOAT));
  return leaf->annex + copy * (LEAF_BYTES + WIDEST_FLOAT) + (uintptr_t)address % LEAF_BYTES;
}

static void drop_node(void *node, int level) {
  if (!node)
    return;
  for (size_t branch = 0; level >= 0 && branch < BRANCHES; branch++)
    drop_node(((void **)node)[branch], level - 1);
  if (level < 0)
    free(((Leaf *)node)->annex);
  free(node);
}

void drop_ranges(Ranges *set) {
  drop_node(set->root, LEVELS - 1);
  free(set->listed.all);
}
