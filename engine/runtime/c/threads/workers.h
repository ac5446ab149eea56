/* The threads of a request. Each worker has a context and a tape. A crew holds the workers of all parallel regions
 * that one context starts. */

#pragma once

#include "base/context.h"
#include "threads/windows.h"

#include <stddef.h>

enum { LARGEST_TEAM = 1024 };

/* The shadow of a thread-local variable. */
typedef struct Local {
  struct Local *next;
  size_t index;
  _Alignas(64) char shadow[];
} Local;

typedef struct Worker {
  _Alignas(64) Context context;
  /* The worker that holds the shadows of this thread's variables. It is null on the request's own thread. */
  struct Worker *owner;
  /* The context that has started the region in which it last worked. */
  Context *starter;
  Local *locals;
  Windows windows;
  /* How many locks all threads of the request have taken or released. */
  size_t *events;
} Worker;

typedef struct Crew {
  _Alignas(64) size_t events;
  _Alignas(64) size_t size;
  Worker *workers[LARGEST_TEAM];
} Crew;
