/* Binomial checkpointing, after Griewank (1992). With `s` snapshots, C(s + r, s) steps can be reversed if none runs
 * more than `r` times.
 *
 * The snapshots are a stack, whose bottom is the state's originals. The lower ones are restored least often, so they
 * are those that go to a file if not all fit the budget.
 *
 * To restore a snapshot may take longer than a step. So a *batch* of steps is taped and reversed at once, and counts as
 * one step of the schedule. Its tape gets a share of the snapshots' memory. */

#include "loops/binomial.h"

#include "base/heap.h"
#include "base/sizes.h"
#include "loops/heap.h"
#include "loops/transcripts.h"
#include "tape/chunks.h"
#include "threads/workers.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With a folder, there are so many snapshots that no step is repeated more often than this. */
enum { REPETITIONS_WITH_FOLDER = 3 };
/* A longer batch only pays while its tape is small. */
enum { TAPES_SHARE = 5, LONG_BATCH = 12, SMALL_TAPE = 256 << 10 };

typedef struct {
  size_t step;
  Snapshot snapshot;
  /* Where its bytes are in the file, if it is there, and where those of the next go. */
  _Bool is_in_file;
  off_t start, end;
} Slot;

typedef struct Binomial {
  Slot *slots;
  size_t count, capacity;
  /* Memory is as it was before the step `current`, unless `is_spoilt`. The steps from `end` on have been reversed. */
  size_t current, end, steps, next_snapshot, spacing;
  _Bool is_spoilt;
  /* The steps of a batch, of the one that is being taped, and those that are still to come in that. */
  size_t batch, taped, untaped;
  /* The most that one step has taped. */
  size_t tape_of_step;
  /* The slots below this go to the file, by way of `staged`. */
  size_t first_in_memory;
  const char *folder;
  int file;
  Snapshot staged;
} Binomial;

void open_binomial(Loop *loop, size_t steps, const char *folder) {
  Binomial *const self = loop->binomial = checked(malloc(sizeof *self));
  *self = (Binomial){
      checked(calloc(1, sizeof(Slot))), .count = 1, 1, .end = steps, .spacing = 1, .batch = 1, .folder = folder, -1};
}

static _Noreturn void stop_at_file(const Loop *loop, const char *verb) {
  stop_loop(loop, "set `snapshot-folder` to a folder with room, or raise the budget",
            "cannot %s a snapshot in `%s`: %s", verb, loop->binomial->folder, strerror(errno));
}

/* The file has no name once it is open, so it goes when the program ends in any way. */
static void open_file(const Loop *loop) {
  Binomial *const self = loop->binomial;
  char path[PATH_MAX];
  errno = ENAMETOOLONG;
  if ((size_t)snprintf(path, sizeof path, "%s/enzyme-snapshots-XXXXXX", self->folder) >= sizeof path ||
      (self->file = mkstemp(path)) < 0 || unlink(path))
    stop_at_file(loop, "keep");
}

static void transfer(const Loop *loop, const Slot *slot, _Bool writes) {
  const Binomial *const self = loop->binomial;
  for (off_t at = slot->start; at < slot->end;) {
    char *const bytes = self->staged.pieces + (at - slot->start);
    errno = EIO;
    const ssize_t done =
        writes ? pwrite(self->file, bytes, slot->end - at, at) : pread(self->file, bytes, slot->end - at, at);
    if (done <= 0 && errno != EINTR)
      stop_at_file(loop, writes ? "write" : "read");
    at += done > 0 ? done : 0;
  }
}

static void push_snapshot(Loop *loop) {
  Binomial *const self = loop->binomial;
  if (self->count == self->capacity) {
    self->slots = checked(realloc(self->slots, (self->capacity *= 2) * sizeof(Slot)));
    memset(self->slots + self->count, 0, self->count * sizeof(Slot));
  }
  Slot *const slot = &self->slots[self->count];
  slot->step = self->current;
  slot->start = slot->end = slot[-1].end;
  slot->is_in_file = self->count++ < self->first_in_memory;
  take_snapshot(&loop->state, idle_blocks(loop), slot->is_in_file ? &self->staged : &slot->snapshot);
  if (!slot->is_in_file)
    return;
  if (self->file < 0)
    open_file(loop);
  drop_snapshot(&slot->snapshot);
  slot->snapshot.extent = self->staged.extent;
  slot->end += self->staged.size;
  transfer(loop, slot, 1);
}

static void restore_top(Loop *loop) {
  Binomial *const self = loop->binomial;
  const Slot *const slot = &self->slots[self->count - 1];
  if (slot->is_in_file) {
    resize_snapshot(&self->staged, slot->end - slot->start);
    self->staged.extent = slot->snapshot.extent;
    transfer(loop, slot, 0);
  }
  restore_snapshot(&loop->state, slot->is_in_file ? &self->staged : &slot->snapshot);
  self->current = slot->step;
}

static size_t enough_for_folder(size_t steps) {
  for (size_t count = 1;; count++) {
    double reach = 1;
    for (int repetition = 1; repetition <= REPETITIONS_WITH_FOLDER; repetition++)
      reach = reach * (count + repetition) / repetition;
    if (reach >= steps)
      return count;
  }
}

static size_t size_of_snapshot(Loop *loop) {
  const Stretches *const idle = idle_blocks(loop);
  size_t unused = 0;
  for (size_t index = 0; index < idle->count; index++)
    for (Stretch block = idle->all[index]; block.start < block.end; block.start += 4096)
      unused += contains(&loop->state.ranges, block.start, 1) ? least(block.end - block.start, 4096) : 0;
  return beyond(loop->state.originals.size, unused) + sizeof(Slot);
}

/* What the transcripts will take by the end, if the later steps are like the earlier. */
static size_t size_of_transcripts(const Loop *loop) {
  const Binomial *const self = loop->binomial;
  const double size = loop->outer ? 0 : loop->transcripts->size;
  return loop->is_driven || self->current >= self->end ? size : size * self->end / self->current;
}

/* A budget must also hold the inputs, the state's originals, and the state as the driver finds it. */
static size_t most_snapshots(Loop *loop) {
  Binomial *const self = loop->binomial;
  if (!(loop->traits & HAS_BUDGET))
    return loop->mark.count;
  const size_t size = size_of_snapshot(loop);
  const size_t fixed = loop->inputs.originals.size + loop->state.originals.size + size * (self->folder ? 2 : 1);
  if (fixed > (size_t)loop->mark.count)
    stop_loop(loop, "raise the budget", "its budget is %ld bytes, and it needs at least %zu", loop->mark.count, fixed);
  const size_t spare = loop->mark.count - fixed;
  const size_t others = loop->mark.count / TAPES_SHARE + least(size_of_transcripts(loop), spare / 2);
  const size_t in_memory = 1 + beyond(spare, others) / size, wanted = self->folder ? enough_for_folder(self->end) : 0;
  self->first_in_memory = 1 + beyond(wanted, in_memory);
  return in_memory + beyond(wanted, in_memory);
}

/* Plans the next snapshot after the one on top. */
static void plan_snapshot(Loop *loop) {
  Binomial *const self = loop->binomial;
  const size_t from = self->slots[self->count - 1].step;
  const double s = beyond(most_snapshots(loop), self->count) + 1,
               steps = (beyond(self->end, from) + self->batch - 1) / self->batch;
  double r = 1, fewer = 1;
  for (; fewer * (s + r) / r < steps && s > 1; r++)
    fewer = fewer * (s + r) / r;
  const double leaves_enough = steps - fewer * s / (s + r - 1),
               distance = fewer < leaves_enough ? fewer : leaves_enough;
  /* Batches are counted from the end. */
  self->next_snapshot = s > 1 && steps > 2 ? self->end - (size_t)(steps - distance + 0.5) * self->batch : SIZE_MAX;
}

static size_t batch_for(const Loop *loop, size_t tape_of_step) {
  const double all = (double)loop->mark.count * (loop->traits & HAS_BUDGET ? 1 : loop->state.originals.size);
  const double fitting = all / TAPES_SHARE / tape_of_step, longest = LONG_BATCH + SMALL_TAPE / tape_of_step;
  return fitting < 1 ? 1 : fitting < longest ? fitting : longest;
}

/* While the number of steps is not known, two thirds of the snapshots are spread evenly. When those run out, every
 * other one is dropped. */
static void spread_snapshots(Loop *loop) {
  Binomial *const self = loop->binomial;
  if (self->current % self->spacing)
    return;
  const size_t most = most_snapshots(loop) / 3 * 2;
  if (self->count >= most) {
    for (size_t index = 2; index < self->count; index += 2) {
      const Slot dropped = self->slots[index / 2];
      self->slots[index / 2] = self->slots[index];
      self->slots[index] = dropped;
    }
    self->count = (self->count + 1) / 2;
    self->spacing *= 2;
  }
  if (self->count < most && self->current % self->spacing == 0)
    push_snapshot(loop);
}

void count_step(Loop *loop) {
  Binomial *const self = loop->binomial;
  self->current++;
  if (!self->next_snapshot && loop->is_marked) {
    if (loop->mark.count < 1)
      stop_loop(loop, "give the mark a positive number", "a loop needs at least one snapshot");
    self->batch = loop->traits & HAS_LIGHT_STEPS && !loop->is_driven ? batch_for(loop, size_of_snapshot(loop)) : 1;
    plan_snapshot(loop);
  }
  if (self->next_snapshot && !self->end)
    return spread_snapshots(loop);
  if (self->next_snapshot && self->current >= self->next_snapshot && self->current + self->batch < self->end) {
    if (self->count < most_snapshots(loop))
      push_snapshot(loop);
    plan_snapshot(loop);
  }
}

void start_binomial(Loop *loop) {
  Binomial *const self = loop->binomial;
  self->end = self->steps = self->steps ?: self->current;
  self->is_spoilt = 1;
  /* The first pass has only guessed the size of a step's tape. */
  self->batch = 1;
  if (!loop->is_marked)
    loop->traits &= ~HAS_BUDGET, loop->mark.count = 1;
}

enum Action next_binomial(Loop *loop) {
  Binomial *const self = loop->binomial;
  if (!self->end)
    return FINISH;
  if (self->is_spoilt) {
    while (self->slots[self->count - 1].step >= self->end)
      self->count--;
    restore_top(loop);
    plan_snapshot(loop);
  } else {
    count_step(loop);
  }
  self->is_spoilt = self->current + self->batch >= self->end;
  if (!self->is_spoilt)
    return ADVANCE;
  self->taped = self->untaped = self->end - self->current;
  self->end = self->current;
  return REVERSE_STEP;
}

static size_t size_of_tapes(const Context *context) {
  size_t size = context->chunk ? context->top - context->chunk->data : 0;
  for (const Chunk *chunk = context->chunk; chunk && chunk->previous; chunk = chunk->previous)
    size += chunk->resume - chunk->previous->data;
  for (size_t number = 0; context->crew && number < context->crew->size; number++)
    size += size_of_tapes(&context->crew->workers[number]->context);
  return size;
}

static NOINLINE void size_next_batch(const Context *context) {
  Loop *const loop = loop_of(context);
  Binomial *const self = loop->binomial;
  const size_t size = size_of_tapes(context) / self->taped + 1;
  self->tape_of_step = size > self->tape_of_step ? size : self->tape_of_step;
  self->batch = batch_for(loop, self->tape_of_step);
}

INLINE _Bool PUBLIC(tapes_more)(const Context *context) {
  if (--loop_of(context)->binomial->untaped)
    return 1;
  size_next_batch(context);
  return 0;
}

void drop_binomial(Loop *loop) {
  Binomial *const self = loop->binomial;
  for (size_t index = 0; index < self->capacity; index++)
    drop_snapshot(&self->slots[index].snapshot);
  if (self->file >= 0)
    close(self->file);
  drop_snapshot(&self->staged);
  free(self->slots);
  free(self);
}
