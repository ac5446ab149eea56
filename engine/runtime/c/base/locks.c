/* Spin locks. A lock is one byte, which is zero while the lock is free, so zeroed memory needs no initialisation. */

#include "base/locks.h"

void take_lock(char *lock) { AWAIT(!__atomic_test_and_set(lock, __ATOMIC_ACQUIRE)); }

void release_lock(char *lock) { __atomic_clear(lock, __ATOMIC_RELEASE); }

Locks LOCKS;

ROLE(Lock)
NOINLINE void PUBLIC(lock_atomics)(void) { take_lock(&LOCKS.primals); }

ROLE(Unlock)
NOINLINE void PUBLIC(unlock_atomics)(void) { release_lock(&LOCKS.primals); }
