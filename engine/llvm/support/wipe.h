/* Shadows whose bytes hold pointers in the forward sweep and adjoints in the reverse sweep.
 *
 * The caller may go on to use the pointers in a visible one, so those come back in the end. Its own
 * shadow also holds its seeds, and cannot be wiped. A pointer that is stored there is *reserved*: it
 * makes way for a number that any adjoint would change. */

static const double untouched = 0x1.23456789abcdp-1000;

typedef struct {
  void *shadow, *saved;
  size_t size;
  _Bool is_visible, is_watched;
  /* Only if it is reserved. */
  const char *message;
} Wipe;

/* Loops go by index. A pointer to the end would be a count of bytes, in which an outer derivative loses the fields. */
typedef struct Wipes {
  size_t count, capacity;
  Wipe entries[];
} Wipes;

static __attribute__((noinline)) Wipes *add_wipe(Wipes *wipes, void *shadow, size_t size, _Bool is_visible,
                                                 const char *message) {
  if (!wipes || wipes->count == wipes->capacity) {
    const size_t count = wipes ? wipes->count : 0, capacity = 2 * count + 16;
    wipes = checked(realloc(wipes, sizeof(Wipes) + capacity * sizeof(Wipe)));
    wipes->count = count;
    wipes->capacity = capacity;
  }
  wipes->entries[wipes->count++] = (Wipe){shadow, NULL, size, is_visible, 0, message};
  return wipes;
}

INLINE void PUBLIC(wipe)(Context *context, void *shadow, size_t size, _Bool is_visible) {
  if (shadow)
    context->wipes = add_wipe(context->wipes, shadow, size, is_visible, NULL);
}

INLINE void PUBLIC(reserve)(Context *context, void *shadow, const char *message) {
  if (shadow)
    context->wipes = add_wipe(context->wipes, shadow, sizeof untouched, 1, message);
}

static _Bool is_untouched(const Wipe *wipe) { return !memcmp(wipe->shadow, &untouched, sizeof untouched); }

static void wipe_each(Wipes *wipes, _Bool is_reserved) {
  for (size_t index = 0; index < wipes->count; index++) {
    Wipe *wipe = &wipes->entries[index];
    if (is_reserved != (wipe->message != NULL))
      continue;
    if (wipe->is_visible)
      wipe->saved = memcpy(checked(malloc(wipe->size + 1)), wipe->shadow, wipe->size);
    if (is_reserved)
      memcpy(wipe->shadow, &untouched, sizeof untouched);
    else
      memset(wipe->shadow, 0, wipe->size);
  }
}

/* A store that might have gone to the caller's memory went to our own, if its place is wiped. */
static __attribute__((noinline)) void wipe_all(Wipes *wipes) {
  wipe_each(wipes, 1);
  wipe_each(wipes, 0);
  for (size_t index = 0; index < wipes->count; index++) {
    Wipe *wipe = &wipes->entries[index];
    wipe->is_watched = wipe->message && is_untouched(wipe);
  }
}

/* To an outer derivative, saving would seem to mix the contents of all these shadows. */
static __attribute__((noinline)) void wipe_without_saving(Wipes *wipes) {
  for (size_t index = 0; index < wipes->count; index++)
    memset(wipes->entries[index].shadow, 0, wipes->entries[index].size);
}

static void restore_each(Wipes *wipes, _Bool is_reserved) {
  for (size_t index = wipes->count; index--;) {
    Wipe *wipe = &wipes->entries[index];
    if (!wipe->saved || is_reserved != (wipe->message != NULL))
      continue;
    if (wipe->is_watched && !is_untouched(wipe))
      fail(wipe->message);
    memcpy(wipe->shadow, wipe->saved, wipe->size);
    free(wipe->saved);
  }
}

static __attribute__((noinline)) void release_wipes(Wipes *wipes) {
  restore_each(wipes, 0);
  restore_each(wipes, 1);
  free(wipes);
}

INLINE void PUBLIC(turn)(Context *context, _Bool saves) {
  if (context->pages)
    wipe_pages(context->pages);
  if (context->wipes && saves)
    wipe_all(context->wipes);
  else if (context->wipes)
    wipe_without_saving(context->wipes);
}
