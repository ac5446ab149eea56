/* Each site has a transcript of its own, so a step that is reversed may leave out what a step that only advances
 * runs. The place up to which each has been read is part of the loop's state. */

#include "loops/transcripts.h"

#include "base/heap.h"
#include "base/sizes.h"
#include "loops/loop.h"
#include "loops/reports.h"

#include <stdlib.h>
#include <string.h>

typedef struct Transcript {
  size_t place;
  Snapshot bytes;
} Transcript;

ROLE(Passive)
INLINE _Bool PUBLIC(skips)(const Context *context, size_t is_output) {
  const Loop *const loop = loop_of(context);
  return loop && (loop->effects == REPEATED || (is_output && loop->effects == EXTRA));
}

static Transcript *transcript_of(Transcripts *all, size_t site) {
  if (site >= all->count)
    all->of_sites = checked(realloc(all->of_sites, (site + 1) * sizeof *all->of_sites));
  while (site >= all->count)
    all->of_sites[all->count++] = checked(calloc(1, sizeof(Transcript)));
  return all->of_sites[site];
}

/* Where the site's next bytes are or go. Null if calls are not transcribed now. */
ROLE(Passive)
NOINLINE void *PUBLIC(next_entry)(const Context *context, size_t site, size_t size) {
  const Loop *const loop = loop_of(context);
  if (!loop || (loop->effects != RECORDED && loop->effects != REPEATED))
    return NULL;
  Transcript *const transcript = transcript_of(loop->transcripts, site);
  PUBLIC(cover)(context, &transcript->place, sizeof transcript->place, 0);
  transcript->place += size;
  if (loop->effects == RECORDED) {
    loop->transcripts->size += beyond(transcript->place, transcript->bytes.size);
    resize_snapshot(&transcript->bytes, transcript->place);
  } else if (transcript->place > transcript->bytes.size) {
    stop_loop(loop, "let no branch depend on the order in which threads add",
              "a step has gone another way the second time");
  }
  return transcript->bytes.pieces + transcript->place - size;
}

ROLE(Passive)
NOINLINE void PUBLIC(transcribe)(const Context *context, size_t site, void *start, size_t size) {
  void *const entry = size ? PUBLIC(next_entry)(context, site, size) : NULL;
  if (entry && loop_of(context)->effects == RECORDED)
    memcpy(entry, start, size);
  else if (entry)
    memcpy(start, entry, size);
}

void drop_transcripts(Transcripts *transcripts) {
  for (size_t site = 0; site < transcripts->count; site++) {
    drop_snapshot(&transcripts->of_sites[site]->bytes);
    free(transcripts->of_sites[site]);
  }
  free(transcripts->of_sites);
  free(transcripts);
}
