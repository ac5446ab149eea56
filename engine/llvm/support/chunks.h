/* The tape's memory on a CPU. Each thread keeps its largest chunk, so a repeated gradient calls no
 * allocator and touches no fresh page. */

#include <pthread.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, FORESIGHT = 4096 };
enum { FIRST_CHUNK = 64 << 10, GROWTH = 4, HUGE_PAGE = 2 << 20, LARGEST_KEPT = 256 << 20 };

/* Shared by all objects of a program. The name changes whenever `Chunk` does. */
__attribute__((weak, visibility("hidden"))) struct {
  pthread_once_t once;
  pthread_key_t key;
  _Bool has_key;
} PUBLIC(kept_chunks_v1);
#define KEPT PUBLIC(kept_chunks_v1)

/* With `free` as the destructor, no code of ours must outlive a `dlclose`. */
static void create_key(void) { KEPT.has_key = pthread_key_create(&KEPT.key, free) == 0; }

static Chunk *kept_chunk(void) {
  pthread_once(&KEPT.once, create_key);
  return KEPT.has_key ? pthread_getspecific(KEPT.key) : NULL;
}

static __attribute__((noinline)) Chunk *add_chunk(Chunk *full, char *top, size_t size) {
  if (is_empty(full, top)) {
    top = full->resume;
    full = full->previous;
  }
  Chunk *const next = full ? full->next : NULL, *chunk = full ? next : kept_chunk();
  if (!chunk || (!full && chunk->is_busy) || chunk->capacity < size) {
    size_t capacity = full ? full->capacity * GROWTH : FIRST_CHUNK;
    capacity = capacity > LARGEST_KEPT ? LARGEST_KEPT : capacity;
    capacity = capacity < size ? size : capacity;
    chunk = checked(capacity < SIZE_MAX / 2 ? malloc(sizeof(Chunk) + capacity) : NULL);
    *chunk = (Chunk){.capacity = capacity};
    if (capacity >= 4 * HUGE_PAGE) {
      /* A huge page that is only begun would be a large share of a small tape. */
      const size_t gap = 2 * HUGE_PAGE + -(uintptr_t)chunk->data % HUGE_PAGE;
      madvise(chunk->data + gap, (capacity - gap) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    }
  }
  chunk->previous = full;
  if (!full || chunk != next)
    chunk->next = next;
  chunk->resume = top;
  chunk->is_busy = 1;
  if (full)
    full->next = chunk;
  return chunk;
}

__attribute__((noinline)) void PUBLIC(passive_release_chunks)(Chunk *chunk) {
  while (chunk->previous)
    chunk = chunk->previous;
  for (Chunk *next; chunk; chunk = next) {
    next = chunk->next;
    chunk->is_busy = 0;
    if (chunk->is_kept)
      continue;
    /* The kept chunk is busy if this request runs within another. */
    Chunk *kept = kept_chunk();
    const _Bool is_better = !kept || (!kept->is_busy && kept->capacity < chunk->capacity);
    chunk->is_kept =
        is_better && chunk->capacity <= LARGEST_KEPT && KEPT.has_key && pthread_setspecific(KEPT.key, chunk) == 0;
    free(chunk->is_kept ? kept : chunk);
  }
}

/* A tape is read in short stretches, each of them backwards, which the processor does not foresee. */
static INLINE inline void foresee(const char *top, size_t size) {
  for (size_t at = 0; at < least(size, FORESIGHT); at += CACHE_LINE)
    __builtin_prefetch((char *)((uintptr_t)top - size - FORESIGHT + at));
}
