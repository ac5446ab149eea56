/* The inputs and outputs of a request. A cell is one float of the caller's. */

#pragma once

#include "abi/kinds.h"

#include <stddef.h>
#include <stdint.h>

enum { MOST_CELLS = 1 << 24, MOST_ARGUMENTS = 1 << 10, MOST_COMPARISONS = 1 << 10 };

typedef struct {
  /* For a constant, the two are the same. */
  char *primal, *shadow;
  uint16_t argument;
  uint8_t kind;
  _Bool is_input, is_output;
} Cell;

/* A comparison of active floats, with the least and the greatest distance between its sides. */
typedef struct {
  const char *message;
  double least, most;
} Comparison;

/* What the probe has found. It lies in shared memory, so it outlasts the probe's copy of the process. */
typedef struct {
  const char *obstacle;
  Comparison comparisons[MOST_COMPARISONS];
  Cell arguments[MOST_ARGUMENTS];
  size_t count;
  Cell cells[MOST_CELLS];
} Trace;

/* Reads a float of any alignment. */
double get(const char *address, enum Kind kind);

size_t stride(enum Kind kind);
void set(char *address, enum Kind kind, double value);

/* From here on, the probe's events go into the trace. */
void start_tracing(Trace *trace);

/* Gives up if two cells have one shadow, since their derivatives could not be told apart. */
void expect_distinct_shadows(void);
