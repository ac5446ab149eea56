/* Samples which lines fill a tape, so that it can name the worst if it runs out of memory. */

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

static const Site *site_of(uint64_t mark) { return mark % 2 ? NULL : (const Site *)mark; }

static void add_sample(Survey *survey, const Site *site, size_t bytes) {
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

/* `site` has asked for `size` more bytes. */
SLOW _Noreturn void report_full_tape(Survey *survey, const Site *site, size_t size) {
  Survey none = {0};
  survey = survey ?: &none;
  if (site)
    add_sample(survey, site, size);
  struct Tally worst = {0};
  for (const struct Tally *tally = survey->tallies; tally < survey->tallies + MOST_SITES; tally++)
    worst = tally->bytes > worst.bytes ? *tally : worst;
  if (!worst.site)
    fail(NO_MEMORY);
  fprintf(stderr, "%s\n%s%snote: this line tapes most, about %zu MiB\n", worst.site->request, worst.site->line,
          *worst.site->line ? ": " : "", worst.bytes >> 20);
  abort();
}
