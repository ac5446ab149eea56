/* A snapshot says where each of its pieces belongs, so it stays valid as its state grows, and can be kept in a file. */

#include "loops/snapshots.h"

#include "base/heap.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

enum { COMPARED_AT_ONCE = 256 };

void resize_snapshot(Snapshot *snapshot, size_t size) {
  if (size > snapshot->capacity)
    snapshot->pieces = checked(realloc(snapshot->pieces, snapshot->capacity = size + size / 8));
  snapshot->size = size;
}

static Stretch piece_at(const Snapshot *snapshot, size_t at) {
  Stretch piece;
  memcpy(&piece, snapshot->pieces + at, sizeof piece);
  return piece;
}

static void append_piece(void *listener, Stretch piece) {
  Snapshot *const snapshot = listener;
  const size_t size = piece.end - piece.start;
  const _Bool continues = snapshot->size && piece_at(snapshot, snapshot->last_piece).end == piece.start;
  const Stretch whole = {continues ? piece_at(snapshot, snapshot->last_piece).start : piece.start, piece.end};
  snapshot->last_piece = continues ? snapshot->last_piece : snapshot->size;
  resize_snapshot(snapshot, snapshot->size + (continues ? 0 : sizeof piece) + size);
  memcpy(snapshot->pieces + snapshot->last_piece, &whole, sizeof whole);
  memcpy(snapshot->pieces + snapshot->size - size, piece.start, size);
}

void add_to_state(State *state, char *start, size_t size) {
  include(&state->ranges, start, size, append_piece, &state->originals);
}

void take_snapshot(State *state, const Stretches *unused, Snapshot *snapshot) {
  const Stretches *list = stretches_of(&state->ranges);
  snapshot->size = 0;
  snapshot->extent = state->ranges.size;
  for (size_t index = 0, gap = 0; index < list->count; index++) {
    Stretch rest = list->all[index];
    for (; gap < unused->count && unused->all[gap].start < rest.end; gap++) {
      if (rest.start < unused->all[gap].start)
        append_piece(snapshot, (Stretch){rest.start, unused->all[gap].start});
      if (rest.start < unused->all[gap].end)
        rest.start = unused->all[gap].end;
      if (rest.start > rest.end)
        break;
    }
    if (rest.start < rest.end)
      append_piece(snapshot, rest);
  }
}

static void write_pieces(const Snapshot *snapshot) {
  for (size_t at = 0; at < snapshot->size;) {
    const Stretch piece = piece_at(snapshot, at);
    memcpy(piece.start, snapshot->pieces + at + sizeof piece, piece.end - piece.start);
    at += sizeof piece + (piece.end - piece.start);
  }
}

void restore_snapshot(const State *state, const Snapshot *snapshot) {
  if (snapshot->extent != state->ranges.size)
    write_pieces(&state->originals);
  write_pieces(snapshot);
}

void exchange_snapshot(Snapshot *snapshot) {
  for (size_t at = 0; at < snapshot->size;) {
    Stretch rest = piece_at(snapshot, at);
    at += sizeof rest;
    for (size_t size; (size = least(rest.end - rest.start, COMPARED_AT_ONCE)); rest.start += size, at += size) {
      char held[COMPARED_AT_ONCE];
      if (!memcmp(rest.start, snapshot->pieces + at, size))
        continue;
      memcpy(held, rest.start, size);
      memcpy(rest.start, snapshot->pieces + at, size);
      memcpy(snapshot->pieces + at, held, size);
    }
  }
}

void drop_snapshot(Snapshot *snapshot) {
  free(snapshot->pieces);
  *snapshot = (Snapshot){0};
}

void drop_state(State *state) {
  drop_ranges(&state->ranges);
  drop_snapshot(&state->originals);
}
