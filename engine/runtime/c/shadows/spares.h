/* Shadows for the constant arguments of custom rules. */

#pragma once

#include "base/names.h"

#include <stddef.h>
#include <stdint.h>

typedef struct Spare {
  struct Spare *next;
  uint64_t number;
  char *middle;
  size_t size;
} Spare;

void PUBLIC(passive_release_spares)(Spare *spare);
