/* Binomial checkpointing, after Griewank (1992). With `s` snapshots, C(s + r, s) steps can be reversed if none runs more
 * than `r` times.
 *
 * The snapshots are a stack, whose bottom is the state's originals. The lower ones are restored least often, so they
 * are those that go to a file if not all fit the budget. */

#include "loops/binomial.h"

#include "base/heap.h"
#include "base/sizes.h"
#include "loops/heap.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* With a folder, there are so many snapshots that no step is repeated more often than this. */
enum { REPETITIONS_WITH_FOLDER = 3 };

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
  size_t current, end, steps, next_snapshot;
  _Bool is_spoilt;
  /* The slots below this go to the file, by way of `staged`. */
  size_t first_in_memory;
  const char *folder;
  int file;
  Snapshot staged;
} Binomial;

void open_binomial(Loop *loop, size_t steps, const char *folder) {
  Binomial *const self = loop->binomial = checked(malloc(sizeof *self));
  *self = (Binomial){checked(calloc(1, sizeof(Slot))), .count = 1, 1, .end = steps, .folder = folder, -1};
}

static _Noreturn void stop_at_file(const Loop *loop, const char *verb) {
  stop_loop(loop, "set `snapshot-folder` to a folder with room, or raise the budget", "cannot %s a snapshot in `%s`: %s",
            verb, loop->binomial->folder, strerror(errno));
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

/* A budget must also hold the inputs, the state's originals, and the state as the driver finds it. */
static size_t most_snapshots(Loop *loop) {
  Binomial *const self = loop->binomial;
  if (!(loop->traits & HAS_BUDGET))
    return loop->mark.count;
  const Stretches *const idle = idle_blocks(loop);
  size_t unused = 0;
  for (size_t index = 0; index < idle->count; index++)
    for (Stretch block = idle->all[index]; block.start < block.end; block.start += 4096)
      unused += contains(&loop->state.ranges, block.start, 1) ? least(block.end - block.start, 4096) : 0;
  const size_t size = beyond(loop->state.originals.size, unused) + sizeof(Slot);
  const size_t fixed = loop->inputs.originals.size + loop->state.originals.size + size * (self->folder ? 2 : 1);
  if (fixed > (size_t)loop->mark.count)
    stop_loop(loop, "raise the budget", "its budget is %ld bytes, and it needs at least %zu", loop->mark.count, fixed);
  const size_t in_memory = 1 + (loop->mark.count - fixed) / size, wanted = self->folder ? enough_for_folder(self->end) : 0;
  self->first_in_memory = 1 + beyond(wanted, in_memory);
  return in_memory + beyond(wanted, in_memory);
}

/* Plans the next snapshot after the one on top. */
static void plan_snapshot(Loop *loop) {
  Binomial *const self = loop->binomial;
  const size_t from = self->slots[self->count - 1].step;
  const double s = beyond(most_snapshots(loop), self->count) + 1, steps = beyond(self->end, from);
  double r = 1, fewer = 1;
  for (; fewer * (s + r) / r < steps && s > 1; r++)
    fewer = fewer * (s + r) / r;
  const double leaves_enough = steps - fewer * s / (s + r - 1), distance = fewer < leaves_enough ? fewer : leaves_enough;
  self->next_snapshot = s > 1 && steps > 2 ? from + (size_t)(distance + 0.5) : SIZE_MAX;
}

void count_step(Loop *loop) {
  Binomial *const self = loop->binomial;
  self->current++;
  if (!self->next_snapshot && loop->is_marked) {
    if (loop->mark.count < 1)
      stop_loop(loop, "give the mark a positive number", "a loop needs at least one snapshot");
    plan_snapshot(loop);
  }
  if (self->next_snapshot && self->current >= self->next_snapshot && self->current + 1 < self->end) {
    if (self->count < most_snapshots(loop))
      push_snapshot(loop);
    plan_snapshot(loop);
  }
}

void start_binomial(Loop *loop) {
  Binomial *const self = loop->binomial;
  self->end = self->steps = self->steps ?: self->current;
  self->is_spoilt = 1;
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
  self->is_spoilt = self->current + 1 == self->end;
  self->end -= self->is_spoilt;
  return self->is_spoilt ? REVERSE_STEP : ADVANCE;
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
