/* A thread's private sums for shared shadows. */

#pragma once

#include "abi/kinds.h"

#include <stddef.h>

typedef struct {
  char *start, *sums;
  /* The size in bytes, which is a multiple of `LEAST_WINDOW`, plus the kind of the floats. */
  size_t size;
} Window;

typedef struct {
  Window *slots;
  size_t count, capacity;
} Windows;

/* Returns the private place for `first`. The bounds are rounded, so that stretches which nearly coincide share a
 * window. */
char *open_window(Windows *windows, enum Kind kind, char *first, char *end);

/* Adds all windows to their shadows, and frees them. A window may reach beyond its shadow, so zeros are skipped. */
void close_windows(Windows *windows);
