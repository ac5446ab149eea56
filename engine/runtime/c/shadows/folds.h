/* Moves the adjoints of a copy's runs from its destination, `to`, onto its source, `from`. */

#pragma once

#include "abi/kinds.h"
#include "base/names.h"

#include <stddef.h>

#define DECLARE_FOLD_RUNS(number)                                                                                      \
  void PUBLIC(fold_runs_##number)(char *to, char *from, size_t length, size_t period, size_t offset, size_t size,      \
                                  const char *message);

FOR_EACH_KIND(DECLARE_FOLD_RUNS)
