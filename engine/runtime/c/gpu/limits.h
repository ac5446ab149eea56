/* What a kernel with a derivative needs of its launch. */

#pragma once

#include "base/names.h"
#include "gpu/cuda.h"

#include <stddef.h>

/* `driver/protocol/src/cuda.rs` says what each means. */
typedef struct {
  size_t parts, moved, has_bounded, is_recursive, has_log, read, written, reaching_back;
} Needs;

typedef struct {
  const void *kernel;
  size_t shared;
} Fitted;

/* The kernel to launch in place of this one, and the size of its dynamic shared memory. */
Fitted PUBLIC(fit_launch)(const void *kernel, Extent block, size_t shared, const Needs *needs);
