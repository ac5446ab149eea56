/* A marked loop, from when it starts until it has been reversed.
 *
 * The loop first runs without being reversed, and reports the memory that it touches. Its *driver* later asks which
 * step to run or to reverse, and the runtime has by then put memory as that step found it. The invariant is that a step
 * which runs again does what it did before, at the same addresses. */

#pragma once

#include "abi/kinds.h"
#include "abi/loops.h"
#include "base/context.h"
#include "base/names.h"
#include "loops/ranges.h"
#include "loops/snapshots.h"

#include <stddef.h>
#include <stdint.h>

/* What becomes of a call whose effect must happen once. */
enum Effects {
  /* It is made. */
  MADE,
  /* It is made, and what it yields is transcribed. */
  RECORDED,
  /* It is skipped, and what it yields is read from the transcript. */
  REPEATED,
  /* The step is one that the program itself does not take. Output is skipped, and any other call is made. */
  EXTRA,
};

/* Derivatives of one kind and one order, which a steady loop changes. */
typedef struct Watched {
  struct Watched *next;
  uint64_t key;
  Ranges ranges;
  /* Their values when they were last measured, and the largest so far. */
  double *previous, peak;
  size_t count;
} Watched;

typedef struct Loop {
  Scope scope;
  struct Loop *outer;
  size_t depth;
  /* Both belong to the outermost loop. */
  struct Heap *heap;
  struct Transcripts *transcripts;
  /* The context of its steps while they do not run, and else that of the code around it. */
  Context *other;
  struct Tags *tags;
  const char *message;
  /* Some of `enum Trait`. */
  size_t traits;

  /* No step of it will be reversed, because the step around it is not. */
  _Bool is_dormant;
  /* It takes reports, or it or a loop around it does. */
  _Bool listens, is_heard;
  /* The reverse sweep has reached it, or it or a loop around it. */
  _Bool is_driven, is_replayed;
  _Bool is_reversing_step;
  char lock;
  enum Effects effects;

  /* What it writes, and what else it reads that may change before it is reversed. */
  State state, inputs;
  /* The state as the driver has found it. */
  Snapshot last;
  Ranges tagged;
  Watched *watched;
  /* For the ranks together, what each `Watched` keeps for one. */
  double shared_peak;
  _Bool has_measured;
  /* While a steady loop looks for its period: the lowest address to which each site has written a derivative. */
  uintptr_t *footprint;

  /* The tags that it carries in registers, and a cell for each. */
  uint64_t *carried_tags;
  size_t tag_count;
  char *carried_cells;

  /* The argument of its mark, and whether a step has passed that. */
  union {
    int64_t count;
    double tolerance;
  } mark;
  _Bool is_marked;
  /* As `Routine::Target` has it. */
  size_t target;
  union {
    struct Binomial *binomial;
    struct Steady *steady;
  };
} Loop;

static INLINE inline Loop *loop_of(const Context *context) { return (Loop *)context->loop; }

/* Stops the program, with a reason and a remedy for the loop's mark. */
COLD _Noreturn void stop_loop(const Loop *loop, const char *remedy, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sets how the loop's next steps run. */
void set_manner(Loop *loop, _Bool listens, enum Effects effects);
