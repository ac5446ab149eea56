/* What goes around the calls that read and write floats.
 *
 * A read may leave a variable as it was: at a null value, at the end of a file, or if a namelist does not name it. So
 * each float is set aside, and replaced by a mark. Where the mark is still there afterwards, the float is put back with
 * its derivative. Anything else has come from the file, and has none. */

#include "fortran/descriptors.h"

#include <stdlib.h>
#include <string.h>

enum { REAL_4 = 27, REAL_8 = 28, COMPLEX_4 = 34, COMPLEX_8 = 35 };

/* As either kind of float, these are a NaN that no text is read as. */
static const uint64_t UNREAD = 0x7ff5eed07ff5eed0;

ROLE(Passive)
NOINLINE _Bool PUBLIC(passive_fortran_is_unread)(const void *place, size_t size) {
  return !memcmp(place, &UNREAD, size);
}

#define MASKS(bytes, Float)                                                                                            \
  INLINE void *FORTRAN(mask_##bytes)(const Descriptor *array) {                                                        \
    const int64_t parts = array->size / bytes, count = array->base ? count_of(array) * parts : 0;                      \
    Float *const saved = (Float *)allocate(count * bytes), mark;                                                       \
    memcpy(&mark, &UNREAD, bytes);                                                                                     \
    for (int64_t index = 0; index < count; index++) {                                                                  \
      Float *const place = (Float *)at(array, index / parts, bytes) + index % parts;                                   \
      saved[index] = *place, *place = mark;                                                                            \
    }                                                                                                                  \
    return saved;                                                                                                      \
  }                                                                                                                    \
                                                                                                                       \
  INLINE void FORTRAN(unmask_##bytes)(const Descriptor *array, Float *saved) {                                         \
    const int64_t parts = array->size / bytes, count = array->base ? count_of(array) * parts : 0;                      \
    for (int64_t index = 0; index < count; index++) {                                                                  \
      Float *const place = (Float *)at(array, index / parts, bytes) + index % parts;                                   \
      if (PUBLIC(passive_fortran_is_unread)(place, bytes))                                                             \
        *place = saved[index];                                                                                         \
    }                                                                                                                  \
    free(saved);                                                                                                       \
  }

MASKS(4, float)
MASKS(8, double)

/* For the calls that take a number's address. */
INLINE void FORTRAN(describe_number)(Descriptor *scalar, char *number, size_t size) {
  *scalar = (Descriptor){number, size, VERSION, 0, 0, 0, 0};
}

typedef struct {
  const char *name;
  size_t count;
  const struct {
    const char *name;
    const Descriptor *variable;
  } *items;
} Namelist;

/* A derived type's bytes are masked in fours, and keep their derivatives whatever their types. */
static INLINE size_t size_of_parts(const Descriptor *variable) {
  const int type = variable->type;
  return type == REAL_8 || type == COMPLEX_8 ? 8 : type == REAL_4 || type == COMPLEX_4 || type == DERIVED ? 4 : 0;
}

/* Without `saved` it masks, and returns what it has set aside. */
static INLINE char *exchange_bytes(const Descriptor *variable, char *saved) {
  const size_t size = size_of_parts(variable), parts = size ? variable->size / size : 0;
  const size_t count = variable->base ? count_of(variable) * parts : 0;
  char *const block = saved ?: allocate(count * size);
  for (size_t index = 0; index < count; index++) {
    char *const place = at(variable, index / parts, 1) + index % parts * size;
    if (!saved)
      memcpy(block + index * size, place, size), memcpy(place, &UNREAD, size);
    else if (PUBLIC(passive_fortran_is_unread)(place, size))
      memcpy(place, block + index * size, size);
  }
  return block;
}

INLINE void *FORTRAN(mask_namelist)(const Namelist *group) {
  char **const saved = (char **)allocate(group->count * sizeof *saved);
  for (size_t index = 0; index < group->count; index++)
    saved[index] = exchange_bytes(group->items[index].variable, NULL);
  return saved;
}

INLINE void FORTRAN(unmask_namelist)(const Namelist *group, char **saved) {
  for (size_t index = group->count; index--;)
    free(exchange_bytes(group->items[index].variable, saved[index]));
  free(saved);
}

/* An unformatted file holds bytes, as those of C do. The engine follows them by these calls, which do nothing. */

int fnum_(const int *unit);

ROLE(Passive)
NOINLINE int PUBLIC(passive_fortran_file)(int unit) { return fnum_(&unit); }

ROLE(WritesFile)
NOINLINE void PUBLIC(fortran_wrote)(int file, const void *bytes, size_t size) {
  __asm__ volatile("" : : "r"(file), "r"(bytes), "r"(size) : "memory");
}

ROLE(ReadsFile)
NOINLINE size_t PUBLIC(fortran_read)(int file, void *bytes, size_t size) {
  __asm__ volatile("" : "+r"(size) : "r"(file), "r"(bytes) : "memory");
  return size;
}

INLINE void FORTRAN(transfer_unformatted)(int file, const Descriptor *array, _Bool is_read) {
  const int64_t count = count_of(array), pieces = is_contiguous(array) ? count > 0 : count;
  for (int64_t number = 0; number < pieces; number++)
    if (is_read)
      PUBLIC(fortran_read)(file, at(array, number, 1), count / pieces * array->size);
    else
      PUBLIC(fortran_wrote)(file, at(array, number, 1), count / pieces * array->size);
}
