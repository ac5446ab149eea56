/* Which source lines fill a tape. */

#pragma once

#include "base/names.h"

#include <stddef.h>
#include <stdint.h>

enum { SAMPLING_INTERVAL = 1 << 20, MOST_SITES = 64 };

typedef struct {
  /* The message that names the request. */
  const char *request;
  char line[];
} Site;

/* The space-saving summary of Metwally, Agrawal and El Abbadi: no line with a large share is ever missed. */
typedef struct Survey {
  struct Tally {
    const Site *site;
    size_t bytes;
  } tallies[MOST_SITES];
} Survey;

/* The site that a push's mark points to, or null. */
const Site *site_of(uint64_t mark);

void add_sample(Survey *survey, const Site *site, size_t bytes);

/* Stops the program, and names the line that tapes most. `site` has just asked in vain for `size` more bytes. */
COLD _Noreturn void report_full_tape(Survey *survey, const Site *site, size_t size);
