/* Arithmetic on sizes, which never wraps around. */

#pragma once

#include "base/names.h"

#include <stddef.h>

static INLINE inline size_t count_runs(size_t length, size_t period, size_t offset) {
  return length > offset ? (length - offset - 1) / period + 1 : 0;
}

static INLINE inline size_t beyond(size_t length, size_t offset) { return length > offset ? length - offset : 0; }

static INLINE inline size_t least(size_t a, size_t b) { return a < b ? a : b; }
