/* Samples which source lines fill a tape, so that the worst can be named if memory runs out. */

#include "tape/survey.h"

#include "base/fail.h"
#include "base/heap.h"
#include "base/sizes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const Site *site_of(uint64_t mark) { return mark % 2 ? NULL : (const Site *)mark; }

void add_sample(Survey *survey, const Site *site, size_t bytes) {
  struct Tally *chosen = survey->tallies;
  for (struct Tally *tally = survey->tallies; tally < survey->tallies + MOST_SITES; tally++) {
    /* Each part of a large derivative has its own copy of a site. */
    if (tally->site && !strcmp(tally->site->line, site->line)) {
      chosen = tally;
      break;
    }
    chosen = tally->bytes < chosen->bytes ? tally : chosen;
  }
  *chosen = (struct Tally){site, chosen->bytes + least(bytes, SIZE_MAX / 2)};
}

COLD _Noreturn void report_full_tape(Survey *survey, const Site *site, size_t size) {
  Survey none = {0};
  survey = survey ?: &none;
  if (site)
    add_sample(survey, site, size);
  struct Tally worst = {0};
  for (const struct Tally *tally = survey->tallies; tally < survey->tallies + MOST_SITES; tally++)
    worst = tally->bytes > worst.bytes ? *tally : worst;
  if (!worst.site)
    fail(NO_MEMORY);
  stop_with("%s\n%s%snote: this line tapes most, about %zu MiB", worst.site->request, worst.site->line,
            *worst.site->line ? ": " : "", worst.bytes >> 20);
}
