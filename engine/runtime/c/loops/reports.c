/* A write joins the state of each loop around it, and a read joins their inputs. In reverse mode, so do the tags of
 * tagged memory. A write to derivatives is only watched, by the steady loops. */

#include "loops/reports.h"

#include "abi/tags.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/sizes.h"
#include "loops/loop.h"
#include "tags/table.h"

#include <stdlib.h>

static NOINLINE void add_locked(Loop *loop, State *state, Ranges *ranges, char *start, size_t size) {
  take_lock(&loop->lock);
  if (state)
    add_to_state(state, start, size);
  else
    include(ranges, start, size, NULL, NULL);
  release_lock(&loop->lock);
}

static INLINE void save(Loop *loop, State *state, char *start, size_t size) {
  if (UNLIKELY(!contains(&state->ranges, start, size)))
    add_locked(loop, state, NULL, start, size);
}

static void note_footprint(Loop *loop, const char *start, uint64_t what) {
  if (loop->footprint)
    __atomic_fetch_min(&loop->footprint[(what >> SITE_BIT) % SITES], (uintptr_t)start, __ATOMIC_RELAXED);
}

static Watched *find_watched(Loop *loop, uint64_t key) {
  Watched *watched = __atomic_load_n(&loop->watched, __ATOMIC_ACQUIRE);
  while (watched && watched->key != key)
    watched = watched->next;
  return watched;
}

void watch(Loop *loop, char *start, size_t size, uint64_t what) {
  const uint64_t key = what % (1 << SITE_BIT);
  note_footprint(loop, start, what);
  Watched *watched = find_watched(loop, key);
  if (!watched) {
    take_lock(&loop->lock);
    if (!(watched = find_watched(loop, key))) {
      watched = checked(malloc(sizeof *watched));
      *watched = (Watched){loop->watched, .key = key};
      __atomic_store_n(&loop->watched, watched, __ATOMIC_RELEASE);
    }
    release_lock(&loop->lock);
  }
  if (!contains(&watched->ranges, start, size))
    add_locked(loop, NULL, &watched->ranges, start, size);
}

static NOINLINE void cover_tags(Tags *tags, Loop *loop, char *start, size_t size, uint64_t what) {
  const uintptr_t first = (uintptr_t)start / GRANULE * GRANULE;
  const uintptr_t end = ((uintptr_t)start + size + GRANULE - 1) / GRANULE * GRANULE;
  if (!(what & IS_READ)) {
    note_footprint(loop, start, what);
    if (contains(&loop->tagged, (char *)first, end - first))
      return;
  }
  for (size_t lane = 0; !tags->is_forward && lane < tags->table->lanes; lane++)
    for (uintptr_t at = first, count; at < end; at += count) {
      count = least(end - at, PAGE - at % PAGE);
      save(loop, what & IS_READ ? &loop->inputs : &loop->state, (char *)entry_of(tags, at + LANE(lane)),
           count / GRANULE * sizeof(Tag));
    }
  if (!(what & IS_READ))
    add_locked(loop, NULL, &loop->tagged, (char *)first, end - first);
}

static NOINLINE void report(const Context *context, char *start, size_t size, uint64_t what) {
  for (Loop *loop = loop_of(context); loop && loop->is_heard; loop = loop->outer) {
    if (!loop->listens || (what & IS_READ && loop->traits & FORWARD))
      continue;
    if (what % (1 << SITE_BIT) >> ORDER_BIT) {
      if (loop->traits & STEADY)
        watch(loop, start, size, what);
      continue;
    }
    save(loop, what & IS_READ ? &loop->inputs : &loop->state, start, size);
    if (what & IS_TAGGED)
      cover_tags(context->tags, loop, start, size, what);
  }
}

ROLE(Cover)
INLINE void PUBLIC(cover)(const Context *context, void *start, size_t size, uint64_t what) {
  if (size && context->loop && loop_of(context)->is_heard)
    report(context, start, size, what);
}

ROLE(Cover)
INLINE void PUBLIC(cover_runs)(const Context *context, char *start, size_t length, uint64_t what, size_t period,
                               size_t offset, size_t size) {
  if (size == period)
    return PUBLIC(cover)(context, start, length, what);
  for (size_t at = offset; at < length && context->loop && loop_of(context)->is_heard; at += period)
    report(context, start + at, least(size, length - at), what);
}
