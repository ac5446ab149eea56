/* The tape's memory: a list of chunks. `tape/chunks.c` defines these functions for CPUs, and `device/chunks.c` for
 * GPUs. */

#pragma once

#include "abi/sizes.h"
#include "base/names.h"

#include <stddef.h>
#include <stdint.h>

typedef struct Chunk {
  struct Chunk *previous, *next;
  char *resume; /* The top of the previous chunk. */
  size_t capacity;
  /* The chunk is the first of a GPU's thread, and lies in that thread's stack frame. */
  _Bool is_in_frame;
  /* What has filled the tape so far. All chunks of a tape have the same, once it is large enough to have one. */
  struct Survey *survey;
  _Alignas(16) char data[];
} Chunk;

_Static_assert(sizeof(Chunk) == CHUNK_HEADER, "the engine adds so many bytes to a capacity");

/* Where the next reservation goes. */
typedef struct {
  Chunk *chunk;
  char *top;
} Room;

/* Whether nothing lies in a chunk other than the first. The next chunk takes its place, so that a pop never has to
 * leave two. */
static INLINE inline _Bool is_empty(const Chunk *chunk, const char *top) {
  return chunk && chunk->previous && top == chunk->data;
}

/* Finds room for `size` bytes, in this chunk or in another. The mark is odd, zero, or the address of a `Site`. */
Room find_room(Chunk *chunk, char *top, size_t size, uint64_t mark);

/* How far pushes may go before they must call `find_room` again. */
char *end_of(Room room, size_t size);

/* Prefetches what will be popped after these bytes. */
void foresee(const char *top, size_t size);

/* Gives up the whole tape that the chunk belongs to. */
void PUBLIC(passive_release_chunks)(Chunk *chunk);
