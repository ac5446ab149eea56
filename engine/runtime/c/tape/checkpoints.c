/* Binomial checkpointing, after Griewank (1992), of a loop whose state is found as it first runs.
 *
 * The state is a list of stretches of memory, which only grows. Bytes that join it have not been written since the
 * loop began. So they are added to the first snapshot, which supplies them wherever a later snapshot lacks them. */

#include "abi/checkpoints.h"
#include "base/context.h"
#include "base/guards.h"
#include "base/heap.h"
#include "base/names.h"
#include "base/sizes.h"
#include "tape/log.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  char *start, *end;
} Stretch;

typedef struct {
  size_t count, capacity;
  Stretch *all;
} Stretches;

typedef struct {
  size_t step, size, capacity;
  char *bytes;
} Snapshot;

typedef struct Checkpoints {
  /* The same bytes twice: in the order of a snapshot, and sorted by address with neighbours joined. */
  Stretches state, sorted;
  size_t recent;
  /* A stack, which has room for `most`. */
  Snapshot *snapshots;
  size_t count, most;
  /* The state as the reverse sweep found it. */
  Snapshot last;
  /* Memory is as it was before the step `current`, unless `is_spoilt`. The steps from `end` on have been reversed. */
  size_t current, end, next_snapshot;
  _Bool is_spoilt;
  _Alignas(16) char registers[];
} Checkpoints;

static Checkpoints *checkpoints_of(char *registers) {
  return (Checkpoints *)(registers - offsetof(Checkpoints, registers));
}

static void make_room(Snapshot *snapshot, size_t size, size_t spare) {
  if (size > snapshot->capacity)
    snapshot->bytes = checked(realloc(snapshot->bytes, snapshot->capacity = size + spare));
  snapshot->size = size;
}

/* Puts one stretch in place of those from `first` up to `end`. */
static void splice(Stretches *list, size_t first, size_t end, Stretch stretch) {
  if (list->count == list->capacity)
    list->all = checked(realloc(list->all, (list->capacity = 2 * list->capacity + 16) * sizeof(Stretch)));
  memmove(list->all + first + 1, list->all + end, (list->count - end) * sizeof(Stretch));
  list->all[first] = stretch;
  list->count += 1 - (end - first);
}

static void add_to_state(Checkpoints *self, char *start, char *end) {
  if (start >= end)
    return;
  Snapshot *first = self->snapshots;
  make_room(first, first->size + (end - start), first->size);
  memcpy(first->bytes + first->size - (end - start), start, end - start);
  const size_t count = self->state.count;
  if (count && self->state.all[count - 1].end == start)
    self->state.all[count - 1].end = end;
  else
    splice(&self->state, count, count, (Stretch){start, end});
}

static NOINLINE void cover(Checkpoints *self, char *start, char *end) {
  const Stretch *known = self->sorted.all;
  size_t first = 0;
  for (size_t beyond = self->sorted.count; first < beyond;) {
    const size_t middle = (first + beyond) / 2;
    known[middle].end < start ? (first = middle + 1) : (beyond = middle);
  }
  self->recent = first;
  if (first < self->sorted.count && known[first].start <= start && end <= known[first].end)
    return;
  Stretch joined = {start, end};
  size_t next = first;
  for (; next < self->sorted.count && known[next].start <= end; start = known[next++].end) {
    add_to_state(self, start, known[next].start);
    joined.start = known[next].start < joined.start ? known[next].start : joined.start;
    joined.end = known[next].end > end ? known[next].end : end;
  }
  add_to_state(self, start, end);
  splice(&self->sorted, first, next, joined);
}

INLINE void PUBLIC(cover)(Context *context, char *start, size_t size) {
  Checkpoints *self = context->checkpoints;
  const Stretch *recent = &self->sorted.all[self->recent];
  if (size && (start < recent->start || recent->end < start + size))
    cover(self, start, start + size);
}

INLINE void PUBLIC(cover_runs)(Context *context, char *start, size_t length, size_t period, size_t offset,
                               size_t size) {
  for (size_t at = offset; at < length; at += period)
    PUBLIC(cover)(context, start + at, least(size, length - at));
}

static void take_snapshot(const Checkpoints *self, Snapshot *snapshot) {
  make_room(snapshot, self->snapshots->size, 0);
  snapshot->step = self->current;
  char *to = snapshot->bytes;
  for (const Stretch *part = self->state.all; part != self->state.all + self->state.count; part++)
    to = mempcpy(to, part->start, part->end - part->start);
}

static void restore_snapshot(const Checkpoints *self, const Snapshot *snapshot) {
  size_t at = 0;
  for (const Stretch *part = self->state.all; part != self->state.all + self->state.count; part++) {
    const size_t size = part->end - part->start, own = least(size, beyond(snapshot->size, at));
    memcpy(part->start, snapshot->bytes + least(at, snapshot->size), own);
    memcpy(part->start + own, self->snapshots->bytes + at + own, size - own);
    at += size;
  }
}

/* With `s` snapshots, C(s + r, s) steps can be reversed if none runs more than `r` times. */
static void plan_snapshot(Checkpoints *self) {
  const double s = self->most - self->count + 1, steps = beyond(self->end, self->current);
  double r = 1, fewer = 1;
  for (; fewer * (s + r) / r < steps && s > 1; r++)
    fewer = fewer * (s + r) / r;
  const double leaves_enough = steps - fewer * s / (s + r - 1),
               distance = fewer < leaves_enough ? fewer : leaves_enough;
  self->next_snapshot = s > 1 && steps > 2 ? self->current + (size_t)(distance + 0.5) : SIZE_MAX;
}

static void advance(Checkpoints *self) {
  if (self->current == self->next_snapshot) {
    take_snapshot(self, &self->snapshots[self->count++]);
    plan_snapshot(self);
  }
  self->current++;
}

static void PUBLIC(close_checkpoints)(void *block, UNUSED size_t size, UNUSED size_t word) {
  Checkpoints *self = block;
  for (size_t index = 0; index < self->most; index++)
    free(self->snapshots[index].bytes);
  void *const owned[] = {self->snapshots, self->last.bytes, self->state.all, self->sorted.all, self};
  for (size_t index = 0; index < sizeof owned / sizeof *owned; index++)
    free(owned[index]);
}

/* Returns room for the loop's registers, which is also the handle that the other routines take. `steps` is zero if it
 * is not known. */
void *PUBLIC(open_checkpoints)(Context *context, int64_t most, size_t steps, size_t size, const char *message) {
  PUBLIC(fail_if)(most < 1, message);
  Checkpoints *self = context->checkpoints = checked(calloc(1, sizeof *self + size + 1));
  self->most = steps ? least(most, steps) : (size_t)most;
  self->snapshots = checked(calloc(self->most, sizeof(Snapshot)));
  self->count = 1;
  self->end = steps;
  cover(self, self->registers, self->registers + size + 1);
  plan_snapshot(self);
  PUBLIC(defer)(self, 0, 0, PUBLIC(close_checkpoints), context);
  return self->registers;
}

void PUBLIC(begin_step)(char *registers) {
  Checkpoints *self = checkpoints_of(registers);
  if (self->current == 0)
    take_snapshot(self, self->snapshots);
  advance(self);
}

size_t PUBLIC(next_action)(char *registers) {
  Checkpoints *self = checkpoints_of(registers);
  if (!self->last.bytes) {
    take_snapshot(self, &self->last);
    self->end = self->current;
    self->is_spoilt = 1;
  }
  if (self->end == 0) {
    restore_snapshot(self, &self->last);
    return FINISH;
  }
  if (self->is_spoilt) {
    self->count -= self->snapshots[self->count - 1].step == self->end;
    restore_snapshot(self, &self->snapshots[self->count - 1]);
    self->current = self->snapshots[self->count - 1].step;
    plan_snapshot(self);
  }
  self->is_spoilt = self->current + 1 == self->end;
  if (self->is_spoilt)
    return self->end--, REVERSE;
  return advance(self), ADVANCE;
}
