/* Shadows for the constant arguments of custom rules. Nobody knows how much of one a rule will touch, so each reaches
 * as far both ways as the machine has memory, or as a limit on addresses allows. It costs memory only where it is
 * touched. */

#include <unistd.h>

typedef struct Spare {
  struct Spare *next;
  uint64_t number;
  char *middle;
  size_t size;
} Spare;

static __attribute__((noinline)) Spare *add_spare(Spare *next, uint64_t number) {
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

INLINE void *PUBLIC(spare_shadow)(Context *context, uint64_t number) {
  for (const Spare *spare = context->spares; spare; spare = spare->next)
    if (spare->number == number)
      return spare->middle;
  return (context->spares = add_spare(context->spares, number))->middle;
}

__attribute__((noinline)) void PUBLIC(passive_release_spares)(Spare *spare) {
  for (Spare *next; spare; spare = next) {
    next = spare->next;
    munmap(spare, spare->size);
  }
}
