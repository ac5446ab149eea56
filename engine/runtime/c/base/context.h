/* The state of a running request, which its derivative passes to the routines. */

#pragma once

#include "abi/sizes.h"

#include <stdint.h>

#ifdef __NVPTX__
/* One for each request of each thread. */
typedef struct {
  char *top, *end;
  struct Chunk *chunk;
  void **global_shadows;
  /* The threads that this one has met at barriers of the reverse sweep. */
  uint64_t met;
} Context;
#else
/* One for each running request, and for each thread of its teams; the engine zeroes it. The slow
 * paths take its fields by value, so that it can live in registers. Fields are only ever appended, because the two
 * halves of a split request may come from different releases. */
typedef struct Context {
  char *top, *end;
  struct Chunk *chunk;
  struct Log *log;
  struct Tags *tags;
  void **global_shadows;
  struct Pool *pool;
  void *unused;
  struct Spare *spares;
  /* What the first half of a split request has overwritten in the caller's memory. */
  struct Log *journal;
  struct Checkpoints *checkpoints;
  /* For a split request: the function that reverses it, and a signature on which both halves must agree. */
  void (*reverse)(struct Context *);
  uint64_t signature;
  /* The worker that owns this context, if any, and the workers of the parallel regions that it starts. */
  struct Worker *worker;
  struct Crew *crew;
  /* The request's MPI messages. */
  struct Post *post;
} Context;

_Static_assert(sizeof(Context) == 8 * CONTEXT_WORDS, "the engine reserves so many words");
#endif
