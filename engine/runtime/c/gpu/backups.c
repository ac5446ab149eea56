/* A backup is only copied before its allocation is overwritten. Until then all launches that read it share it.
 *
 * The derivative's own copies, fills, frees and launches say what they overwrite. Before any other call that may reach
 * the GPU, the engine calls `gpu_yield`. */

#include "gpu/backups.h"

#include "base/heap.h"
#include "base/names.h"
#include "gpu/queue.h"

#include <stdint.h>
#include <stdlib.h>

static _Thread_local Backup *uncopied;

Backup *take_backup(char *start, size_t size) {
  Backup *it = uncopied;
  while (it && it->start != start)
    it = it->next;
  if (!it)
    *(it = checked(malloc(sizeof *it))) = (Backup){start, size, NULL, 0, uncopied}, uncopied = it;
  return it->holders++, it;
}

void drop_backup(Backup *it) {
  if (!it || --it->holders)
    return;
  for (Backup **link = &uncopied; *link; link = &(*link)->next)
    if (*link == it) {
      *link = it->next;
      break;
    }
  free_scratch(it->copy);
  free(it);
}

void save_backups(const char *start, size_t size) {
  for (Backup **link = &uncopied, *it; (it = *link);)
    if ((uintptr_t)it->start < (uintptr_t)start + size && start < it->start + it->size)
      queue_copy(it->copy = new_scratch(it->size), it->start, it->size), *link = it->next;
    else
      link = &it->next;
}

/* Starts a request. One that an exception has ended may have left backups. */
ROLE(Passive)
NOINLINE void PUBLIC(gpu_enter)(void) { uncopied = NULL, expect_foreign_work(); }

/* Before the program waits for a stream or an event, which knows nothing of the derivative's work. */
ROLE(Passive)
NOINLINE void PUBLIC(gpu_wait)(void) { await_work(); }

ROLE(Passive)
NOINLINE void PUBLIC(gpu_yield)(void) {
  save_backups(NULL, SIZE_MAX);
  await_work();
  expect_foreign_work();
}
