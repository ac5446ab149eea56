/* The allocations that a launch uses. Its gradient runs the kernel again, on what they held before. */

#pragma once

#include "gpu/backups.h"

#include <stddef.h>

/* What a kernel may do through a pointer. One that reaches back may be the end of the allocation before. */
enum Manner { READS = 1, WRITES = 2, REACHES_BACK = 4 };

/* They form a list, in the order of their addresses. */
typedef struct Use {
  struct Use *next;
  char *start;
  size_t size;
  /* With `REACHES_BACK`, it must stay next to the one before. */
  enum Manner manner;
  Backup *backup;
  /* Where the gradient finds it, and the memory that it owns for that. */
  char *replayed, *scratch;
} Use;

void note_use(Use **uses, char *pointer, enum Manner manner);
/* Call it before the launch. Returns whether the host can reach any of them. */
_Bool keep_uses(Use *uses);
/* Puts back what the launch has overwritten. */
void restore_uses(const Use *uses);

/* Call it before `as_replayed`. */
void replay_uses(Use *uses);
char *as_replayed(const Use *uses, char *pointer);
void free_uses(Use *uses);
