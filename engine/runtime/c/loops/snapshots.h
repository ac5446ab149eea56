/* Copies of scattered memory. */

#pragma once

#include "loops/ranges.h"

#include <stddef.h>

typedef struct {
  /* Pieces, each a `Stretch` followed by its bytes. */
  char *pieces;
  size_t size, capacity, last_piece;
  /* The size of its state when it was taken. */
  size_t extent;
} Snapshot;

/* Some memory, and what each byte held when it joined. */
typedef struct {
  Ranges ranges;
  Snapshot originals;
} State;

/* Only one thread may add at a time. */
void add_to_state(State *state, char *start, size_t size);

/* Leaves out the `unused` stretches, which are in the order of their addresses. */
void take_snapshot(State *state, const Stretches *unused, Snapshot *snapshot);

/* The bytes that have joined since the snapshot was taken get their originals. */
void restore_snapshot(const State *state, const Snapshot *snapshot);

/* Swaps the snapshot's bytes with those in memory. Memory that agrees is not written, so it may be read-only. */
void exchange_snapshot(Snapshot *snapshot);

/* Sets the size, and keeps what fits. */
void resize_snapshot(Snapshot *snapshot, size_t size);

void drop_snapshot(Snapshot *snapshot);
void drop_state(State *state);
