/* Additions to shadows that other threads add to as well. */

#include <sched.h>

enum { SPINS = 64 };

/* There may be more threads than processors. */
#define AWAIT(condition)                                                                                               \
  for (unsigned spins = 0; !(condition); spins++)                                                                      \
    if (spins >= SPINS)                                                                                                \
  sched_yield()

static void take_lock(char *lock) { AWAIT(!__atomic_test_and_set(lock, __ATOMIC_ACQUIRE)); }

static void release_lock(char *lock) { __atomic_clear(lock, __ATOMIC_RELEASE); }

/* Shared by all objects of a program: for the primal's atomic operations, for the adjoints of kinds without an atomic
 * addition, and for what requests of several threads do within locks of their own. */
__attribute__((weak, visibility("hidden"))) struct {
  char primals, adjoints, requests;
} PUBLIC(locks_v1);
#define LOCKS PUBLIC(locks_v1)

__attribute__((noinline)) void PUBLIC(lock_atomics)(void) { take_lock(&LOCKS.primals); }

__attribute__((noinline)) void PUBLIC(unlock_atomics)(void) { release_lock(&LOCKS.primals); }

static INLINE inline void add_atomically(enum Kind kind, void *to, const void *from) {
  if (kind == SINGLE) {
    __atomic_fetch_add((float *)to, *(const float *)from, __ATOMIC_RELAXED);
  } else if (kind == DOUBLE) {
    __atomic_fetch_add((double *)to, *(const double *)from, __ATOMIC_RELAXED);
  } else {
    take_lock(&LOCKS.adjoints);
    add_float(kind, to, from);
    release_lock(&LOCKS.adjoints);
  }
}

static INLINE inline void fold_shared(enum Kind kind, char *to, char *from, size_t length, size_t period, size_t offset,
                                      size_t size) {
  const size_t stride = float_stride[kind];
  if (size == period)
    period = size = stride;
  const size_t within = size / stride, count = count_runs(length, period, offset) * within;
  for (size_t step = 0; step < count; step++) {
    const size_t number = to > from ? step : count - 1 - step;
    const size_t at = offset + number / within * period + number % within * stride;
    _Alignas(16) unsigned char adjoint[16];
    if (at + stride > length || is_zero(to + at, stride))
      continue;
    memcpy(adjoint, to + at, stride);
    memset(to + at, 0, stride);
    add_atomically(kind, from + at, adjoint);
  }
}

#define SHARED(number)                                                                                                 \
  INLINE void PUBLIC(add_shared_##number)(void *to, const void *from) { add_atomically(number, to, from); }            \
  void PUBLIC(fold_shared_##number)(char *to, char *from, size_t length, size_t period, size_t offset, size_t size,    \
                                    UNUSED const char *message) {                                                      \
    fold_shared(number, to, from, length, period, offset, size);                                                       \
  }

SHARED(0)
SHARED(1)
SHARED(2)
SHARED(3)
SHARED(4)
SHARED(5)
