/* The heap blocks that a marked loop allocates, and that may outlive their step. */

#pragma once

#include "loops/loop.h"

typedef struct Heap Heap;

/* Blocks that the loop has both allocated and freed become idle. */
void recycle_blocks(Loop *loop);

/* Its blocks now belong to the step around it. */
void hand_over_blocks(Loop *loop);

/* After a snapshot has been restored, any block may be idle. */
void forget_cursors(Loop *loop);

/* In the order of their addresses. The list lasts until the next call. */
const Stretches *idle_blocks(Loop *loop);

Heap *new_heap(Context *request);

/* Frees the idle blocks. The others are the program's to free. */
void drop_heap(Heap *heap);
