/* The order of a derivative's work on the GPU, and the memory that it needs for that. */

#pragma once

#include <stddef.h>

/* Stops the program if CUDA has returned an error. */
void expect_success(int error);

/* A function of CUDA's driver. */
void *driver_function(const char *name);

/* Call it before work is queued. */
void begin_work(void);
/* Waits for the work that is queued. */
void await_work(void);
/* Says that others may have queued work, on any stream. */
void expect_foreign_work(void);

/* Device memory that only serves queued work. */
char *new_scratch(size_t size);
void free_scratch(void *block);
/* Queues a copy. Its source may be pageable memory of the host's, which is free again on return. */
void queue_copy(void *to, const void *from, size_t size);
