/* The threads of a request. Each worker has a context and a tape. A crew holds the workers of all parallel regions
 * that one context starts. */

#pragma once

#include "base/context.h"
#include "base/names.h"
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
  /* The context that has started its thread, or the region in which it last worked. */
  Context *starter;
  Local *locals;
  Windows windows;
  /* How many locks all threads of the request have taken or released. */
  size_t *events;
  _Bool is_in_team;
  /* If the request starts threads: the worker of its own, which holds the rest for all. */
  struct Worker *first;
  struct Job *jobs;
  size_t own_events;
  char lock;
} Worker;

typedef struct Crew {
  _Alignas(64) size_t events;
  _Alignas(64) size_t size;
  Worker *workers[LARGEST_TEAM];
} Crew;

/* A worker for the thread with this number, of those that the context starts. Number zero is the context's own. */
Worker *hire(Context *context, int number);
void dismiss(Worker *worker);

/* Moves a worker's log into that of the context, so that it is replayed when the request ends. */
void take_over(Context *context, Context *worker);

size_t PUBLIC(ticket)(const Context *context);
void PUBLIC(await_turn)(const Context *context, size_t ticket, _Bool was_taken);
