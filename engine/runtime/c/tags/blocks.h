/* The heap blocks that a request has allocated in tagged memory. */

#pragma once

#include "base/names.h"
#include "tags/table.h"

#include <stddef.h>
#include <stdint.h>

typedef void *Allocator(size_t, size_t, size_t, size_t);

typedef struct {
  uintptr_t start;
  size_t size;
  Allocator *allocator;
  size_t arguments[4];
  /* One for each direction. */
  char *shadows[];
} Block;

/* Calls a block's allocator again. The size is only passed for an outer request to read. */
void *PUBLIC(allocate_like)(size_t size, Allocator *allocator, size_t first, size_t second);

typedef struct {
  Block **all;
  size_t count;
} Blocks;

/* The blocks that have not been freed, in the order of their addresses. */
Blocks live_blocks(Tags *tags);

/* The block that an address points into, or just past. It is null if there is none. */
Block *block_around(Blocks blocks, uintptr_t address);
