/* What all parts of a marked loop need. */

#include "loops/loop.h"

#include "base/fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Noreturn void stop_loop(const Loop *loop, const char *remedy, const char *format, ...) {
  const int head = strcspn(loop->message, "\n");
  va_list arguments;
  va_start(arguments, format);
  char reason[4096];
  vsnprintf(reason, sizeof reason, format, arguments);
  stop_with("%.*s%s [%s]%s\nnote: help: %s", head, loop->message, reason, loop->traits & STEADY ? "E409" : "E402",
            loop->message + head, remedy);
}

void set_manner(Loop *loop, _Bool listens, enum Effects effects) {
  const enum Effects around = loop->outer ? loop->outer->effects : MADE;
  loop->listens = listens;
  loop->is_heard = listens || (loop->outer && loop->outer->is_heard);
  loop->effects = around > effects ? around : effects;
}
