/* The transposes of copies: the destination's adjoints move onto the source's. */

static INLINE inline void fold_one(enum Kind kind, char *to, char *from, const char *message) {
  unsigned char adjoint[16];
  const size_t stride = kind == NO_KIND ? 1 : float_stride[kind];
  __builtin_memcpy(adjoint, to, stride);
  __builtin_memset(to, 0, stride);
  if (kind == NO_KIND)
    fill_empty_byte((unsigned char *)from, *adjoint, message);
  else
    add_float(kind, from, adjoint);
}

static INLINE inline void fold_apart(enum Kind kind, char *restrict to, char *restrict from, size_t count,
                                     size_t stride, const char *message) {
  for (size_t index = 0; index < count; index++)
    fold_one(kind, to + index * stride, from + index * stride, message);
}

/* Where the two overlap, the order is the opposite of that in which `memmove` must copy. */
static INLINE inline void fold_run(enum Kind kind, char *to, char *from, size_t size, const char *message) {
  const size_t stride = kind == NO_KIND ? 1 : float_stride[kind], count = size / stride;
  if (UNLIKELY(size % stride && !is_zero(to + count * stride, size % stride)))
    fail(message);
  if (to + size <= from || from + size <= to) {
    fold_apart(kind, to, from, count, stride, message);
    return;
  }
  for (size_t step = 0; step < count; step++) {
    const size_t at = stride * (to > from ? step : count - 1 - step);
    fold_one(kind, to + at, from + at, message);
  }
}

__attribute__((noinline)) _Bool PUBLIC(opaque_is_zero)(const void *bytes, size_t size) { return is_zero(bytes, size); }

/* The floats lie among other data. That has no adjoint, and must be left alone in the source. */
static INLINE inline void fold_scattered(enum Kind kind, char *to, char *from, size_t length, const char *message) {
  const size_t stride = float_stride[kind], grain = least(stride, 8);
  for (size_t done = 0; done < length;) {
    const _Bool ascends = to > from;
    const size_t left = length - done, edge = ascends ? done : left;
    const size_t size = (uintptr_t)(to + edge) % grain == 0 && left >= stride ? stride : 1;
    const size_t at = ascends ? done : left - size;
    unsigned char adjoint[16];
    __builtin_memcpy(adjoint, to + at, size);
    __builtin_memset(to + at, 0, size);
    if (size == 1)
      fill_empty_byte((unsigned char *)from + at, *adjoint, message);
    else if (kind == DOUBLE)
      add_exactly_double(from + at, adjoint);
    else if (kind == SINGLE)
      add_exactly_float(from + at, adjoint);
    else if (!PUBLIC(opaque_is_zero)(adjoint, size))
      add_float(kind, from + at, adjoint);
    done += size;
  }
}

static INLINE inline void fold_runs(enum Kind kind, char *to, char *from, size_t length, size_t period, size_t offset,
                                    size_t size, const char *message) {
  if (kind != NO_KIND && period == 1) {
    fold_scattered(kind, to, from, length, message);
    return;
  }
  if (size == period) {
    fold_run(kind, to + offset, from + offset, beyond(length, offset), message);
    return;
  }
  const size_t count = count_runs(length, period, offset);
  for (size_t step = 0; step < count; step++) {
    const size_t at = offset + period * (to > from ? step : count - 1 - step);
    fold_run(kind, to + at, from + at, least(size, length - at), message);
  }
}

/* A routine for each kind, so that a program links the arithmetic of only those that it uses. */
#define FOR_KIND(number, kind)                                                                                         \
  _Static_assert(number == kind, "the engine names these by number");                                                  \
  INLINE void PUBLIC(fold_runs_##number)(char *to, char *from, size_t length, size_t period, size_t offset,            \
                                         size_t size, const char *message) {                                           \
    fold_runs(kind, to, from, length, period, offset, size, message);                                                  \
  }                                                                                                                    \
  static void PUBLIC(add_##kind)(void *to, const void *from) { add_float(kind, to, from); }                            \
  INLINE void PUBLIC(add_piece_##number)(Context * context, void *address, uint64_t bytes, size_t size,                \
                                         const char *message) {                                                        \
    add_piece(&context->pieces, kind, PUBLIC(add_##kind), address, bytes, size, message);                              \
  }

FOR_KIND(0, HALF)
FOR_KIND(1, BFLOAT)
FOR_KIND(2, SINGLE)
FOR_KIND(3, DOUBLE)
FOR_KIND(4, X87)
FOR_KIND(5, QUAD)
FOR_KIND(6, NO_KIND)
