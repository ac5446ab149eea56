/* What all parts of a marked loop need. */

#include "loops/loop.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Noreturn void stop_loop(const Loop *loop, const char *remedy, const char *format, ...) {
  const int head = strcspn(loop->message, "\n");
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "%.*s", head, loop->message);
  vfprintf(stderr, format, arguments);
  fprintf(stderr, " [%s]%s\nnote: help: %s\n", loop->traits & STEADY ? "E409" : "E402", loop->message + head, remedy);
  abort();
}

void set_manner(Loop *loop, _Bool listens, enum Effects effects) {
  const enum Effects around = loop->outer ? loop->outer->effects : MADE;
  loop->listens = listens;
  loop->is_heard = listens || (loop->outer && loop->outer->is_heard);
  loop->effects = around > effects ? around : effects;
}
