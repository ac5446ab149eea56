/* Models of library functions that call back into the program, or that find one part of an object from another. */

#include "models/search.h"

#include "base/names.h"
#include "base/sizes.h"

#include <stdint.h>
#include <stdlib.h>

INLINE void sort(char *elements, size_t count, size_t size, Comparison *compare, ComparisonWith *compare_with,
                 void *argument) {
  size_t *const indices = malloc(2 * count * sizeof *indices + 1), *order = indices, *merged = indices + count;
  char *unsorted = malloc(count * size + 1);
  if (!indices || !unsorted)
    abort();
  for (size_t index = 0; index < count; index++)
    order[index] = index;
  for (size_t run = 1; run < count; run *= 2) {
    for (size_t start = 0; start < count; start += 2 * run) {
      const size_t middle = least(start + run, count), end = least(middle + run, count);
      for (size_t next = start, left = start, right = middle; next < end; next++) {
        _Bool takes_left = right == end;
        if (left < middle && right < end) {
          const void *a = elements + order[left] * size, *b = elements + order[right] * size;
          takes_left = (compare ? compare(a, b) : compare_with(a, b, argument)) <= 0;
        }
        merged[next] = order[takes_left ? left++ : right++];
      }
    }
    size_t *const spare = order;
    order = merged;
    merged = spare;
  }
  for (size_t index = 0; index < count; index++)
    __builtin_memcpy(unsorted + index * size, elements + order[index] * size, size);
  for (size_t index = 0; index < count; index++)
    __builtin_memcpy(elements + index * size, unsorted + index * size, size);
  free(unsorted);
  free(indices);
}

INLINE void MODEL(qsort)(void *elements, size_t count, size_t size, Comparison *compare) {
  __builtin_assume(compare != NULL);
  sort(elements, count, size, compare, NULL, NULL);
}

INLINE void MODEL(qsort_r)(void *elements, size_t count, size_t size, ComparisonWith *compare, void *argument) {
  sort(elements, count, size, NULL, compare, argument);
}

INLINE void *MODEL(bsearch)(const void *key, char *elements, size_t count, size_t size, Comparison *compare) {
  for (size_t low = 0, high = count; low < high;) {
    const size_t middle = low + (high - low) / 2;
    const int order = compare(key, elements + middle * size);
    if (order == 0)
      return elements + middle * size;
    *(order < 0 ? &high : &low) = middle + (order > 0);
  }
  return NULL;
}

void *__dynamic_cast(const void *object, const void *from, const void *to, ptrdiff_t hint);

/* How far the cast moves the pointer, in words. It is `PTRDIFF_MAX` if the cast fails. */
ROLE(Passive)
NOINLINE ptrdiff_t PUBLIC(passive_distance_of_cast)(char *object, void *from, void *to, ptrdiff_t hint) {
  const char *found = __dynamic_cast(object, from, to, hint);
  return found ? (found - object) / (ptrdiff_t)sizeof(void *) : PTRDIFF_MAX;
}

INLINE void *MODEL(__dynamic_cast)(void **object, void *from, void *to, ptrdiff_t hint) {
  const ptrdiff_t distance = PUBLIC(passive_distance_of_cast)((char *)object, from, to, hint);
  return distance == PTRDIFF_MAX ? NULL : object + distance;
}
