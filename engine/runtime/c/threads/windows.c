/* A thread's private sums for shadows that its whole team adds to. Each stretch of such a shadow gets a zeroed
 * window. At each barrier and at the end of a region, the windows are added to the shadows atomically. */

#include "threads/windows.h"

#include "base/heap.h"
#include "base/names.h"
#include "shadows/atomics.h"

#include <stdint.h>
#include <stdlib.h>

enum { LEAST_WINDOW = 256, FIRST_WINDOWS = 64 };

static INLINE Window *window_for(const Windows *windows, const char *start, size_t size) {
  for (size_t at = ((uintptr_t)start + size) * 0x9e3779b97f4a7c15u >> 32;; at++) {
    Window *slot = &windows->slots[at & (windows->capacity - 1)];
    if (!slot->start || (slot->start == start && slot->size == size))
      return slot;
  }
}

static NOINLINE Window *add_window(Windows *windows, char *start, size_t size) {
  if (2 * windows->count >= windows->capacity) {
    const Windows old = *windows;
    windows->capacity = old.capacity ? 4 * old.capacity : FIRST_WINDOWS;
    windows->slots = checked(calloc(windows->capacity, sizeof(Window)));
    for (size_t index = 0; index < old.capacity; index++)
      if (old.slots[index].start)
        *window_for(windows, old.slots[index].start, old.slots[index].size) = old.slots[index];
    free(old.slots);
  }
  Window *slot = window_for(windows, start, size);
  *slot = (Window){start, checked(calloc(1, size)), size};
  windows->count++;
  return slot;
}

INLINE char *open_window(Windows *windows, enum Kind kind, char *first, char *end) {
  const size_t grain = (size_t)1 << (63 - __builtin_clzl((size_t)(end - first) / 4 | LEAST_WINDOW));
  char *start = first - (uintptr_t)first % grain;
  const size_t size = (end - start + grain - 1) / grain * grain + kind;
  Window *window = windows->count ? window_for(windows, start, size) : NULL;
  if (UNLIKELY(!window || !window->start))
    window = add_window(windows, start, size);
  return window->sums + (first - start);
}

void close_windows(Windows *windows) {
  for (Window *window = windows->slots; windows->count; window++) {
    if (!window->start)
      continue;
    const _Bool is_single = window->size % LEAST_WINDOW == SINGLE;
    for (size_t at = 0; at < window->size / LEAST_WINDOW * LEAST_WINDOW; at += is_single ? 4 : 8) {
      if (is_single && *(float *)(window->sums + at) != 0)
        add_atomically(SINGLE, window->start + at, window->sums + at);
      else if (!is_single && *(double *)(window->sums + at) != 0)
        add_atomically(DOUBLE, window->start + at, window->sums + at);
    }
    free(window->sums);
    window->start = NULL;
    windows->count--;
  }
}
