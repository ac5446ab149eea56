/* Borrowed shadows: those of memory whose extent nobody knows, in pages that are found by the primal's
 * address. The engine marks such an address with a bit that no real one has. */

#define BORROWED ((uintptr_t)1 << 62)

/* A scalar belongs to the page in which it starts, even if it is not aligned. */
enum { PAGE = 512, OVERHANG = 16, FIRST_SLOTS = 32, RECENT = 8 };

typedef struct {
  uintptr_t number;
  char *bytes;
} Slot;

typedef struct Pages {
  Slot recent[RECENT], *slots;
  size_t count, capacity;
  /* A thread of a team only remembers the pages of its request, which it takes a lock to look at. */
  struct Pages *owner;
  char lock;
} Pages;

static void take_lock(char *lock), release_lock(char *lock);

static Pages *share_pages(Pages *pages) {
  Pages *own = checked(calloc(1, sizeof *own));
  own->owner = pages->owner ?: pages;
  return own;
}

static Slot *slot_for(const Pages *pages, uintptr_t number) {
  for (size_t at = number * 0x9e3779b97f4a7c15u >> 32;; at++) {
    Slot *slot = &pages->slots[at & (pages->capacity - 1)];
    if (slot->number == number || !slot->number)
      return slot;
  }
}

static void add_slots(Pages *pages) {
  Slot *const old = pages->slots;
  const size_t count = pages->capacity;
  pages->capacity = count ? 4 * count : FIRST_SLOTS;
  pages->slots = checked(calloc(pages->capacity, sizeof(Slot)));
  for (size_t index = 0; index < count; index++)
    if (old[index].number)
      *slot_for(pages, old[index].number) = old[index];
  free(old);
}

/* Makes the page a recent one. */
static __attribute__((noinline)) Pages *find_page(Pages *pages, uintptr_t number) {
  pages = pages ? pages : checked(calloc(1, sizeof *pages));
  if (pages->owner) {
    take_lock(&pages->owner->lock);
    pages->recent[number % RECENT] = find_page(pages->owner, number)->recent[number % RECENT];
    release_lock(&pages->owner->lock);
    return pages;
  }
  if (2 * pages->count >= pages->capacity)
    add_slots(pages);
  Slot *slot = slot_for(pages, number);
  if (!slot->number) {
    *slot = (Slot){number, checked(calloc(1, PAGE + OVERHANG))};
    pages->count++;
  }
  pages->recent[number % RECENT] = *slot;
  return pages;
}

static INLINE inline char *look_up(Pages **pages, const char *address) {
  const uintptr_t number = (uintptr_t)address / PAGE;
  if (UNLIKELY(!*pages || (*pages)->recent[number % RECENT].number != number))
    *pages = find_page(*pages, number);
  return (*pages)->recent[number % RECENT].bytes + (uintptr_t)address % PAGE;
}

INLINE void *PUBLIC(borrow)(Context *context, char *address) {
  return (uintptr_t)address & BORROWED ? look_up(&context->pages, address) : address;
}

static __attribute__((noinline)) void wipe_pages(const Pages *pages) {
  for (size_t index = 0; index < pages->capacity; index++)
    if (pages->slots[index].number)
      memset(pages->slots[index].bytes, 0, PAGE + OVERHANG);
}

static __attribute__((noinline)) void release_pages(Pages *pages) {
  for (size_t index = 0; index < pages->capacity; index++)
    free(pages->slots[index].bytes);
  free(pages->slots);
  free(pages);
}

/* An operation on runs works on a copy of a borrowed shadow, in one piece and aligned alike. */
typedef struct {
  char *address, *bytes, *block;
  size_t length;
} View;

static void transfer(Pages **pages, View view, _Bool is_back) {
  for (size_t at = 0, size; at < view.length; at += size) {
    char *paged = look_up(pages, view.address + at);
    size = least(view.length - at, PAGE - (uintptr_t)(view.address + at) % PAGE);
    memcpy(is_back ? paged : view.bytes + at, is_back ? view.bytes + at : paged, size);
  }
}

static View blank_view(char *address, size_t length) {
  char *block = checked(calloc(1, length + OVERHANG));
  return (View){address, block + (uintptr_t)address % OVERHANG, block, length};
}

static __attribute__((noinline)) View open_view(Pages **pages, char *address, size_t length) {
  if (!((uintptr_t)address & BORROWED))
    return (View){address, address, NULL, length};
  const View view = blank_view(address, length);
  transfer(pages, view, 0);
  return view;
}

static __attribute__((noinline)) void close_view(Pages **pages, View view) {
  if (view.block)
    transfer(pages, view, 1);
  free(view.block);
}

void PUBLIC(copy_runs_borrowed)(Context *context, char *to, char *from, size_t length, size_t period, size_t offset,
                                size_t size) {
  const View source = open_view(&context->pages, from, length), sink = open_view(&context->pages, to, length);
  PUBLIC(copy_runs)(sink.bytes, source.bytes, length, period, offset, size);
  close_view(&context->pages, sink);
  free(source.block);
}

void PUBLIC(clear_runs_borrowed)(Context *context, char *to, size_t length, size_t period, size_t offset, size_t size) {
  const View sink = open_view(&context->pages, to, length);
  PUBLIC(clear_runs)(sink.bytes, length, period, offset, size);
  close_view(&context->pages, sink);
}

/* The two may overlap, so the adjoints leave the one before they enter the other. */
#define FOLD_BORROWED(number)                                                                                          \
  void PUBLIC(fold_runs_##number##_borrowed)(Context * context, char *to, char *from, size_t length, size_t period,    \
                                             size_t offset, size_t size, const char *message) {                        \
    const View between = blank_view(to, length), sink = open_view(&context->pages, to, length);                        \
    PUBLIC(fold_runs_##number)(sink.bytes, between.bytes, length, period, offset, size, message);                      \
    close_view(&context->pages, sink);                                                                                 \
    const View source = open_view(&context->pages, from, length);                                                      \
    PUBLIC(fold_runs_##number)(between.bytes, source.bytes, length, period, offset, size, message);                    \
    close_view(&context->pages, source);                                                                               \
    free(between.block);                                                                                               \
  }

FOLD_BORROWED(0)
FOLD_BORROWED(1)
FOLD_BORROWED(2)
FOLD_BORROWED(3)
FOLD_BORROWED(4)
FOLD_BORROWED(5)
FOLD_BORROWED(6)
