/* The state of a running request, which its derivative passes to the routines. */

#pragma once

#include "abi/sizes.h"
#include "base/names.h"

#include <stdint.h>

#ifdef ON_GPU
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
  /* The innermost marked loop whose step is running. */
  struct Scope *loop;
  /* For a split request: the function that reverses it, and a signature on which both halves must agree. */
  void (*reverse)(struct Context *);
  uint64_t signature;
  /* The worker that owns this context, if any, and the workers of the parallel regions that it starts. */
  struct Worker *worker;
  struct Crew *crew;
  /* The request's MPI messages. */
  struct Post *post;
  /* The tape, the log and the crew with which the steps of marked loops run. */
  struct Context *of_steps;
} Context;

/* The start of a marked loop's record. */
typedef struct Scope {
  /* Holds the log of the code around the outermost loop. */
  Context *request;
} Scope;

/* The start of the record of a request's messages, through which a marked loop reaches MPI. */
typedef struct {
  void (*end_step)(Context *);
  /* Replaces each number by its maximum over the ranks of `communicator`. */
  void (*agree)(Context *, double *numbers, int count);
  /* That of the latest collective call within a marked loop, or else of the first message. */
  intptr_t communicator;
} Office;

_Static_assert(sizeof(Context) == 8 * CONTEXT_WORDS, "the engine reserves so many words");
#endif
