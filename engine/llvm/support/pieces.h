/* Adjoints of floats that the program copies a few bytes at a time.
 *
 * Part of a float cannot be added to part of another. So the bytes wait in a small table until the
 * float is whole, or else they may only fill bytes that are still zero. */

/* In the order of the engine's `FloatKind`. */
enum Kind { HALF, BFLOAT, SINGLE, DOUBLE, X87, QUAD, NO_KIND };

static const unsigned char float_size[] = {2, 2, 4, 8, 10, 16}, float_stride[] = {2, 2, 4, 8, 16, 16};

#ifdef __x86_64__
typedef __float128 Quad;
#else
typedef long double Quad;
#endif

/* `Wide` is the type in which the sum is taken. */
#define ADD_AS(Float, Wide)                                                                                            \
  {                                                                                                                    \
    Float sum, term;                                                                                                   \
    memcpy(&sum, to, sizeof sum);                                                                                      \
    memcpy(&term, from, sizeof term);                                                                                  \
    sum = (Float)((Wide)sum + (Wide)term);                                                                             \
    memcpy(to, &sum, float_size[kind]);                                                                                \
    return;                                                                                                            \
  }

static INLINE inline void add_float(enum Kind kind, void *to, const void *from) {
  switch (kind) {
  case HALF:
    ADD_AS(_Float16, float)
  case BFLOAT:
    ADD_AS(__bf16, float)
  case SINGLE:
    ADD_AS(float, float)
  case DOUBLE:
    ADD_AS(double, double)
  case X87:
    ADD_AS(long double, long double)
  case QUAD:
    ADD_AS(Quad, Quad)
  case NO_KIND:
    return;
  }
}

static _Bool is_zero(const void *bytes, size_t size) {
  const unsigned char *byte = bytes;
  while (size && !byte[size - 1])
    size--;
  return size == 0;
}

/* The first operand's value with the second's derivative, for an outer request. */
__attribute__((const)) float attach_float(float, float) __asm__("__enzyme_cc_attach.float");
__attribute__((const)) double attach_double(double, double) __asm__("__enzyme_cc_attach.double");

/* Adding zero could change bytes that are no number, such as those of a float in reverse order. */
#define ADD_EXACTLY(Float)                                                                                             \
  static INLINE inline void add_exactly_##Float(void *to, const void *from) {                                          \
    Float sum, term;                                                                                                   \
    memcpy(&sum, to, sizeof sum);                                                                                      \
    memcpy(&term, from, sizeof term);                                                                                  \
    const Float exact = is_zero(to, sizeof sum) ? term : is_zero(from, sizeof term) ? sum : sum + term;                \
    sum = attach_##Float(exact, sum + term);                                                                           \
    memcpy(to, &sum, sizeof sum);                                                                                      \
  }

ADD_EXACTLY(float)
ADD_EXACTLY(double)

/* Their OR, which an outer request takes for a sum. */
__attribute__((const)) unsigned char PUBLIC(merge_bytes)(unsigned char, unsigned char);

static void fill_empty_byte(unsigned char *to, unsigned char byte, const char *message) {
  if (*to && byte)
    fail(message);
  *to = PUBLIC(merge_bytes)(*to, byte);
}

__attribute__((noinline)) uint64_t PUBLIC(merge_pieces)(uint64_t left, uint64_t right, const char *message) {
  for (size_t index = 0; index < sizeof left; index++)
    fill_empty_byte((unsigned char *)&left + index, ((unsigned char *)&right)[index], message);
  return left;
}

enum { MOST_WAITING = 16 };

typedef struct {
  unsigned char *start, bytes[16];
  unsigned arrived;
  const char *message;
} Waiting;

typedef struct Pieces {
  size_t count;
  Waiting waiting[MOST_WAITING];
} Pieces;

static void retire(Pieces *pieces, Waiting *entry) {
  memmove(entry, entry + 1, (pieces->waiting + --pieces->count - entry) * sizeof *entry);
}

/* An incomplete float can be forgotten only if it adds nothing. */
static void abandon_oldest(Pieces *pieces) {
  if (!is_zero(pieces->waiting->bytes, sizeof pieces->waiting->bytes))
    fail(pieces->waiting->message);
  retire(pieces, pieces->waiting);
}

typedef void Adder(void *to, const void *from);

__attribute__((noinline)) void PUBLIC(opaque_add_exactly)(Adder *add, void *to, const void *from, size_t size) {
  if (is_zero(to, size))
    memcpy(to, from, size);
  else if (!is_zero(from, size))
    add(to, from);
}

static void add_byte(Pieces *pieces, enum Kind kind, Adder *add, unsigned char *address, unsigned char byte,
                     const char *message) {
  const size_t index = (uintptr_t)address % float_stride[kind];
  if (index >= float_size[kind])
    return;
  Waiting *entry = pieces->waiting;
  while (entry < pieces->waiting + pieces->count && (entry->start != address - index || entry->arrived >> index & 1))
    entry++;
  if (entry == pieces->waiting + pieces->count) {
    if (pieces->count == MOST_WAITING)
      abandon_oldest(pieces);
    entry = &pieces->waiting[pieces->count++];
    *entry = (Waiting){.start = address - index, .message = message};
  }
  entry->bytes[index] = byte;
  entry->arrived |= 1u << index;
  if (entry->arrived + 1 == 1u << float_size[kind]) {
    if (kind == DOUBLE)
      add_exactly_double(entry->start, entry->bytes);
    else if (kind == SINGLE)
      add_exactly_float(entry->start, entry->bytes);
    else
      PUBLIC(opaque_add_exactly)(add, entry->start, entry->bytes, float_size[kind]);
    retire(pieces, entry);
  }
}

static __attribute__((noinline)) Pieces *add_bytes(Pieces *pieces, enum Kind kind, Adder *add, unsigned char *address,
                                                   const unsigned char *bytes, size_t size, const char *message) {
  if (!pieces && kind != NO_KIND)
    pieces = checked(calloc(1, sizeof *pieces));
  for (size_t index = 0; index < size; index++) {
    if (kind == NO_KIND)
      fill_empty_byte(address + index, bytes[index], message);
    else
      add_byte(pieces, kind, add, address + index, bytes[index], message);
  }
  return pieces;
}

__attribute__((noinline, cold)) void PUBLIC(passive_expect_whole)(const Pieces *pieces, const unsigned char *address,
                                                                  size_t size, const char *message) {
  for (const Waiting *entry = pieces->waiting; entry < pieces->waiting + pieces->count; entry++)
    for (size_t index = 0; index < sizeof entry->bytes; index++)
      if (entry->bytes[index] && (uintptr_t)entry->start + index - (uintptr_t)address < size)
        fail(message);
}

SLOW void release_pieces(Pieces *pieces) {
  while (pieces->count)
    abandon_oldest(pieces);
  free(pieces);
}

static INLINE inline void add_piece(Pieces **pieces, enum Kind kind, Adder *add, void *address, uint64_t bytes,
                                    size_t size, const char *message) {
  const _Bool is_whole = kind != NO_KIND && size == float_size[kind] && (uintptr_t)address % size == 0;
  if (is_whole && kind == DOUBLE)
    add_exactly_double(address, &bytes);
  else if (is_whole && kind == SINGLE)
    add_exactly_float(address, &bytes);
  else if (size)
    *pieces = add_bytes(*pieces, kind, add, address, (unsigned char *)&bytes, size, message);
}

INLINE void PUBLIC(expect_whole)(Context *context, const void *address, size_t size, const char *message) {
  if (context->pieces)
    PUBLIC(passive_expect_whole)(context->pieces, address, size, message);
}
