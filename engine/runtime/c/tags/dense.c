/* Gathers the derivatives of tagged floats into dense shadows, and scatters them back, so that a library's hook
 * needs to know nothing of tags. */

#include "tags/dense.h"

#include "abi/tags.h"
#include "base/heap.h"
#include "shadows/atomics.h"
#include "shadows/floats.h"
#include "tags/access.h"
#include "tags/floats.h"
#include "tags/table.h"
#include "tags/tag.h"
#include "tags/uses.h"
#include "tape/steps.h"

#include <stdlib.h>
#include <string.h>

/* The record of a gather on the tape. The dense adjoints follow the cells. */
typedef struct {
  size_t count;
  enum Kind kind;
  _Bool is_shared;
  uintptr_t cells[];
} Gathered;

static void PUBLIC(reverse_gather)(UNUSED Context *context, void *record) {
  const Gathered *it = record;
  char *adjoint = (char *)(it->cells + it->count);
  for (size_t index = 0; index < it->count; index++, adjoint += float_size[it->kind]) {
    char *cell = address_in(it->cells[index]);
    _Alignas(8) char term[8] = {0};
    add_multiple(it->kind, it->is_shared ? term : cell, slope_in(it->cells[index]), adjoint);
    if (it->is_shared && it->kind == SINGLE)
      add_atomically(SINGLE, cell, term);
    else if (it->is_shared)
      add_atomically(DOUBLE, cell, term);
    memset(adjoint, 0, float_size[it->kind]);
  }
}

static uintptr_t element_of(const Tagged *floats, size_t index) {
  const long parts = 1 + floats->is_complex, row = index / parts % floats->rows, column = index / parts / floats->rows;
  const long offset = (row * floats->down + column * floats->across) * parts + index % parts;
  return (uintptr_t)floats->first + offset * float_size[floats->kind];
}

static size_t count_of(const Tagged *floats) { return floats->rows * floats->columns << floats->is_complex; }

void *PUBLIC(gather)(Context *context, const Tagged *floats, _Bool is_shared, const char *site) {
  Tags *tags = context->tags;
  const enum Kind kind = floats->kind;
  const size_t count = count_of(floats), size = float_size[kind];
  Gathered *record = NULL;
  if (!tags->is_forward) {
    record = PUBLIC(add_step)(context, sizeof *record + count * (sizeof *record->cells + size), PUBLIC(reverse_gather));
    *record = (Gathered){count, kind, is_shared};
  }
  char *dense = record ? memset(record->cells + count, 0, count * size) : checked(malloc(count * size + 8));
  for (size_t index = 0; index < count; index++) {
    const uintptr_t address = element_of(floats, index);
    const Pair pair = PUBLIC(tag_load)(tags, floats->lane, address, floats->origin, size);
    const _Bool is_split = sort_of(pair.low) == SPLIT || sort_of(pair.high) == SPLIT;
    const unsigned top = is_split ? *(const uint16_t *)(address + size - 2) : 0;
    if (record)
      record->cells[index] = PUBLIC(tag_cell)(tags, pair.low, pair.high, kind, top, site);
    else
      PUBLIC(tag_tangent)(tags, pair.low, pair.high, kind, top, site, dense + index * size);
  }
  return dense;
}

void PUBLIC(scatter)(Context *context, const Tagged *floats, const void *dense) {
  Tags *tags = context->tags;
  const enum Kind kind = floats->kind;
  for (size_t index = 0, size = float_size[kind]; index < count_of(floats); index++) {
    const char *derivative = (const char *)dense + index * size;
    Tag halves[2];
    for (size_t place = 0; place < size; place += GRANULE)
      halves[place / GRANULE] =
          (tags->is_forward ? PUBLIC(tag_of_tangent) : PUBLIC(tag_of_cell))(derivative, kind, place);
    PUBLIC(tag_store)(tags, floats->lane, element_of(floats, index), floats->origin, size, halves[0],
                      halves[size / GRANULE - 1], 0);
  }
}

void PUBLIC(scatter_integers)(Context *context, const Tagged *integers, size_t size) {
  PUBLIC(tag_fill)(context->tags, integers->lane, (uintptr_t)integers->first, integers->origin, size, SORT(POINTER));
}

static Found inspect_one(Tags *tags, const Tagged *bytes, size_t at) {
  const uintptr_t address = (uintptr_t)bytes->first + at;
  const size_t rest = bytes->rows - at;
  size_t size = address % GRANULE || rest < GRANULE ? 1 : GRANULE;
  Tag tag = PUBLIC(tag_load)(tags, bytes->lane, address, bytes->origin, size).low;
  if (sort_of(tag) == SPLIT)
    tag = byte_of(tag, 0, tags->is_forward).tag, size = 1;
  tag = with_use(tags, tag);
  if (is_of_float(tag) && !place_in_float(tag) && float_size[kind_of(tag)] <= rest)
    return (Found){ARE_FLOATS, float_size[kind_of(tag)], float_size[kind_of(tag)], NULL};
  if (is_of_float(tag) || sort_of(tag) == POISON)
    return (Found){ARE_BROKEN, 0, size, NULL};
  return sort_of(tag) == GIVEN ? (Found){ARE_UNTYPED, 0, size, address_in(tag)} : (Found){ARE_CONSTANT, 0, size, NULL};
}

Found PUBLIC(inspect_bytes)(Context *context, const Tagged *bytes) {
  Found all = inspect_one(context->tags, bytes, 0);
  while (all.size < (size_t)bytes->rows) {
    const Found next = inspect_one(context->tags, bytes, all.size);
    if (next.what != all.what || next.float_size != all.float_size ||
        (all.shadow && next.shadow != all.shadow + all.size))
      break;
    all.size += next.size;
  }
  return all;
}

void PUBLIC(scatter_bytes)(Context *context, const Tagged *bytes, const void *shadow) {
  Tags *tags = context->tags;
  const size_t count = bytes->rows;
  const char *const kept = tags->is_forward ? memcpy(lasting(tags->table, count), shadow, count) : shadow;
  for (size_t at = 0, size; at < count; at += size) {
    const Tag tag = tag_of(GIVEN, kept + at);
    size = count - at < GRANULE ? 1 : GRANULE;
    PUBLIC(tag_store)(tags, bytes->lane, (uintptr_t)bytes->first + at, bytes->origin, size, tag, tag, 0);
  }
}

_Bool PUBLIC(add_untyped)(Tags *tags, char *shadow, const char *terms, size_t size) {
  for (size_t at = 0; at < size;) {
    const Tag tag = with_use(tags, tag_of(GIVEN, shadow + at));
    if (has_kind(tag) && !place_in_float(tag) && at + float_size[kind_of(tag)] <= size) {
      _Alignas(16) char term[16], sum[16];
      const size_t whole = float_size[kind_of(tag)];
      add_multiple(kind_of(tag), memcpy(sum, shadow + at, whole), 1, memcpy(term, terms + at, whole));
      memcpy(shadow + at, sum, whole);
      at += whole;
    } else if (shadow[at] && terms[at]) {
      return 0;
    } else {
      shadow[at] |= terms[at], at++;
    }
  }
  return 1;
}
