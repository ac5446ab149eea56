/* Models of libomp's functions that would keep variables in memory, or call back into the program. */

#include "threads/openmp.h"
#include "base/names.h"

#include <stddef.h>
#include <stdint.h>

/* These two only read a bound. The calls tell the engine that the result is the first iteration of a thread's share, or
 * of a chunk, so it can prove that threads touch different elements. */
ROLE(ShareStart)
NOINLINE int64_t PUBLIC(share_start)(const volatile int64_t *bounds) { return *bounds; }

ROLE(ChunkStart)
NOINLINE int64_t PUBLIC(chunk_start)(const volatile int64_t *bounds) { return *bounds; }

#define LOOPS(suffix, Int)                                                                                             \
  void __kmpc_for_static_init_##suffix(void *, int, int, int *, Int *, Int *, Int *, Int, Int);                        \
  int __kmpc_dispatch_next_##suffix(void *, int, int *, Int *, Int *, Int *);                                          \
                                                                                                                       \
  ROLE(FillBounds)                                                                                                     \
  NOINLINE void PUBLIC(filling_share_##suffix)(int64_t *bounds, void *place, int thread, int schedule, Int lower,      \
                                               Int upper, Int step, Int chunk) {                                       \
    int is_last = 0;                                                                                                   \
    Int stride = 1;                                                                                                    \
    __kmpc_for_static_init_##suffix(place, thread, schedule, &is_last, &lower, &upper, &stride, step, chunk);          \
    bounds[0] = lower, bounds[1] = upper, bounds[2] = stride, bounds[3] = is_last;                                     \
  }                                                                                                                    \
                                                                                                                       \
  INLINE void MODEL(__kmpc_for_static_init_##suffix)(void *place, int thread, int schedule, int *is_last, Int *lower,  \
                                                     Int *upper, Int *stride, Int step, Int chunk) {                   \
    int64_t bounds[4];                                                                                                 \
    PUBLIC(filling_share_##suffix)(bounds, place, thread, schedule, *lower, *upper, step, chunk);                      \
    *lower = PUBLIC(share_start)(bounds), *upper = bounds[1], *stride = bounds[2], *is_last = bounds[3];               \
  }                                                                                                                    \
                                                                                                                       \
  ROLE(FillBounds)                                                                                                     \
  NOINLINE int PUBLIC(filling_chunk_##suffix)(int64_t *bounds, void *place, int thread) {                              \
    int is_last = 0;                                                                                                   \
    Int lower = 0, upper = 0, stride = 0;                                                                              \
    const int has_more = __kmpc_dispatch_next_##suffix(place, thread, &is_last, &lower, &upper, &stride);              \
    bounds[0] = lower, bounds[1] = upper, bounds[2] = stride, bounds[3] = is_last;                                     \
    return has_more;                                                                                                   \
  }                                                                                                                    \
                                                                                                                       \
  INLINE int MODEL(__kmpc_dispatch_next_##suffix)(void *place, int thread, int *is_last, Int *lower, Int *upper,       \
                                                  Int *stride) {                                                       \
    int64_t bounds[4];                                                                                                 \
    const int has_more = PUBLIC(filling_chunk_##suffix)(bounds, place, thread);                                        \
    *lower = PUBLIC(chunk_start)(bounds), *upper = bounds[1], *stride = bounds[2];                                     \
    *is_last = has_more ? bounds[3] : *is_last;                                                                        \
    return has_more;                                                                                                   \
  }

LOOPS(4, int32_t)
LOOPS(4u, uint32_t)
LOOPS(8, int64_t)
LOOPS(8u, uint64_t)

/* A result of 1 has each thread combine its own part with the total, which it does within the lock. */
#define REDUCTION(name)                                                                                                \
  INLINE int MODEL(name)(void *place, int thread, UNUSED int count, UNUSED size_t size, UNUSED void *parts,            \
                         UNUSED void *combine, void *lock) {                                                           \
    __kmpc_critical(place, thread, lock);                                                                              \
    return 1;                                                                                                          \
  }

REDUCTION(__kmpc_reduce)
REDUCTION(__kmpc_reduce_nowait)

INLINE void MODEL(__kmpc_end_reduce_nowait)(void *place, int thread, void *lock) {
  __kmpc_end_critical(place, thread, lock);
}

INLINE void MODEL(__kmpc_end_reduce)(void *place, int thread, void *lock) {
  __kmpc_end_critical(place, thread, lock);
  __kmpc_barrier(place, thread);
}

/* All teams pass their variables through one place. Its lock is held until the copies are made. */
static void *copied_variables;
static _Alignas(8) int copy_lock[8];

INLINE void MODEL(__kmpc_copyprivate)(void *place, int thread, UNUSED size_t size, void *variables,
                                      void (*copy)(void *to, void *from), int is_source) {
  if (is_source) {
    __kmpc_critical(place, thread, copy_lock);
    copied_variables = variables;
  }
  __kmpc_barrier(place, thread);
  if (!is_source)
    copy(variables, copied_variables);
  __kmpc_barrier(place, thread);
  if (is_source)
    __kmpc_end_critical(place, thread, copy_lock);
}
