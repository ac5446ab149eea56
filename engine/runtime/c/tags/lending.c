/* Lends direct shadows to the loops of reverse mode.
 *
 * A new loan gathers the cells of its floats, in steps that the reverse sweep retraces. It then serves any number of
 * loops, each of which finds it by its range alone. Any other access to the tags in that range ends the loan. To notice
 * those, the table keeps the loan's pages out of its cache.
 *
 * A range gets no loan unless it holds only whole floats of one kind, and the loop then runs on tags. */

#include "abi/tags.h"
#include "base/context.h"
#include "base/sizes.h"
#include "shadows/floats.h"
#include "tags/loans.h"
#include "tags/table.h"
#include "tape/steps.h"

#include <string.h>

/* A new loan takes in the old ones that it overlaps, if it grows by no more than this factor. */
enum { GROWTH = 4 };

/* Consecutive floats of a loan, whose cells were consecutive too. */
typedef struct {
  char *shadow, *cells;
  size_t size;
  enum Kind kind;
} Stretch;

static INLINE void fold_stretch(enum Kind kind, const char *restrict shadow, char *restrict cells, size_t size) {
  for (size_t at = 0; at < size; at += float_size[kind])
    add_float(kind, cells + at, shadow + at);
}

static void PUBLIC(reverse_stretch)(UNUSED Context *context, void *record) {
  const Stretch *it = record;
  if (it->kind == SINGLE)
    fold_stretch(SINGLE, it->shadow, it->cells, it->size);
  else
    fold_stretch(DOUBLE, it->shadow, it->cells, it->size);
}

/* Finds the cell of a float, or null for a constant. Fails if the tags are not those of a whole float of this kind. */
static INLINE _Bool find_cell(const Tag *entry, uintptr_t address, Tag origin, enum Kind kind, char **cell) {
  const Tag low = entry[0], high = entry[kind == DOUBLE], head = low & ~PAYLOAD;
  *cell = address_in(low);
  if (head == (SORT(ACTIVE) | KIND(kind)))
    return kind == SINGLE || high == low + PLACE(GRANULE);
  if (head == (SORT(GIVEN) | KIND(kind)))
    return kind == SINGLE || high == low + GRANULE;
  if (!(low | high) && has_shadow(origin)) {
    *cell = shadow_of(address, origin);
    return (origin & KIND_FIELD) == KIND(kind);
  }
  return low == high && (!low || low == SORT(CONSTANT));
}

static INLINE _Bool gather(Context *context, Range range, Tag origin, enum Kind kind, char *shadow) {
  const size_t size = float_size[kind];
  Stretch *stretch = NULL;
  for (uintptr_t at = range.start; at < range.end;) {
    const Tag *entry = lent_entry(context->tags, at);
    for (const uintptr_t end = least(range.end, at - at % PAGE + PAGE); at < end; at += size, entry += size / GRANULE) {
      char *cell;
      if (!find_cell(entry, at, origin, kind, &cell))
        return 0;
      if (!cell) {
        stretch = NULL;
      } else if (stretch && stretch->cells + stretch->size == cell) {
        stretch->size += size;
      } else {
        stretch = PUBLIC(add_step)(context, sizeof *stretch, PUBLIC(reverse_stretch));
        *stretch = (Stretch){shadow + (at - range.start), cell, size, kind};
      }
    }
  }
  return 1;
}

static INLINE _Bool contains(Range outer, Range inner) { return outer.start <= inner.start && inner.end <= outer.end; }

static Range hull_of(Range one, Range other) {
  return (Range){least(one.start, other.start), one.end < other.end ? other.end : one.end};
}

static Loan *loan_around(Loans *loans, Range range) {
  for (size_t index = loans->count; index--;)
    if (contains(loans->all[index].range, range))
      return &loans->all[index];
  return NULL;
}

static _Bool suits(const Loan *loan, Tag origin, enum Kind kind) {
  return loan->distance == (origin & PAYLOAD) && loan->kind == kind;
}

INLINE void PUBLIC(tag_begin_loans)(Context *context) { PUBLIC(begin_steps)(context); }

NOINLINE char *PUBLIC(tag_loan)(Tags *tags, uintptr_t start, uintptr_t end, Tag origin, enum Kind kind) {
  const Loan *loan = loan_around(&tags->table->loans, (Range){start, end});
  if (!loan || !suits(loan, origin, kind) || origin >= SORT(GIVEN) || start % float_size[kind])
    return NULL;
  return loan->shadow + (start - loan->range.start);
}

NOINLINE void PUBLIC(tag_lend)(Context *context, uintptr_t start, uintptr_t end, Tag origin, enum Kind kind) {
  if (origin >= SORT(GIVEN) || start % float_size[kind] || PUBLIC(tag_loan)(context->tags, start, end, origin, kind))
    return;
  Loans *loans = &context->tags->table->loans;
  Range range = {start, end};
  for (const Loan *old = loans->all; old != loans->all + loans->count; old++) {
    const Range both = hull_of(range, old->range);
    if (overlaps(range, old->range) && suits(old, origin, kind) && both.end - both.start <= GROWTH * (end - start))
      range = both;
  }
  const size_t size = range.end - range.start;
  PUBLIC(passive_end_loans)(loans, range.start, size, 0, 0);
  char *shadow = memset(PUBLIC(add_step)(context, size, NULL), 0, size);
  if (!(kind == SINGLE ? gather(context, range, origin, SINGLE, shadow)
                       : gather(context, range, origin, DOUBLE, shadow)))
    return;
  if (loans->count == MOST_LOANS)
    memmove(loans->all, loans->all + 1, --loans->count * sizeof(Loan));
  loans->all[loans->count++] = (Loan){range, {0, 0}, shadow, origin & PAYLOAD, kind};
}

NOINLINE void PUBLIC(tag_write_loan)(Tags *tags, uintptr_t start, uintptr_t end) {
  const Range range = {start, end};
  Loan *loan = loan_around(&tags->table->loans, range);
  if (contains(loan->written, range))
    return;
  loan->written = overlaps(loan->written, range) ? hull_of(loan->written, range) : range;
  const enum Kind kind = loan->kind;
  for (uintptr_t at = start, count; at < end; at += count * GRANULE) {
    count = least(end - at, PAGE - at % PAGE) / GRANULE;
    Tag *entries = lent_entry(tags, at);
    const Tag first = tag_of(ACTIVE, loan->shadow + (at - loan->range.start)) | KIND(kind);
    const Tag second = first + (kind == DOUBLE ? PLACE(GRANULE) : GRANULE);
    for (size_t index = 0; index + 1 < count; index += 2) {
      entries[index] = first + index * GRANULE;
      entries[index + 1] = second + index * GRANULE;
    }
    if (count % 2)
      entries[count - 1] = first + (count - 1) * GRANULE;
    Tag *outputs = loan->distance ? entry_of(tags, at + PLANE(OUTPUTS)) : NULL;
    for (size_t index = 0; outputs && index < count; index++)
      outputs[index] = tag_of(GIVEN, shadow_of(at + index * GRANULE, loan->distance)) | KIND(kind);
  }
}
