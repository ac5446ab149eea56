/* What preparation puts around calls of library functions and of inactive functions, so that the engine can follow
 * their effects on memory. */

#include "base/fail.h"
#include "base/heap.h"
#include "base/marks.h"
#include "base/names.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The distance from `start` to `found`, in units of `unit` bytes. An address that is rebuilt from `start` and this
 * distance is known to point into the same object. */
ROLE(Passive)
ptrdiff_t PUBLIC(passive_distance)(const char *start, const char *found, ptrdiff_t unit) {
  if (found && (found - start) % unit)
    fail("error: a function that is like a cast returns an address in the middle of a word [E105]");
  return (found - start) / unit;
}

/* The size of the float that a format of `scanf` stores through its argument number `wanted`, or zero if it stores
 * none. */
ROLE(Passive)
size_t PUBLIC(passive_scanned_size)(const char *format, size_t wanted) {
  for (size_t index = 0; (format = strchr(format, '%'));) {
    char *rest;
    const size_t position = strtoul(++format, &rest, 10);
    if (*rest == '$')
      index = position - 1, format = rest + 1;
    const char *letter = format + strspn(format, "*'0123456789mhjltqzL");
    if (!*letter)
      break;
    const _Bool stores = *letter != '%' && !memchr(format, '*', letter - format);
    if (stores && index++ == wanted) {
      const _Bool is_long = letter[-1] == 'L' || letter[-1] == 'q' || (letter[-1] == 'l' && letter[-2] == 'l');
      return !strchr("aAeEfFgG", *letter) ? 0 : is_long ? sizeof(long double) : letter[-1] == 'l' ? 8 : 4;
    }
    /* A `]` right after the `[` or the `^` is a member of the set, and not its end. */
    format = *letter == '[' ? strchr(letter + 2 + (letter[1] == '^'), ']') ?: "" : letter + 1;
  }
  return 0;
}

/* Returns `size` if the variable has been written, and zero if all its bits are still ones. No text parses to that NaN.
 */
ROLE(Passive)
size_t PUBLIC(passive_size_if_written)(const unsigned char *bytes, size_t size) {
  for (size_t index = 0; index < size; index++)
    if (bytes[index] != 0xff)
      return size;
  return 0;
}

ROLE(CopyValues)
void PUBLIC(copy_values)(void *to, const void *from, size_t size) { memmove(to, from, size); }

ROLE(Passive)
void *PUBLIC(passive_remember)(const void *block, size_t size) {
  return memcpy(checked(malloc(size + 1)), block, size);
}

/* The bytes at `start`, or zero where reading them may fault: a pointer can be null, or lie just beyond a page. */
ROLE(Passive)
NOINLINE uint64_t PUBLIC(passive_first_bytes)(const void *start, size_t size) {
  uint64_t bytes = 0;
  if ((uintptr_t)start % size == 0 && (uintptr_t)start % 4096 != 0)
    memcpy(&bytes, start, size);
  return bytes;
}

ROLE(Passive)
void PUBLIC(passive_forget)(void *old) { free(old); }

ROLE(Passive)
NOINLINE _Bool PUBLIC(passive_has_changed)(const char *now, const char *old, size_t offset, size_t size) {
  return memcmp(now + offset, old + offset, size);
}

#define DETACH_CHANGED(Real, S)                                                                                        \
  void PUBLIC(detach_changed##S)(Real * block, const char *old, size_t size) {                                         \
    for (size_t index = 0; index < size / sizeof(Real); index++)                                                       \
      if (PUBLIC(passive_has_changed)((const char *)block, old, index * sizeof(Real), sizeof(Real)))                   \
        block[index] = PUBLIC(detach##S)(block[index]);                                                                \
  }

DETACH_CHANGED(float, f)
DETACH_CHANGED(double, )
DETACH_CHANGED(long double, l)
