/* What `prepare/effects.rs` and `prepare/inactive.rs` put around calls, so that their effects can be followed. */

/* In units of so many bytes. An address that is made of this and `start` is known to lead where `start` does. */
ptrdiff_t PASSIVE(distance)(const char *start, const char *found, ptrdiff_t unit) {
  if (found && (found - start) % unit)
    fail("error: a function that is like a cast returns an address in the middle of a word [E105]");
  return (found - start) / unit;
}

/* The size of the float that a format of `scanf` stores through this one of its arguments, or zero if it stores none. */
size_t PASSIVE(scanned_size)(const char *format, size_t wanted) {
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
    /* A set of characters may start with its own end. */
    format = *letter == '[' ? strchr(letter + 2 + (letter[1] == '^'), ']') ?: "" : letter + 1;
  }
  return 0;
}

/* The size again, unless all the bytes are still ones. No text gives that NaN. */
size_t PASSIVE(size_if_written)(const unsigned char *bytes, size_t size) {
  for (size_t index = 0; index < size; index++)
    if (bytes[index] != 0xff)
      return size;
  return 0;
}

void PUBLIC(copy_values)(void *to, const void *from, size_t size) { memmove(to, from, size); }

void *PASSIVE(remember)(const void *block, size_t size) { return memcpy(checked(malloc(size + 1)), block, size); }

/* There may be none: a pointer can be null, or lie just beyond a page. */
__attribute__((noinline)) uint64_t PASSIVE(first_bytes)(const void *start, size_t size) {
  uint64_t bytes = 0;
  if ((uintptr_t)start % size == 0 && (uintptr_t)start % 4096 != 0)
    memcpy(&bytes, start, size);
  return bytes;
}

void PASSIVE(forget)(void *old) { free(old); }

__attribute__((noinline)) _Bool PASSIVE(has_changed)(const char *now, const char *old, size_t offset, size_t size) {
  return memcmp(now + offset, old + offset, size);
}

#define DETACH_CHANGED(Real, S)                                                                                        \
  __attribute__((const)) Real PUBLIC(detach##S)(Real);                                                                 \
  void PUBLIC(detach_changed##S)(Real * block, const char *old, size_t size) {                                         \
    for (size_t index = 0; index < size / sizeof(Real); index++)                                                       \
      if (PASSIVE(has_changed)((const char *)block, old, index * sizeof(Real), sizeof(Real)))                          \
        block[index] = PUBLIC(detach##S)(block[index]);                                                                \
  }

DETACH_CHANGED(float, f)
DETACH_CHANGED(double, )
DETACH_CHANGED(long double, l)
