/* What a library's hook leaves on the tape: any number of steps, each with a record and the function that reverses
 * it. The reverse sweep runs them from the last to the first. */

#include "tape/steps.h"

#include "base/fail.h"
#include "tape/tape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  size_t size;
  void (*reverse)(Context *, void *record);
  _Bool is_first;
} Trailer;

void *PUBLIC(add_step)(Context *context, size_t size, void (*reverse)(Context *, void *)) {
  size = (size + 7) / 8 * 8;
  char *record = size ? PUBLIC(push)(context, size, 0) : NULL;
  *(Trailer *)PUBLIC(push)(context, sizeof(Trailer), 0) = (Trailer){size, reverse, 0};
  return record;
}

void PUBLIC(begin_steps)(Context *context) {
  *(Trailer *)PUBLIC(push)(context, sizeof(Trailer), 0) = (Trailer){0, NULL, 1};
}

/* Pops and reverses the steps back to the last mark. */
void PUBLIC(retrace)(Context *context) {
  for (const Trailer *step; !(step = PUBLIC(pop)(context, sizeof *step, 0))->is_first;) {
    char *record = step->size ? PUBLIC(pop)(context, step->size, 0) : NULL;
    if (step->reverse)
      step->reverse(context, record);
  }
}

_Noreturn void PUBLIC(stop_hook)(const char *message, const char *reason) {
  const int head = strcspn(message, "\n");
  stop_with("%.*s%s [E406]%s", head, message, reason, message + head);
}
