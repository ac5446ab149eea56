/* Finds the target of an indirect call among the functions that have derivatives. */

#include "base/names.h"

#include <stddef.h>
#include <stdint.h>

/* Returns the target's index, or `count` if it is none of them. `slots` is a hash table of indices plus one, with twice
 * as many entries as there are targets. Threads need no lock, since a slot is only a guess. */
ROLE(Passive)
NOINLINE size_t PUBLIC(passive_find_target)(const void *target, const void *const *targets, size_t count,
                                            uint32_t *slots) {
  size_t at = ((uintptr_t)target * 0x9e3779b97f4a7c15u >> 32) * (2 * count) >> 32;
  for (size_t tries = 0; tries < count; tries++, at = at + 1 == 2 * count ? 0 : at + 1) {
    const uint32_t guess = __atomic_load_n(&slots[at], __ATOMIC_RELAXED);
    if (!guess)
      break;
    if (targets[guess - 1] == target)
      return guess - 1;
  }
  size_t index = 0;
  while (index < count && targets[index] != target)
    index++;
  if (index < count)
    __atomic_store_n(&slots[at], index + 1, __ATOMIC_RELAXED);
  return index;
}
