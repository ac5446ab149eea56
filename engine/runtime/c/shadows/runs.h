/* Copies and clears runs. `runs.c` says what a run is. */

#pragma once

#include "base/names.h"

#include <stddef.h>

void PUBLIC(copy_runs)(char *to, const char *from, size_t length, size_t period, size_t offset, size_t size);
void PUBLIC(clear_runs)(char *to, size_t length, size_t period, size_t offset, size_t size);
