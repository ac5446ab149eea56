/* The tag of a computed float names a cell on the tape of its step, and that tape is gone when the next step runs. So
 * between two steps, each float of the state gets a *home*: a cell that goes with its address, as a direct shadow
 * would. The transpose of that move adds the home's adjoint to the old cell. */

#include "loops/homes.h"

#include "abi/tags.h"
#include "loops/loop.h"
#include "loops/reports.h"
#include "shadows/floats.h"
#include "tags/table.h"
#include "tape/steps.h"

#include <string.h>

enum { WIDEST_CELL = 16 };

typedef struct {
  char *home, *cell;
  enum Kind kind;
  _Alignas(8) char adjoint[WIDEST_CELL];
} Move;

typedef struct {
  size_t count;
  Move all[];
} Moves;

/* One float's old cell may be another's home, so all adjoints are taken before any is added. */
static void PUBLIC(reverse_moves)(UNUSED Context *context, void *record) {
  Moves *const moves = record;
  for (Move *move = moves->all; move != moves->all + moves->count; move++) {
    memcpy(move->adjoint, move->home, float_size[move->kind]);
    memset(move->home, 0, float_size[move->kind]);
  }
  for (const Move *move = moves->all; move != moves->all + moves->count; move++)
    add_multiple(move->kind, move->cell, 1, move->adjoint);
}

static void add_move(Context *context, Moves *moves, Tag tag, char *home) {
  if (moves)
    moves->all[moves->count++] = (Move){.home = home, address_in(tag), kind_of(tag)};
  else if (loop_of(context)->traits & STEADY && loop_of(context)->listens)
    watch(loop_of(context), home, float_size[kind_of(tag)], derivatives_of(kind_of(tag)) | 2ul << SITE_BIT);
}

static Tag with_cell(Tag tag, const char *cell) { return (tag & ~PAYLOAD) | (uintptr_t)cell; }

static _Noreturn void stop_at_pieces(const Loop *loop) {
  stop_loop(loop, "let each step leave whole, aligned floats", "a step leaves an active float in pieces");
}

static void move_stretch(Context *context, Moves *moves, size_t lane, Stretch stretch) {
  Loop *const loop = loop_of(context);
  Tags *const tags = context->tags;
  char *home = NULL;
  for (char *at = stretch.start; at < stretch.end; at += GRANULE) {
    Tag *const entry = entry_of(tags, (uintptr_t)at + LANE(lane));
    for (unsigned index = 0; sort_of(*entry) == SPLIT && index < GRANULE; index++)
      if (sort_of(byte_of(*entry, index, 0).tag) == ACTIVE)
        stop_at_pieces(loop);
    if (sort_of(*entry) != ACTIVE) {
      home = NULL;
      continue;
    }
    if (!place_of(*entry)) {
      home = annex_of(&loop->tagged, at, lane, tags->table->lanes);
      if (address_in(*entry) != home)
        add_move(context, moves, *entry, home);
    }
    /* The rest of a float whose first half has been overwritten keeps a cell of its own, which no float has. */
    *entry = with_cell(*entry, home ?: annex_of(&loop->tagged, at, lane, tags->table->lanes));
  }
}

/* The halves of a float must name one cell. They need not be neighbours here, so each takes the home of the first tag
 * with its cell. */
static void move_carried(Context *context, Moves *moves) {
  const Loop *const loop = loop_of(context);
  Tag *const carried = loop->carried_tags;
  for (size_t index = loop->tag_count; index--;) {
    if (sort_of(carried[index]) != ACTIVE)
      continue;
    add_move(context, moves, carried[index], loop->carried_cells + WIDEST_CELL * index);
    size_t first = 0;
    while (sort_of(carried[first]) != ACTIVE || address_in(carried[first]) != address_in(carried[index]))
      first++;
    carried[index] = with_cell(carried[index], loop->carried_cells + WIDEST_CELL * first);
  }
}

void move_cells_home(Context *context) {
  Loop *const loop = loop_of(context);
  const size_t lanes = context->tags->table->lanes, most = loop->tag_count + lanes * loop->tagged.size / GRANULE;
  Moves *moves = NULL;
  if (loop->is_reversing_step) {
    moves = PUBLIC(add_step)(context, sizeof *moves + most * sizeof(Move), PUBLIC(reverse_moves));
    moves->count = 0;
  }
  move_carried(context, moves);
  const Stretches *stretches = stretches_of(&loop->tagged);
  for (size_t lane = 0; lane < lanes; lane++)
    for (size_t index = 0; index < stretches->count; index++)
      move_stretch(context, moves, lane, stretches->all[index]);
}
