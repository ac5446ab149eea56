/* What the calls of a marked loop have yielded, for the steps that run again and skip those calls. */

#pragma once

#include "base/context.h"
#include "base/names.h"

#include <stddef.h>

typedef struct Transcripts {
  struct Transcript **of_sites;
  size_t count;
  /* In bytes, of all. */
  size_t size;
} Transcripts;

/* The hooks of libraries share this site. The engine numbers its own from one. */
enum { SITE_OF_HOOKS };

/* Whether to skip a call. An output is one whose results nothing needs. */
_Bool PUBLIC(skips)(const Context *context, size_t is_output);

/* After a call or where it was skipped: saves the bytes that it has written, or puts those back. */
void PUBLIC(transcribe)(const Context *context, size_t site, void *start, size_t size);

void drop_transcripts(Transcripts *transcripts);
