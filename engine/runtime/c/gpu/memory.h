/* Allocates, copies and fills memory that may be a GPU's. */

#pragma once

#include "base/names.h"

#include <stddef.h>

/* Each returns null if there is no memory. */
void *PUBLIC(gpu_allocate_device)(size_t size);
void *PUBLIC(gpu_allocate_managed)(size_t size);
void *PUBLIC(gpu_allocate_pinned)(size_t size);

/* Stops the program if CUDA has returned an error. */
void expect_success(int error);

_Bool is_on_gpu(const void *address);
void PUBLIC(gpu_free_device)(void *block);
void PUBLIC(gpu_free_pinned)(void *block);
void PUBLIC(gpu_copy)(void *to, const void *from, size_t size);
void PUBLIC(gpu_fill)(void *to, char byte, size_t size);
