/* Shadows for the constant arguments of custom rules. Nobody knows how much of one a rule will touch, so
 * each is a large stretch of addresses, which costs memory only where it is touched. */

#define SPARE_SIZE ((size_t)256 << 20)

typedef struct Spare {
  struct Spare *next;
  uint64_t number;
  char *middle;
} Spare;

static __attribute__((noinline)) Spare *add_spare(Spare *next, uint64_t number) {
  char *start = mmap(NULL, SPARE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  Spare *spare = checked(start == MAP_FAILED ? NULL : start);
  *spare = (Spare){next, number, start + SPARE_SIZE / 16};
  return spare;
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
    munmap(spare, SPARE_SIZE);
  }
}
