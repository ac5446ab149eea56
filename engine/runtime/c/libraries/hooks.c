/* Working memory for hooks. The program stops if there is none. */

#include "libraries/hooks.h"

#include "base/names.h"
#include "tape/steps.h"

#include <stdlib.h>
#include <string.h>

inline void *allocated(size_t size) {
  return malloc(size + !size) ?: (PUBLIC(stop_hook)("error: ", "out of memory for a derivative"), NULL);
}

inline void *zeroed(size_t size) { return memset(allocated(size), 0, size); }

inline void *with_room(void *all, size_t count, size_t *capacity, size_t size) {
  if (count < *capacity)
    return all;
  void *const larger = allocated((*capacity = 2 * count + 1) * size);
  if (count)
    memcpy(larger, all, count * size);
  free(all);
  return larger;
}
