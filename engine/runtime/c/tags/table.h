/* The table of tags: a hash table of pages, with a direct-mapped cache of them for each thread.
 *
 * A key is an address plus the offset of one of four planes. Each further direction of vector mode has four more
 * planes. */

#pragma once

#include "abi/tags.h"
#include "base/names.h"
#include "tags/loans.h"
#include "tags/tag.h"

#include <stddef.h>
#include <stdint.h>

enum Plane {
  TAGS,
  /* For each granule of the caller's that has been written: the address of its shadow, and its origin's kind. */
  OUTPUTS,
  /* By the address of a caller's shadow: how its primal has been used. */
  USES,
  /* By the start of a heap block: its `Block`. */
  BLOCKS,
};

enum { PAGE = 4096, RECENT = 1024, FIRST_SLOTS = 64, FIRST_ARENA = 64 << 10, LARGEST_ARENA = 16 << 20 };

/* The few extra pages keep the planes of one address in different slots of the cache. */
#define PLANE(plane) ((plane) * (((uintptr_t)1 << 48) + 67 * PAGE))
#define LANE(lane) PLANE(4 * (uintptr_t)(lane))

typedef struct {
  uintptr_t number;
  Tag *tags;
} Page;

typedef struct Arena {
  struct Arena *previous;
  size_t size;
  _Alignas(16) char data[];
} Arena;

/* What the threads of a request share. */
typedef struct Table {
  Page *slots;
  size_t count, capacity, lanes;
  Arena *arena;
  char *top;
  struct Watch *watches;
  struct File *files;
  struct Transfer *seeds, *mirrors;
  size_t seed_count, seed_capacity, mirror_count;
  /* Messages: where the caller's integers were turned into a float, and where forward mode met poison. */
  const char *doubt, *poison;
  /* Some of those integers have been used as floats too. */
  _Bool is_confirmed;
  _Bool is_shared;
  char lock, granule_lock;
  Loans loans;
} Table;

/* One thread's view of the table, with its cache of pages. */
typedef struct Tags {
  Page recent[RECENT];
  Table *table;
  _Bool is_forward;
  /* Takes the adjoints of constants. */
  _Alignas(16) char sink[16];
} Tags;

/* Takes one of the table's locks, if several threads use the table. */
void lock(Table *table, char *which);

void unlock(Table *table, char *which);

/* Zeroed memory that lasts as long as the request. The caller holds the lock. */
void *carve(Table *table, size_t size);

/* Like `carve`, for a caller that does not hold the lock. */
void *lasting(Table *table, size_t size);

/* The page that holds the key. One that does not exist yet is made if `adds`, and else is null. */
Tag *page_of(Tags *tags, uintptr_t key, _Bool adds);

/* The entry of the granule that holds the key. */
static INLINE inline Tag *entry_of(Tags *tags, uintptr_t key) { return page_of(tags, key, 1) + key % PAGE / GRANULE; }

/* The same, for the floats of a loan. It leaves the loan alone, and takes its page out of the cache. */
Tag *lent_entry(Tags *tags, uintptr_t address);

/* Ends the loans of these bytes. A routine must call this before it uses more than two entries of one lookup. */
static INLINE inline void end_loans(Tags *tags, uintptr_t address, size_t size) {
  if (UNLIKELY(tags->table->loans.count))
    PUBLIC(passive_end_loans)(&tags->table->loans, address, size, 0, 0);
}

/* Like `entry_of`, but null unless the page is a recent one and the key a multiple of the size. */
Tag *recent_entry(Tags *tags, uintptr_t key, size_t size);

/* The primal's address within a key. To an outer request it is an address without a shadow. */
PURE uintptr_t PUBLIC(passive_address_of_key)(uintptr_t key);

_Bool is_in_plane(Page page, enum Plane plane);

/* Returns the first key of each of a plane's pages, and then zero. The caller frees the array. */
uintptr_t *pages_in(const Table *table, enum Plane plane);

/* The same table, for a thread of a team. */
Tags *share_tags(const Tags *tags);
