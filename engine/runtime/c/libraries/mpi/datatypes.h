/* What bytes a datatype describes, in the order in which a message holds them. */

#pragma once

#include "libraries/mpi/library.h"

#include <stddef.h>

/* `BYTES` may be anything. A float's sort is its size. */
typedef enum { INTEGERS, BYTES, SINGLES = 4, DOUBLES = 8, WIDE_FLOATS = 16 } Sort;

/* Consecutive bytes of one sort. */
typedef struct {
  intptr_t start;
  size_t size;
  Sort sort;
  /* Where the outermost block around it starts, of those that the datatype places by bytes. */
  intptr_t block;
} Run;

typedef struct {
  Run *all;
  size_t count, capacity, size;
  /* Runs of different blocks are not merged. */
  _Bool keeps_blocks;
} Runs;

void add_run(Runs *runs, Run run);

/* Adds the runs of so many elements, of which the first lies at `start`. */
void add_elements(Runs *runs, intptr_t start, intptr_t count, Handle type);

intptr_t extent_of(Handle type);
