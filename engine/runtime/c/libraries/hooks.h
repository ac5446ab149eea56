/* How a hook learns of its call. `engine/llvm/src/libraries/` packs these. */

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../context.h"
#include "../kinds.h"
#include "../names.h"
#include "../tagged.h"

typedef struct {
  union {
    intptr_t word;
    void *pointer;
  };
  /* Null for constants. In tagged memory it is the origin of the pointer. */
  void *shadow;
  /* The primal stays as it is until the reverse sweep; other threads add to the shadow; a derivative would be
   * lost without one. */
  intptr_t is_intact, is_shared, needs_shadow, is_written;
  /* In tagged memory, the number of the direction plus one. */
  intptr_t tagged_lane;
} Argument;

enum { AFTER = 1, REVERSE = 2 };
enum Spelling { C, FORTRAN, LAPACKE, LAPACKE_WORK, STRIDED };

#define HOOK Context *context, intptr_t phase, enum Spelling spelling, const char *message, const Argument *arguments

void *PUBLIC(add_step)(Context *, size_t size, void (*reverse)(Context *, void *record));
void PUBLIC(begin_steps)(Context *);
/* For `float` and for `double`. */
void PUBLIC(add_shared_2)(void *to, const void *from), PUBLIC(add_shared_3)(void *to, const void *from);
void PUBLIC(defer)(void *block, size_t, size_t, void (*finish)(void *, size_t, size_t), Context *);
_Noreturn void PUBLIC(stop_hook)(const char *message, const char *reason);

#define NO_SHADOW "its result is read again, and has no shadow; give that memory a zeroed shadow of its own"

static inline void *allocated(size_t size) {
  return malloc(size + !size) ?: (PUBLIC(stop_hook)("error: ", "out of memory for a derivative"), NULL);
}

static inline void *zeroed(size_t size) { return memset(allocated(size), 0, size); }
