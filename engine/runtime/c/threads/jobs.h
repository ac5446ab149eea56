/* A *job* is a function that runs beside its caller: on a thread of its own, or as a task of OpenMP's. */

#pragma once

#include "abi/threads.h"
#include "base/names.h"

#include <pthread.h>
#include <stddef.h>

/* Within a derivative, each call is a hook. `word` is a thread or a count, and `list` holds dependences. */
int PUBLIC(meet)(enum Meeting meeting, size_t word, void *list);

/* These say how the next job is to start. */
void PUBLIC(passive_as_thread)(const pthread_attr_t *attributes);
void PUBLIC(passive_as_task)(int flags, int count, void *dependences);

/* The thread that the latest job has got, or zero if it could not start. */
pthread_t PUBLIC(passive_started)(void);
