/* Each order of derivative is measured apart, by its largest element. Tangents tend to their limit, which is their
 * scale. Adjoints fade as they pass into the loop's inputs, so their scale is that of the seeds. */

#include "loops/convergence.h"

#include "abi/tags.h"
#include "base/heap.h"
#include "shadows/floats.h"
#include "tags/table.h"
#include "tape/chunks.h"
#include "threads/workers.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A tolerance is at least so many roundings. */
enum { ROUNDINGS = 8 };

/* The key of the tangents that are kept in tags. */
#define IN_TAGS UINT64_MAX

typedef struct {
  Watched *watched;
  size_t count;
  double change, size, precision;
  /* Not a number, if any element is not finite. */
  double poison;
} Tally;

static INLINE void count(Tally *tally, double value) {
  double *const previous = &tally->watched->previous[tally->count++], change = fabs(value - *previous);
  tally->change = change > tally->change ? change : tally->change;
  tally->size = fabs(value) > tally->size ? fabs(value) : tally->size;
  tally->poison += value * 0;
  *previous = value;
}

static void count_floats(Tally *tally, enum Kind kind, Stretch stretch) {
  for (const char *at = stretch.start; at + float_size[kind] <= stretch.end; at += float_stride[kind])
    count(tally, kind == DOUBLE ? *(const double *)at : kind == SINGLE ? *(const float *)at : *(const long double *)at);
  tally->precision = kind == SINGLE ? FLT_EPSILON : tally->precision;
}

/* In forward mode, a tag holds four bytes of a tangent. `before` is the tag of the granule before. */
static void count_tag(Tally *tally, Tag before, Tag tag) {
  union {
    uint32_t halves[2];
    float single;
    double whole;
  } tangent = {{kind_of(tag) == SINGLE ? tag : before, tag}};
  const _Bool is_single = sort_of(tag) == ACTIVE && kind_of(tag) == SINGLE;
  const _Bool ends_double = sort_of(tag) == ACTIVE && kind_of(tag) == DOUBLE && place_of(tag);
  count(tally, is_single ? tangent.single : ends_double ? tangent.whole : 0);
  tally->precision = is_single ? FLT_EPSILON : tally->precision;
}

static void count_tags(Tally *tally, Loop *loop) {
  for (size_t index = 0; index < loop->tag_count; index++)
    count_tag(tally, index ? loop->carried_tags[index - 1] : 0, loop->carried_tags[index]);
  const Stretches *const stretches = stretches_of(&loop->tagged);
  for (size_t lane = 0; lane < loop->tags->table->lanes; lane++)
    for (const Stretch *stretch = stretches->all; stretch != stretches->all + stretches->count; stretch++) {
      Tag before = 0;
      for (const char *at = stretch->start; at < stretch->end; at += GRANULE) {
        const Tag tag = *entry_of(loop->tags, (uintptr_t)at + LANE(lane));
        count_tag(tally, before, tag);
        before = tag;
      }
    }
}

static enum Kind kind_in(const Watched *watched) { return (watched->key % (1 << ORDER_BIT)) >> REPORTED_KIND_BIT; }

/* A step may write its own variables where it also writes the state. Those are gone when it ends. */
static _Bool is_on_tape(const Context *context, const char *address) {
  for (const Chunk *chunk = context->chunk; chunk; chunk = chunk->next)
    if (chunk->data <= address && address < chunk->data + chunk->capacity)
      return 1;
  for (size_t number = 0; context->crew && number < context->crew->size; number++)
    if (is_on_tape(&context->crew->workers[number]->context, address))
      return 1;
  return context->of_steps && is_on_tape(context->of_steps, address);
}

static Tally tally_of(const Context *context, Watched *watched) {
  Loop *const loop = loop_of(context);
  const size_t room = watched->key == IN_TAGS ? loop->tag_count + loop->tags->table->lanes * loop->tagged.size / GRANULE
                                              : watched->ranges.size / float_size[kind_in(watched)];
  const _Bool is_comparable = watched->previous && watched->count == room;
  if (!is_comparable) {
    free(watched->previous);
    watched->previous = checked(calloc(room + 1, sizeof(double)));
    watched->count = room;
  }
  Tally tally = {watched, .precision = DBL_EPSILON};
  const Stretches *const stretches = stretches_of(&watched->ranges);
  for (size_t index = 0; index < stretches->count; index++)
    if (!is_on_tape(context, stretches->all[index].start))
      count_floats(&tally, kind_in(watched), stretches->all[index]);
  if (watched->key == IN_TAGS)
    count_tags(&tally, loop);
  tally.change = is_comparable ? tally.change : INFINITY;
  return tally;
}

static void watch_tags(Loop *loop) {
  for (const Watched *watched = loop->watched; watched; watched = watched->next)
    if (watched->key == IN_TAGS)
      return;
  Watched *const watched = checked(malloc(sizeof *watched));
  *watched = (Watched){loop->watched, .key = IN_TAGS};
  loop->watched = watched;
}

static double larger(double one, double other) { return one > other ? one : other; }

/* Ranks must stop together, and one whose part of the grid is quiet has no scale of its own. So they agree on these,
 * over all orders at once: a request that sends messages has only one. */
enum { CHANGE, SIZE, PRECISION, IS_POISONED, SHARED };

static void add_progress(Progress *progress, const Loop *loop, const double *numbers, double *peak) {
  const double tolerance = larger(loop->mark.tolerance, ROUNDINGS * numbers[PRECISION]);
  *peak = larger(*peak, numbers[SIZE]);
  const double scale = loop->is_driven ? *peak : larger(numbers[SIZE], tolerance * *peak);
  const double change = numbers[IS_POISONED] ? NAN : numbers[CHANGE] ? numbers[CHANGE] / scale : 0;
  if (!isnan(progress->change) && !(change <= progress->change))
    progress->change = change;
  progress->remainder = larger(progress->remainder, numbers[SIZE] ? numbers[SIZE] / *peak : 0);
  progress->tolerance = larger(progress->tolerance, tolerance);
}

Progress measure_progress(Context *context) {
  Loop *const loop = loop_of(context);
  const _Bool is_shared = context->post && ((Office *)context->post)->communicator;
  if (loop->tags && loop->tags->is_forward)
    watch_tags(loop);
  Progress progress = {0};
  double all[SHARED] = {0};
  for (Watched *watched = loop->watched; watched; watched = watched->next) {
    const Tally tally = tally_of(context, watched);
    const double numbers[SHARED] = {tally.change, tally.size, tally.precision, isnan(tally.poison)};
    for (int index = 0; index < SHARED; index++)
      all[index] = larger(all[index], numbers[index]);
    if (!is_shared)
      add_progress(&progress, loop, numbers, &watched->peak);
  }
  if (is_shared) {
    all[CHANGE] = loop->has_measured ? all[CHANGE] : INFINITY;
    ((Office *)context->post)->agree(context, all, SHARED);
    add_progress(&progress, loop, all, &loop->shared_peak);
  }
  loop->has_measured = 1;
  return progress;
}

void forget_progress(Loop *loop) {
  for (Watched *watched = loop->watched; watched; watched = watched->next) {
    free(watched->previous);
    watched->previous = NULL;
    watched->peak = 0;
  }
  loop->has_measured = loop->shared_peak = 0;
}

void restore_primal(Loop *loop, const Snapshot *snapshot) {
  State tangents = {0};
  for (Watched *watched = loop->watched; watched && loop->traits & NESTED; watched = watched->next) {
    const Stretches *const stretches = stretches_of(&watched->ranges);
    for (size_t index = 0; index < stretches->count; index++)
      add_to_state(&tangents, stretches->all[index].start, stretches->all[index].end - stretches->all[index].start);
  }
  restore_snapshot(&loop->state, snapshot);
  restore_snapshot(&tangents, &(Snapshot){0});
  drop_state(&tangents);
}

void drop_watched(Loop *loop) {
  for (Watched *watched = loop->watched, *next; watched; watched = next) {
    next = watched->next;
    drop_ranges(&watched->ranges);
    free(watched->previous);
    free(watched);
  }
}
