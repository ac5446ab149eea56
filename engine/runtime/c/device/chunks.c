/* The tape's memory on a GPU. Its first chunk is in the thread's frame, and any others are on the device's heap. */

#include "tape/chunks.h"
#include "base/context.h"
#include "base/fail.h"
#include "base/names.h"
#include "device/hardware.h"

#include <stddef.h>
#include <stdint.h>

enum { GROWTH = 2, LEAST_ON_HEAP = 1 << 10 };

/* `first` is null until the engine knows how much tape is needed, and puts a part of the stack frame in its place. */
INLINE void PUBLIC(open_tape)(Context *context, Chunk *first, size_t capacity) {
  if (!first)
    return;
  *first = (Chunk){.capacity = capacity, .is_in_frame = 1};
  context->chunk = first;
  context->top = first->data;
  context->end = first->data + capacity;
}

/* For a tape whose first chunk is known to be enough. */
INLINE void *PUBLIC(push_within)(Context *context, size_t size, UNUSED uint64_t mark) {
  return (context->top += size) - size;
}

INLINE void *PUBLIC(pop_within)(Context *context, size_t size, UNUSED uint64_t mark) { return context->top -= size; }

NOINLINE Room find_room(Chunk *full, char *top, size_t size, UNUSED uint64_t mark) {
  if (is_empty(full, top)) {
    top = full->resume;
    full = full->previous;
  }
  Chunk *const next = full ? full->next : NULL, *chunk = next;
  if (!chunk || chunk->capacity < size) {
    size_t capacity = full && !full->is_in_frame ? GROWTH * full->capacity : LEAST_ON_HEAP;
    capacity = capacity < size ? size : capacity;
    if (!(chunk = allocate_on_heap(sizeof(Chunk) + capacity)))
      fail("error: the tape of a derivative has used up the device's heap [E504]\nnote: help: " HEAP_REMEDY
           "see what is taped with -Rpass=enzyme");
    *chunk = (Chunk){.next = next, .capacity = capacity};
  }
  chunk->previous = full;
  chunk->resume = top;
  if (full)
    full->next = chunk;
  return (Room){chunk, chunk->data};
}

INLINE char *end_of(Room room, UNUSED size_t size) { return room.chunk->data + room.chunk->capacity; }

INLINE void foresee(UNUSED const char *top, UNUSED size_t size) {}

ROLE(Passive)
NOINLINE void PUBLIC(passive_release_chunks)(Chunk *chunk) {
  while (chunk->previous)
    chunk = chunk->previous;
  for (Chunk *next; chunk; chunk = next) {
    next = chunk->next;
    if (!chunk->is_in_frame)
      free_on_heap(chunk);
  }
}
