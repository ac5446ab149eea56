/* The locks that all requests of a program share. */

#include "base/locks.h"

Locks LOCKS;

ROLE(Lock)
NOINLINE void PUBLIC(lock_atomics)(void) { take_lock(&LOCKS.primals); }

ROLE(Unlock)
NOINLINE void PUBLIC(unlock_atomics)(void) { release_lock(&LOCKS.primals); }
