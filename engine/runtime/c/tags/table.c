/* Where the tags of memory are: in pages that belong to the request, and are found by the primal's address.
 *
 * Pages are made, zeroed, when they are first needed, and never move. So each thread can cache their addresses
 * without a lock. */

#include "tags/table.h"

#include "base/heap.h"
#include "base/locks.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

ROLE(Passive)
NOINLINE void PUBLIC(passive_lock_tags)(char *lock) { take_lock(lock); }
ROLE(Passive)
NOINLINE void PUBLIC(passive_unlock_tags)(char *lock) { release_lock(lock); }

INLINE void lock(Table *table, char *which) {
  if (table->is_shared)
    PUBLIC(passive_lock_tags)(which);
}

INLINE void unlock(Table *table, char *which) {
  if (table->is_shared)
    PUBLIC(passive_unlock_tags)(which);
}

NOINLINE void *carve(Table *table, size_t size) {
  size = (size + 15) / 16 * 16;
  if (!table->arena || size > (size_t)(table->arena->data + table->arena->size - table->top)) {
    const size_t room = table->arena ? least(2 * table->arena->size, LARGEST_ARENA) : FIRST_ARENA;
    Arena *arena = checked(malloc(sizeof(Arena) + room));
    *arena = (Arena){table->arena, room};
    table->arena = arena;
    table->top = arena->data;
  }
  table->top += size;
  return memset(table->top - size, 0, size);
}

NOINLINE void *lasting(Table *table, size_t size) {
  lock(table, &table->lock);
  void *memory = carve(table, size);
  unlock(table, &table->lock);
  return memory;
}

static Page *slot_for(const Table *table, uintptr_t number) {
  for (size_t at = number * 0x9e3779b97f4a7c15u >> 32;; at++) {
    Page *slot = &table->slots[at & (table->capacity - 1)];
    if (slot->number == number || !slot->tags)
      return slot;
  }
}

static NOINLINE void add_slots(Table *table) {
  Page *const old = table->slots;
  const size_t count = table->capacity;
  table->capacity = count ? 4 * count : FIRST_SLOTS;
  table->slots = checked(calloc(table->capacity, sizeof(Page)));
  for (size_t index = 0; index < count; index++)
    if (old[index].tags)
      *slot_for(table, old[index].number) = old[index];
  free(old);
}

/* A page that does not exist yet is made if `adds`, and else is null. */
static INLINE Tag *find_page(Table *table, uintptr_t number, _Bool adds) {
  lock(table, &table->lock);
  if (2 * table->count >= table->capacity)
    add_slots(table);
  Page *slot = slot_for(table, number);
  if (!slot->tags && adds) {
    *slot = (Page){number, carve(table, PAGE / GRANULE * sizeof(Tag))};
    table->count++;
  }
  Tag *const found = slot->tags;
  unlock(table, &table->lock);
  return found;
}

/* Finds a page for an access at the key, which ends a loan there. The page enters the cache unless it has another. */
static NOINLINE Tag *fetch_page(Tags *tags, uintptr_t key, _Bool adds) {
  Loans *const loans = &tags->table->loans;
  const uintptr_t number = key / PAGE;
  const _Bool is_lent =
      loans->count && PUBLIC(passive_end_loans)(loans, key - key % GRANULE, 2 * GRANULE, number * PAGE, PAGE);
  Tag *const found = find_page(tags->table, number, adds);
  if (found && !is_lent)
    tags->recent[number % RECENT] = (Page){number, found};
  return found;
}

Tag *lent_entry(Tags *tags, uintptr_t address) {
  tags->recent[address / PAGE % RECENT] = (Page){0, NULL};
  return find_page(tags->table, address / PAGE, 1) + address % PAGE / GRANULE;
}

INLINE Tag *page_of(Tags *tags, uintptr_t key, _Bool adds) {
  const Page *recent = &tags->recent[key / PAGE % RECENT];
  return UNLIKELY(recent->number != key / PAGE) ? fetch_page(tags, key, adds) : recent->tags;
}

INLINE Tag *recent_entry(Tags *tags, uintptr_t key, size_t size) {
  const Page *recent = &tags->recent[key / PAGE % RECENT];
  if (recent->number != key / PAGE || key % size)
    return NULL;
  __builtin_assume(recent->tags != NULL);
  return recent->tags + key % PAGE / GRANULE;
}

ROLE(Passive)
NOINLINE PURE uintptr_t PUBLIC(passive_address_of_key)(uintptr_t key) { return key - PLANE(key >> 48); }

_Bool is_in_plane(Page page, enum Plane plane) { return page.tags && (page.number * PAGE >> 48) % 4 == plane; }

uintptr_t *pages_in(const Table *table, enum Plane plane) {
  uintptr_t *keys = checked(malloc((table->count + 1) * sizeof *keys)), *next = keys;
  for (size_t index = 0; index < table->capacity; index++)
    if (is_in_plane(table->slots[index], plane))
      *next++ = table->slots[index].number * PAGE;
  *next = 0;
  return keys;
}

Tags *share_tags(const Tags *tags) {
  Tags *own = lasting(tags->table, sizeof *own);
  own->table = tags->table;
  own->is_forward = tags->is_forward;
  return own;
}
