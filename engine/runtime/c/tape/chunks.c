/* The tape's memory on a CPU. The largest chunk of each request is kept for the next, so a repeated gradient calls
 * no allocator and touches no fresh page. */

#include "tape/chunks.h"

#include "base/sizes.h"
#include "tape/survey.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, FORESIGHT = 4096 };
enum { FIRST_CHUNK = 64 << 10, GROWTH = 4, HUGE_PAGE = 2 << 20, LARGEST_KEPT = 256 << 20, SHELVES = 256 };

/* Shared by all objects of an executable or a library. The name changes whenever `Chunk` does.
 *
 * A shelf is a slot for one idle chunk. A chunk belongs to whoever takes it off its shelf, so the shelves can be
 * cleared at any time. They hold no more chunks than there have been requests at once. Each thread looks first at a
 * shelf of its own. */
__attribute__((weak, visibility("hidden"))) struct {
  struct {
    _Alignas(CACHE_LINE) Chunk *chunk;
  } shelves[SHELVES];
  _Bool will_be_cleared;
} PUBLIC(kept_chunks_v2);
#define KEPT PUBLIC(kept_chunks_v2)

extern __attribute__((visibility("hidden"))) char __dso_handle;
int __cxa_atexit(void (*function)(void *), void *argument, void *library);

static Chunk **shelf(size_t distance) {
  return &KEPT.shelves[(((uintptr_t)pthread_self() * 0x9e3779b97f4a7c15u >> 56) + distance) % SHELVES].chunk;
}

/* Runs when the library is unloaded, or the program ends. */
static void clear_shelves(UNUSED void *nothing) {
  for (size_t index = 0; index < SHELVES; index++)
    free(__atomic_exchange_n(&KEPT.shelves[index].chunk, NULL, __ATOMIC_ACQUIRE));
}

static Chunk *take_kept_chunk(void) {
  for (size_t distance = 0; distance < SHELVES; distance++) {
    Chunk **const place = shelf(distance), *chunk;
    if (__atomic_load_n(place, __ATOMIC_RELAXED) && (chunk = __atomic_exchange_n(place, NULL, __ATOMIC_ACQUIRE)))
      return chunk;
  }
  return NULL;
}

static void keep_chunk(Chunk *chunk) {
  if (!__atomic_load_n(&KEPT.will_be_cleared, __ATOMIC_RELAXED) &&
      !__atomic_exchange_n(&KEPT.will_be_cleared, 1, __ATOMIC_RELAXED))
    __cxa_atexit(clear_shelves, NULL, &__dso_handle);
  for (size_t distance = 0; distance < SHELVES; distance++)
    if (__atomic_compare_exchange_n(shelf(distance), &(Chunk *){NULL}, chunk, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
      return;
  free(chunk);
}

/* Null if there is no memory. */
static Chunk *new_chunk(const Chunk *full, size_t size) {
  size_t capacity = least(full ? full->capacity * GROWTH : FIRST_CHUNK, LARGEST_KEPT);
  capacity = capacity < size ? size : capacity;
  Chunk *const chunk = capacity < SIZE_MAX / 2 ? malloc(sizeof(Chunk) + capacity) : NULL;
  if (!chunk)
    return NULL;
  *chunk = (Chunk){.capacity = capacity};
  if (capacity >= 4 * HUGE_PAGE) {
    /* The start keeps small pages, since a partly used huge page would be a large share of a small tape. */
    const size_t gap = 2 * HUGE_PAGE + -(uintptr_t)chunk->data % HUGE_PAGE;
    madvise(chunk->data + gap, (capacity - gap) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
  }
  return chunk;
}

/* Null if there is no memory. */
static Chunk *add_chunk(Chunk *full, char *top, size_t size) {
  if (is_empty(full, top)) {
    top = full->resume;
    full = full->previous;
  }
  Chunk *const next = full ? full->next : NULL, *chunk = full ? next : take_kept_chunk();
  if (!chunk || chunk->capacity < size) {
    free(full ? NULL : chunk);
    if (!(chunk = new_chunk(full, size)))
      return NULL;
  }
  chunk->previous = full;
  if (!full || chunk != next)
    chunk->next = next;
  chunk->resume = top;
  chunk->survey = full ? full->survey : NULL;
  if (full)
    full->next = chunk;
  return chunk;
}

/* Pushes get a large chunk one interval at a time, so that `find_room` can take a sample after each. */
INLINE char *end_of(Room room, size_t size) {
  return room.top + least(room.chunk->data + room.chunk->capacity - room.top, size + SAMPLING_INTERVAL);
}

NOINLINE Room find_room(Chunk *chunk, char *top, size_t size, uint64_t mark) {
  Room room = {chunk, top};
  if (!chunk || size > (size_t)(chunk->data + chunk->capacity - top)) {
    if (!(room.chunk = add_chunk(chunk, top, size)))
      report_full_tape(chunk ? chunk->survey : NULL, site_of(mark), size);
    room.top = room.chunk->data;
  }
  if (site_of(mark) && (room.top != room.chunk->data || size > SAMPLING_INTERVAL)) {
    Survey *const survey = room.chunk->survey ?: calloc(1, sizeof *survey);
    for (Chunk *each = room.chunk; each && !each->survey; each = each->previous)
      each->survey = survey;
    if (survey)
      add_sample(survey, site_of(mark), end_of(room, size) - room.top);
  }
  return room;
}

ROLE(Passive)
NOINLINE void PUBLIC(passive_release_chunks)(Chunk *chunk) {
  while (chunk->previous)
    chunk = chunk->previous;
  free(chunk->survey);
  /* The tape of a split request starts with a small chunk of its own, and has taken none from a shelf. */
  Chunk *best = chunk->capacity < FIRST_CHUNK ? take_kept_chunk() : NULL;
  for (Chunk *next; chunk; chunk = next) {
    next = chunk->next;
    const _Bool is_better = chunk->capacity >= FIRST_CHUNK && chunk->capacity <= LARGEST_KEPT &&
                            (!best || best->capacity < chunk->capacity);
    free(is_better ? best : chunk);
    best = is_better ? chunk : best;
  }
  if (best)
    keep_chunk(best);
}

/* A tape is read in short stretches, each of them backwards, which the processor's own prefetcher does not predict. */
INLINE void foresee(const char *top, size_t size) {
  for (size_t at = 0; at < least(size, FORESIGHT); at += CACHE_LINE)
    __builtin_prefetch((char *)((uintptr_t)top - size - FORESIGHT + at));
}
