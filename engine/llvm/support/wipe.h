/* Shadows whose bytes hold pointers in the forward sweep and adjoints in the reverse sweep. */

INLINE void PUBLIC(wipe)(Context *context, void *shadow, size_t size, _Bool is_visible) {
  if (shadow)
    context->wiped = append(context->wiped, NULL, shadow, size, is_visible);
}

/* The caller may go on to use the pointers in a visible one, so those come back. */
static __attribute__((noinline)) Log *wipe_all(const Log *wiped, Log *log) {
  for (const Entry *entry = wiped->entries; entry != wiped->entries + wiped->count; entry++) {
    if (entry->word)
      log = append_contents(log, entry->address, entry->size);
    memset(entry->address, 0, entry->size);
  }
  return log;
}

INLINE void PUBLIC(turn)(Context *context) {
  if (context->wiped)
    context->log = wipe_all(context->wiped, context->log);
  if (context->pages)
    wipe_pages(context->pages);
}
