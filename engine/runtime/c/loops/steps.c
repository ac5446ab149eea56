/* The routines that a marked loop and its driver call between steps.
 *
 * A step is like a small request. It has a tape, a log and a crew of threads apart from those of the code around it,
 * and they are emptied when it ends. All loops at one depth share them, so an address on that tape stays valid. */

#include "tape/steps.h"
#include "base/heap.h"
#include "base/locks.h"
#include "loops/binomial.h"
#include "loops/convergence.h"
#include "loops/heap.h"
#include "loops/homes.h"
#include "loops/loop.h"
#include "loops/reports.h"
#include "loops/steady.h"
#include "loops/transcripts.h"
#include "tags/outputs.h"
#include "tags/table.h"
#include "tape/chunks.h"
#include "tape/log.h"
#include "tape/release.h"
#include "threads/workers.h"

#include <stdlib.h>

#define SWAP(field)                                                                                                    \
  do {                                                                                                                 \
    const __auto_type held = one->field;                                                                               \
    one->field = other->field;                                                                                         \
    other->field = held;                                                                                               \
  } while (0)

static void swap_contexts(Context *one, Context *other) {
  SWAP(top);
  SWAP(end);
  SWAP(chunk);
  SWAP(log);
  SWAP(crew);
  SWAP(tags);
  SWAP(loop);
  SWAP(of_steps);
}

/* The messages of a step are numbered before its tape goes. */
static void number_messages(Context *context) {
  if (context->post)
    ((Office *)context->post)->end_step(context);
}

static void enter(Context *context, Loop *loop) {
  number_messages(context);
  if (context->post && loop->traits & STEADY)
    ((Office *)context->post)->communicator = 0;
  loop->other->loop = &loop->scope;
  loop->other->tags = loop->tags;
  swap_contexts(context, loop->other);
}

static void leave(Context *context) { swap_contexts(context, loop_of(context)->other); }

static void empty_tapes(Context *context) {
  while (context->chunk && context->chunk->previous)
    context->chunk = context->chunk->previous;
  if (context->chunk)
    context->top = context->chunk->data, context->end = context->top + context->chunk->capacity;
  for (size_t number = 0; context->crew && number < context->crew->size; number++)
    empty_tapes(&context->crew->workers[number]->context);
}

static _Bool employs(const Context *context, const void *crew) {
  for (size_t number = 0; context->crew && number < context->crew->size; number++)
    if (employs(&context->crew->workers[number]->context, crew))
      return 1;
  return context->crew == crew;
}

/* Does what the step has deferred, except that the crews stay for the next. */
static NOINLINE void replay_log(Context *context) {
  Log *const log = context->log;
  context->log = NULL;
  size_t count = 0;
  for (const Entry *entry = log->entries; entry != log->entries + log->count; entry++)
    if (entry->deallocator && employs(context, entry->address))
      context->log = append(context->log, entry->deallocator, entry->address, entry->size, entry->word);
    else
      log->entries[count++] = *entry;
  log->count = count;
  PUBLIC(passive_replay)(log);
}

static INLINE void tidy_up(Context *context) {
  Loop *const loop = loop_of(context);
  if (loop->tags && !loop->tags->is_forward && !loop->is_dormant && !loop->is_reversing_step)
    move_cells_home(context);
  number_messages(context);
  if (context->log)
    replay_log(context);
  if (context->chunk || context->crew)
    empty_tapes(context);
  if (loop->heap)
    recycle_blocks(loop);
}

static void PUBLIC(close_loop)(void *block, UNUSED size_t size, UNUSED size_t word) {
  Loop *const loop = block;
  if (!loop->is_dormant)
    (loop->traits & STEADY ? drop_steady : drop_binomial)(loop);
  if (!loop->outer) {
    drop_heap(loop->heap);
    drop_transcripts(loop->transcripts);
  }
  drop_state(&loop->state);
  drop_state(&loop->inputs);
  drop_snapshot(&loop->last);
  drop_ranges(&loop->tagged);
  drop_watched(loop);
  free(loop->carried_cells);
  free(loop);
}

static void PUBLIC(release_steps)(void *block, UNUSED size_t size, UNUSED size_t word) {
  PUBLIC(release)(block);
  free(block);
}

static void add_context_of_steps(Context *context) {
  Loop *const outer = loop_of(context);
  context->of_steps = checked(calloc(1, sizeof(Context)));
  if (outer)
    take_lock(&outer->lock);
  PUBLIC(defer)(context->of_steps, 0, 0, PUBLIC(release_steps), outer ? outer->scope.request : context);
  if (outer)
    release_lock(&outer->lock);
}

/* `steps` is the most that the loop takes, or zero if that is not known. */
ROLE(Passive)
NOINLINE void *PUBLIC(passive_open_loop)(Context *context, size_t traits, size_t steps, const char *message,
                                         const char *folder) {
  Loop *const loop = checked(calloc(1, sizeof *loop)), *const outer = loop_of(context);
  if (!context->of_steps)
    add_context_of_steps(context);
  *loop = (Loop){{outer ? outer->scope.request : context->of_steps},
                 .outer = outer,
                 1 + (outer ? outer->depth : 0),
                 .other = context->of_steps,
                 context->tags,
                 message,
                 traits};
  loop->heap = outer ? outer->heap : traits & KEEPS_BLOCKS ? new_heap(loop->scope.request) : NULL;
  loop->transcripts = outer ? outer->transcripts : checked(calloc(1, sizeof(Transcripts)));
  /* Extra steps may leave other addresses or other tangents, which the steps around them must all see. */
  const _Bool has_lasting_steps = traits & STEADY && traits & (FORWARD | NESTED | KEEPS_BLOCKS);
  loop->is_dormant = outer && !outer->is_reversing_step && !has_lasting_steps;
  loop->is_replayed = outer && outer->is_replayed;
  if (!loop->is_dormant && traits & STEADY)
    open_steady(loop);
  else if (!loop->is_dormant)
    open_binomial(loop, steps, folder);
  set_manner(loop, !loop->is_dormant, loop->is_dormant || traits & STEADY ? MADE : RECORDED);
  enter(context, loop);
  return loop;
}

/* The loop carries so many tags in these words. */
void PUBLIC(carry_tags)(const Context *context, uint64_t *tags, size_t count) {
  Loop *const loop = loop_of(context);
  loop->carried_tags = tags;
  loop->tag_count = count;
  loop->carried_cells = checked(calloc(count, sizeof(long double)));
}

ROLE(Passive)
INLINE void PUBLIC(passive_mark_loop)(const Context *context, int64_t argument) {
  Loop *const loop = loop_of(context);
  if (!loop->is_marked || loop->traits & STEADY)
    loop->mark.count = argument;
  loop->is_marked = 1;
}

ROLE(Passive)
INLINE size_t PUBLIC(passive_target)(const Context *context) { return loop_of(context)->target; }

/* Returns whether the loop goes on. Nothing is kept of a loop that will not be reversed. */
ROLE(Passive)
NOINLINE _Bool PUBLIC(passive_end_step)(Context *context, size_t exit) {
  Loop *const loop = loop_of(context);
  tidy_up(context);
  _Bool goes_on = !exit;
  if (!loop->is_dormant && loop->traits & STEADY)
    goes_on = end_steady_step(context, exit);
  else if (!loop->is_dormant)
    count_step(loop);
  if (goes_on)
    return 1;
  leave(context);
  hand_over_blocks(loop);
  if (loop->traits & FORWARD || (loop->outer && !loop->outer->is_reversing_step))
    PUBLIC(close_loop)(loop, 0, 0);
  else
    PUBLIC(defer)(loop, 0, 0, PUBLIC(close_loop), context);
  return 0;
}

/* An exception leaves the request, perhaps from within loops. */
ROLE(Passive)
void PUBLIC(passive_abandon_loops)(Context *context) {
  for (Loop *loop; (loop = loop_of(context));) {
    tidy_up(context);
    leave(context);
    PUBLIC(close_loop)(loop, 0, 0);
  }
}

/* For the end of a step that is being reversed. */
void PUBLIC(move_cells)(Context *context) {
  PUBLIC(begin_steps)(context);
  move_cells_home(context);
}

/* Swaps what the loop has read with what later code has left there. */
static void exchange_inputs(Loop *loop) {
  exchange_snapshot(&loop->inputs.originals);
  if (loop->tags && !loop->outer)
    exchange_mirrors(loop->tags->table);
}

static void start_driver(Context *context, Loop *loop) {
  enter(context, loop);
  loop->is_driven = loop->is_replayed = 1;
  set_manner(loop, 0, loop->traits & STEADY ? EXTRA : REPEATED);
  exchange_inputs(loop);
  take_snapshot(&loop->state, idle_blocks(loop), &loop->last);
  (loop->traits & STEADY ? start_steady : start_binomial)(loop);
}

/* A split request may drive a loop more than once. */
ROLE(Passive)
NOINLINE size_t PUBLIC(passive_next_action)(Context *context, Loop *loop) {
  if (loop->is_driven)
    tidy_up(context);
  else
    start_driver(context, loop);
  const enum Action action = loop->traits & STEADY ? next_steady(context) : next_binomial(loop);
  loop->is_reversing_step = action == REVERSE_STEP;
  if (action != FINISH)
    return action;
  restore_snapshot(&loop->state, &loop->last);
  drop_snapshot(&loop->last);
  exchange_inputs(loop);
  forget_cursors(loop);
  loop->is_driven = 0;
  leave(context);
  return FINISH;
}
