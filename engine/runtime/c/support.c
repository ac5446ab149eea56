/* The routines that derivatives call. They are compiled to bitcode, and linked into each module
 * that has a request, so a program needs no library of ours. What is not used is dropped.
 *
 * An outer derivative differentiates these like any other code, except those named `passive_`,
 * which carry no derivative. */

#define _GNU_SOURCE
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "context.h"
#include "names.h"

SLOW _Noreturn void fail(const char *message) {
  fprintf(stderr, "%s\n", message);
  abort();
}

static const char NO_MEMORY[] = "error: out of memory for the tape of a derivative [E504]";

static void *checked(void *block) {
  if (!block)
    fail(NO_MEMORY);
  return block;
}

#include "common.h"
#include "effects.h"
#include "floats.h"
#include "log.h"
#include "polygamma.h"
#include "runs.h"
#include "tape.h"

#include "survey.h"

#include "chunks.h"
#include "folds.h"

#include "checkpoints.h"
#include "gpu_memory.h"
#include "jumps.h"
#include "launches.h"
#include "spares.h"
#include "steps.h"
#include "targets.h"
#include "terms.h"
#include "trials.h"

#include "models/library.h"

#include "models/complex.h"
#include "models/faddeeva.h"
#include "models/lists.h"
#include "models/matrixmultiply.h"
#include "models/search.h"
#include "models/strings.h"
#include "models/trees.h"

#include "models/libcxx.h"

INLINE void PUBLIC(release)(Context *context) {
  if (context->log)
    PUBLIC(passive_replay)(context->log);
  if (context->spares)
    PUBLIC(passive_release_spares)(context->spares);
  if (context->chunk)
    PUBLIC(passive_release_chunks)(context->chunk);
}

#include "split.h"

#include "atomics.h"
#include "tagged.h"
#include "windows.h"

#include "tags/tag.h"

#include "tags/table.h"

#include "tags/access.h"
#include "tags/floats.h"
#include "tags/integers.h"

#include "tags/blocks.h"
#include "tags/dense.h"
#include "tags/files.h"
#include "tags/outputs.h"

#include "teams.h"

#include "models/openmp.h"
