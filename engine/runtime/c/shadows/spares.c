/* Shadows for the constant arguments of custom rules.
 *
 * The engine cannot tell how much of such a shadow a rule will touch. So each is a mapping that reaches as far in
 * both directions as the machine has memory, or as a limit on addresses allows. It costs memory only where it is
 * touched. */

#include "shadows/spares.h"

#include "base/context.h"
#include "base/heap.h"

#include <sys/mman.h>
#include <unistd.h>

static NOINLINE Spare *add_spare(Spare *next, uint64_t number) {
  for (size_t pages = sysconf(_SC_PHYS_PAGES); pages; pages /= 4) {
    const size_t reach = pages * sysconf(_SC_PAGESIZE);
    char *start = mmap(NULL, 2 * reach, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start != MAP_FAILED) {
      *(Spare *)start = (Spare){next, number, start + reach, 2 * reach};
      return (Spare *)start;
    }
  }
  return checked(NULL);
}

ROLE(Passive)
INLINE void *PUBLIC(spare_shadow)(Context *context, uint64_t number) {
  for (const Spare *spare = context->spares; spare; spare = spare->next)
    if (spare->number == number)
      return spare->middle;
  return (context->spares = add_spare(context->spares, number))->middle;
}

ROLE(Passive)
NOINLINE void PUBLIC(passive_release_spares)(Spare *spare) {
  for (Spare *next; spare; spare = next) {
    next = spare->next;
    munmap(spare, spare->size);
  }
}
