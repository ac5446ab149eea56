/* Shadows whose bytes hold pointers in the forward sweep and adjoints in the reverse sweep. */

INLINE void PUBLIC(wipe)(Context *context, void *shadow, size_t size, _Bool is_visible) {
  if (shadow)
    context->wiped = append(context->wiped, NULL, shadow, size, is_visible);
}

/* The caller's shadow also holds its seeds, so it cannot be wiped. A pointer that is stored there makes
 * way for a number that any adjoint would change. The entry holds a message in place of a flag. */
static const double untouched = 0x1.23456789abcdp-1000;

INLINE void PUBLIC(reserve)(Context *context, void *shadow, const char *message) {
  if (shadow)
    context->wiped = append(context->wiped, NULL, shadow, sizeof untouched, (size_t)message);
}

static void PUBLIC(expect_untouched)(void *shadow, size_t size, size_t message) {
  if (memcmp(shadow, &untouched, size))
    fail((const char *)message);
}

/* The caller may go on to use the pointers in a visible one, so those come back. */
__attribute__((noinline)) Log *PUBLIC(passive_wipe_visible)(const Log *wiped, Log *log) {
  for (const Entry *entry = wiped->entries; entry != wiped->entries + wiped->count; entry++) {
    if (entry->word)
      log = append_contents(log, entry->address, entry->size);
    if (entry->word == 1)
      memset(entry->address, 0, entry->size);
    if (entry->word > 1)
      log = append(log, PUBLIC(expect_untouched), memcpy(entry->address, &untouched, sizeof untouched), entry->size, entry->word);
  }
  return log;
}

static __attribute__((noinline)) void wipe_private(const Log *wiped) {
  for (const Entry *entry = wiped->entries; entry != wiped->entries + wiped->count; entry++)
    if (!entry->word)
      memset(entry->address, 0, entry->size);
}

INLINE void PUBLIC(turn)(Context *context) {
  if (context->pages)
    wipe_pages(context->pages);
  if (context->wiped) {
    wipe_private(context->wiped);
    context->log = PUBLIC(passive_wipe_visible)(context->wiped, context->log);
  }
}
