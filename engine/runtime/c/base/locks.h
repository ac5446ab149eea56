/* Spin locks, and those that all requests of a program share. */

#pragma once

#include "base/names.h"

#include <sched.h>

typedef struct {
  /* For the primal's atomic operations. */
  char primals;
  /* For adjoints of the kinds that have no atomic addition. */
  char adjoints;
  /* For the reverse of what requests on several threads do within the program's own locks. */
  char requests;
} Locks;

/* All objects of a program share these, whichever release has built them. So the name must change if `Locks` does. */
#define LOCKS PUBLIC(locks_v1)
extern __attribute__((weak, visibility("hidden"))) Locks LOCKS;

enum { SPINS = 64 };

/* Spins until the condition holds. It soon yields, since there may be more threads than processors. */
#define AWAIT(condition)                                                                                               \
  for (unsigned spins = 0; !(condition); spins++)                                                                      \
    if (spins >= SPINS)                                                                                                \
  sched_yield()

/* A lock is one byte, which is zero while the lock is free, so zeroed memory needs no initialisation. */
static inline void take_lock(char *lock) { AWAIT(!__atomic_test_and_set(lock, __ATOMIC_ACQUIRE)); }
static inline void release_lock(char *lock) { __atomic_clear(lock, __ATOMIC_RELEASE); }
