/* The schedule of a loop with checkpoints. */

#pragma once

#include "loops/loop.h"

/* `steps` is the most that the loop takes, or zero if that is not known. `folder` may be null. */
void open_binomial(Loop *loop, size_t steps, const char *folder);

/* A step has run, in the first pass or since. */
void count_step(Loop *loop);

/* A step has been taped. Returns whether another follows before they are reversed. */
_Bool PUBLIC(tapes_more)(const Context *context);

void start_binomial(Loop *loop);
enum Action next_binomial(Loop *loop);
void drop_binomial(Loop *loop);
