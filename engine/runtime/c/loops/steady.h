/* The schedule of a loop that iterates to a fixed point. */

#pragma once

#include "base/context.h"
#include "loops/loop.h"

void open_steady(Loop *loop);

/* A step has ended, at the exit with this number or at the latch if it is zero. Returns whether the loop goes on. */
_Bool end_steady_step(Context *context, size_t exit);

void start_steady(Loop *loop);
enum Action next_steady(Context *context);
void drop_steady(Loop *loop);
