/* Whether the derivatives of a steady loop still change. */

#pragma once

#include "base/context.h"
#include "loops/loop.h"

typedef struct {
  /* The largest change since the last measurement, relative to its scale. It is infinite if that was the first, and not
   * a number if a derivative is not finite. */
  double change;
  /* The largest derivative, relative to the largest that there has been. */
  double remainder;
  /* The change that counts as none. */
  double tolerance;
} Progress;

/* All ranks that the loop has talked to get the same answer. */
Progress measure_progress(Context *context);

void forget_progress(Loop *loop);

/* Restores the state, but not the tangents that an outer request has added to it. */
void restore_primal(Loop *loop, const Snapshot *snapshot);

void drop_watched(Loop *loop);
