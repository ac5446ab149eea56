/* Stops the program when memory runs out, so that no caller has to unwind a half-made derivative. */

#include "base/heap.h"

#include "base/fail.h"

const char NO_MEMORY[] = "error: out of memory for the tape of a derivative [E504]";

void *checked(void *block) {
  if (!block)
    fail(NO_MEMORY);
  return block;
}
