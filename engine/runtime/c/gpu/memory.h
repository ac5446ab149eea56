/* Allocates, copies and fills memory that may be a GPU's. */

#pragma once

#include "base/names.h"

#include <stddef.h>

/* Each returns null if there is no memory. */
void *PUBLIC(gpu_allocate_device)(size_t size);
void *PUBLIC(gpu_allocate_managed)(size_t size);
void *PUBLIC(gpu_allocate_pinned)(size_t size);

/* As `cudaMemoryType`. */
enum Place { PAGEABLE, PINNED_ON_HOST, DEVICE, MANAGED };

enum Place place_of(const void *address);

/* Whether both the host and kernels can reach it. The host then waits for all work on it. */
static inline _Bool is_mapped(enum Place place) { return place == PINNED_ON_HOST || place == MANAGED; }

void PUBLIC(gpu_free_device)(void *block);
void PUBLIC(gpu_free_pinned)(void *block);
void PUBLIC(gpu_copy)(void *to, const void *from, size_t size);
void PUBLIC(gpu_fill)(void *to, char byte, size_t size);
