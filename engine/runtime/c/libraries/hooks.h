/* A hook makes the derivative of a library's call when the program runs. In forward mode it computes tangents at
 * once, and in reverse mode it leaves steps on the tape.
 *
 * `engine/llvm/src/libraries/` packs each call's operands into an array of `Argument`s. */

#pragma once

#include "abi/hooks.h"
#include "abi/sizes.h"
#include "base/context.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
  union {
    intptr_t word;
    void *pointer;
  };
  /* Null for constants. In tagged memory it is the origin of the pointer. */
  void *shadow;
  /* In order: the primal stays as it is until the reverse sweep; other threads add to the shadow; a derivative would be
   * lost without a shadow; the call writes the array. */
  intptr_t is_intact, is_shared, needs_shadow, is_written;
  /* In tagged memory, the number of the direction plus one. */
  intptr_t tagged_lane;
  /* For a message: the size of the floats that are all that the memory holds, and that of the largest variable that it
   * may lie in. Each is zero if it is not known. */
  intptr_t float_size, room;
} Argument;

_Static_assert(sizeof(Argument) == 8 * ARGUMENT_WORDS, "the engine packs so many words");

#define HOOK Context *context, intptr_t phase, enum Spelling spelling, const char *message, const Argument *arguments

#define NO_SHADOW "its result is read again, and has no shadow; give that memory a zeroed shadow of its own"

void *allocated(size_t size);
void *zeroed(size_t size);

/* Returns an array that has room for one more element, and the elements of `all`. */
void *with_room(void *all, size_t count, size_t *capacity, size_t size);
