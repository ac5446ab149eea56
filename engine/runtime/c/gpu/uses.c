/* A kernel that runs again reads backups where they lie, and writes to scratch memory. */

#include "gpu/uses.h"

#include "base/heap.h"
#include "gpu/memory.h"
#include "gpu/queue.h"

#include <stdint.h>
#include <stdlib.h>

/* Null if CUDA does not know the address. */
static Use *use_at(Use **link, char *address) {
  static _Thread_local int (*find_range)(char **start, size_t *size, char *address);
  if (!find_range)
    find_range = driver_function("cuMemGetAddressRange");
  Use found = {0};
  if (find_range(&found.start, &found.size, address))
    return NULL;
  while (*link && (*link)->start < found.start)
    link = &(*link)->next;
  if (!*link || (*link)->start != found.start)
    found.next = *link, *(*link = checked(malloc(sizeof found))) = found;
  return *link;
}

void note_use(Use **uses, char *pointer, enum Manner manner) {
  Use *const own = use_at(uses, pointer);
  Use *const before = !own || (own->start == pointer && manner & REACHES_BACK) ? use_at(uses, pointer - 1) : NULL;
  if (own)
    own->manner |= before ? manner : manner & ~REACHES_BACK;
  if (before)
    before->manner |= manner & ~REACHES_BACK;
}

_Bool keep_uses(Use *uses) {
  _Bool any_is_mapped = 0;
  for (Use *it = uses; it; it = it->next) {
    if (it->manner & READS)
      it->backup = take_backup(it->start, it->size);
    const _Bool host_may_write = is_mapped(place_of(it->start));
    if (it->manner & WRITES || host_may_write)
      save_backups(it->start, it->size);
    any_is_mapped |= host_may_write;
  }
  return any_is_mapped;
}

void restore_uses(const Use *uses) {
  for (const Use *it = uses; it; it = it->next)
    if (it->manner & WRITES && it->backup)
      queue_copy(it->start, it->backup->copy, it->size);
}

static char *contents_of(const Use *it) { return it->backup && it->backup->copy ? it->backup->copy : it->start; }

void replay_uses(Use *uses) {
  for (Use *first = uses, *end; first; first = end) {
    size_t size = first->size;
    for (end = first->next; end && end->manner & REACHES_BACK; end = end->next)
      size += end->size;
    const _Bool may_overwrite = first->backup && first->backup->holders == 1;
    if (end == first->next && (!(first->manner & WRITES) || may_overwrite)) {
      first->replayed = contents_of(first);
      continue;
    }
    first->scratch = new_scratch(size);
    for (Use *it = first; it != end; it = it->next) {
      it->replayed = first->scratch + (it->start - first->start);
      if (it->backup)
        queue_copy(it->replayed, contents_of(it), it->size);
    }
  }
}

/* Memory that is not CUDA's gets an address that no kernel can follow. */
char *as_replayed(const Use *uses, char *pointer) {
  const Use *found = NULL;
  for (const Use *it = uses; it && it->start <= pointer; it = it->next)
    found = pointer <= it->start + it->size ? it : NULL;
  return found     ? found->replayed + (pointer - found->start)
         : pointer ? (char *)((uintptr_t)pointer | (uintptr_t)1 << 62)
                   : NULL;
}

void free_uses(Use *uses) {
  for (Use *it = uses, *next; it; it = next) {
    next = it->next;
    drop_backup(it->backup);
    free_scratch(it->scratch);
    free(it);
  }
}
