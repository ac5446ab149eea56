/* What a derivative calls from within a parallel region: barriers, the order of locks, windows, and the shadows of
 * thread-local variables.
 *
 * In the forward sweep a thread draws a ticket whenever it takes or releases a lock. The reverse sweep admits the
 * threads in the opposite order of their tickets. */

#include "abi/kinds.h"
#include "base/context.h"
#include "base/fail.h"
#include "base/heap.h"
#include "base/locks.h"
#include "base/names.h"
#include "threads/openmp.h"
#include "threads/windows.h"
#include "threads/workers.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* Whether the team has other threads. Given a message, it stops the program if no derivative has started that team. */
size_t PUBLIC(company)(const Context *context, const char *message) {
  const _Bool has_company = omp_get_num_threads() > 1;
  if (has_company && message && !context->worker)
    fail(message);
  return has_company;
}

void PUBLIC(barrier)(const Context *context, size_t has_company) {
  if (context->worker)
    close_windows(&context->worker->windows);
  if (has_company)
    __kmpc_barrier(THIS_THREAD);
}

size_t PUBLIC(ticket)(const Context *context) {
  return context->worker ? __atomic_add_fetch(context->worker->events, 1, __ATOMIC_RELAXED) : 0;
}

/* Waits until all later tickets have been reversed. There are no tickets if the caller's own threads each make a
 * request. Those requests know nothing of each other's order, so they only exclude each other. */
void PUBLIC(await_turn)(const Context *context, size_t ticket, _Bool was_taken) {
  static _Thread_local size_t depth;
  if (ticket) {
    size_t *events = context->worker->events;
    AWAIT(__atomic_load_n(events, __ATOMIC_ACQUIRE) == ticket);
    __atomic_store_n(events, ticket - 1, __ATOMIC_RELEASE);
  } else if (!was_taken && !depth++) {
    take_lock(&LOCKS.requests);
  } else if (was_taken && depth && !--depth) {
    release_lock(&LOCKS.requests);
  }
}

INLINE char *PUBLIC(window)(const Context *context, enum Kind kind, char *first, char *end) {
  return context->worker ? open_window(&context->worker->windows, kind, first, end) : first;
}

void *PUBLIC(thread_shadow)(const Context *context, size_t index, size_t size) {
  Worker *owner = context->worker ? context->worker->owner : NULL;
  if (!owner)
    return context->global_shadows[index];
  Local *local = owner->locals;
  while (local && local->index != index)
    local = local->next;
  if (!local) {
    size = sizeof(Local) + (size + _Alignof(Local) - 1) / _Alignof(Local) * _Alignof(Local);
    local = memset(checked(aligned_alloc(_Alignof(Local), size)), 0, size);
    local->next = owner->locals;
    local->index = index;
    owner->locals = local;
  }
  return local->shadow;
}
