/* Runs the derivatives of parallel regions. The first thread of a team goes on with the tape of the context that
 * starts the region, and each other thread has its own.
 *
 * The reverse of a region runs on as many threads as the region did, so each thread reads the tape that it wrote. If
 * OpenMP gives fewer, the program stops. */

#include "abi/threads.h"
#include "base/context.h"
#include "base/fail.h"
#include "base/heap.h"
#include "base/names.h"
#include "tags/table.h"
#include "tape/chunks.h"
#include "tape/log.h"
#include "tape/release.h"
#include "tape/tape.h"
#include "threads/openmp.h"
#include "threads/windows.h"
#include "threads/workers.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  Context *context;
  void (*work)(void *frame, Context *), *frame;
  size_t size;
} Region;

Worker *hire(Context *context, int number) {
  Worker *worker = memset(checked(aligned_alloc(_Alignof(Worker), sizeof(Worker))), 0, sizeof(Worker));
  Worker *const parent = context->worker;
  worker->context.worker = worker;
  worker->context.global_shadows = context->global_shadows;
  worker->context.tags = context->tags ? share_tags(context->tags) : NULL;
  worker->owner = number ? worker : parent ? parent->owner : NULL;
  worker->events = parent ? parent->events : &context->crew->events;
  worker->first = parent ? parent->first : NULL;
  return worker;
}

void dismiss(Worker *worker) {
  PUBLIC(release)(&worker->context);
  for (Local *local = worker->locals, *next; local; local = next) {
    next = local->next;
    free(local);
  }
  free(worker->windows.slots);
  free(worker);
}

static void hand_over_tape(Context *to, Context *from) {
  to->top = from->top;
  to->end = from->end;
  to->chunk = from->chunk;
  from->chunk = NULL;
}

static void PUBLIC(work)(UNUSED int *thread, UNUSED int *bound, void *argument) {
  Region *region = argument;
  const int number = omp_get_thread_num(), size = omp_get_num_threads();
  if (size > LARGEST_TEAM)
    fail("error: a parallel region that is being differentiated has more than 1024 threads [E404]");
  if (!region->context)
    return region->work(region->frame, NULL);
  Worker **worker = &region->context->crew->workers[number];
  *worker = *worker ?: hire(region->context, number);
  if (!number) {
    if (region->size && region->size != (size_t)size)
      fail("error: OpenMP has not given the reverse of a parallel region as many threads as the region had [E404]");
    region->size = size;
    hand_over_tape(&(*worker)->context, region->context);
  }
  (*worker)->starter = region->context;
  (*worker)->is_in_team = 1;
  (*worker)->context.loop = region->context->loop;
  region->work(region->frame, &(*worker)->context);
  (*worker)->context.loop = NULL;
  close_windows(&(*worker)->windows);
  if (!number)
    hand_over_tape(region->context, &(*worker)->context);
}

/* The function may have changed the settings that its region had. */
static void run_on(size_t size, void (*task)(int *, int *, void *), void *argument) {
  const int is_dynamic = omp_get_dynamic(), levels = omp_get_max_active_levels();
  omp_set_dynamic(0);
  omp_set_max_active_levels(levels > omp_get_active_level() ? levels : omp_get_active_level() + 1);
  __kmpc_push_num_threads(THIS_THREAD, size);
  __kmpc_fork_call(&nowhere, 1, task, argument);
  omp_set_dynamic(is_dynamic);
  omp_set_max_active_levels(levels);
}

static void PUBLIC(dismiss_share)(UNUSED int *thread, UNUSED int *bound, void *argument) {
  Crew *crew = argument;
  for (size_t number = omp_get_thread_num(); number < crew->size; number += omp_get_num_threads())
    dismiss(crew->workers[number]);
}

/* Each thread releases its own tape, and so keeps a chunk for the next request. */
static void PUBLIC(dismiss)(void *crew, UNUSED size_t size, UNUSED size_t word) {
  run_on(((Crew *)crew)->size, PUBLIC(dismiss_share), crew);
  free(crew);
}

void take_over(Context *context, Context *worker) {
  for (size_t index = 0; worker->log && index < worker->log->count; index++) {
    const Entry *entry = &worker->log->entries[index];
    context->log = append(context->log, entry->deallocator, entry->address, entry->size, entry->word);
  }
  free(worker->log);
  worker->log = NULL;
}

/* Where a thread's tape ends after a region. A split request may reverse that region more than once. */
typedef struct {
  char *top, *end;
  Chunk *chunk;
} Mark;

static void leave_marks(Context *context, size_t size) {
  for (size_t number = 1; number < size; number++) {
    const Context *own = &context->crew->workers[number]->context;
    *(Mark *)PUBLIC(push)(context, sizeof(Mark), 0) = (Mark){own->top, own->end, own->chunk};
  }
  memcpy(PUBLIC(push)(context, 2 * sizeof size, 0), (size_t[]){size, context->crew->events}, 2 * sizeof size);
}

/* Returns the size of the team. */
static size_t return_to_marks(Context *context) {
  const size_t *team = PUBLIC(pop)(context, 2 * sizeof *team, 0);
  context->crew->events = team[1];
  for (size_t number = team[0]; --number;) {
    Context *own = &context->crew->workers[number]->context;
    const Mark *mark = PUBLIC(pop)(context, sizeof *mark, 0);
    if (mark->chunk)
      own->top = mark->top, own->end = mark->end, own->chunk = mark->chunk;
  }
  return team[0];
}

/* Runs a parallel region. Without a context, the region carries no derivative. */
NOINLINE void PUBLIC(fork)(Context *context, enum Team team, void (*work)(void *, Context *), void *frame) {
  Region region = {context, work, frame, 0};
  if (context && !context->crew) {
    context->crew = memset(checked(aligned_alloc(_Alignof(Crew), sizeof(Crew))), 0, sizeof(Crew));
    if (context->tags && !context->worker)
      context->tags->table->is_shared = 1;
    PUBLIC(defer)(context->crew, 0, 0, PUBLIC(dismiss), context);
  }
  if (team == REVERSES) {
    region.size = return_to_marks(context);
    run_on(region.size, PUBLIC(work), &region);
  } else {
    __kmpc_fork_call(&nowhere, 1, PUBLIC(work), &region);
  }
  if (team == RECORDS)
    leave_marks(context, region.size);
  for (size_t number = 0; number < region.size; number++)
    take_over(context, &context->crew->workers[number]->context);
  if (context && region.size > context->crew->size)
    context->crew->size = region.size;
}

ROLE(Passive)
NOINLINE void PUBLIC(passive_fork_only_if)(int condition) {
  if (!condition)
    __kmpc_push_num_threads(THIS_THREAD, 1);
}

ROLE(Passive)
NOINLINE void PUBLIC(passive_begin_alone)(void) { __kmpc_serialized_parallel(THIS_THREAD); }

ROLE(Passive)
NOINLINE void PUBLIC(passive_end_alone)(void) { __kmpc_end_serialized_parallel(THIS_THREAD); }

ROLE(Passive)
NOINLINE int PUBLIC(passive_thread)(void) { return __kmpc_global_thread_num(&nowhere); }
