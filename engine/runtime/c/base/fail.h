/* The way out when a derivative would be wrong, or cannot be computed. A GPU has its own definition, in
 * `device/nvidia/` or `device/amd/`. */

#pragma once

#include "base/names.h"

#ifndef ON_GPU
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#endif

/* Prints the message, and stops the program. */
#ifdef ON_GPU
_Noreturn void fail(const char *message);
#else
COLD _Noreturn void fail(const char *message);
#endif

#ifndef ON_GPU
/* A host that must outlive a stop defines this, and leaves it by a jump. */
__attribute__((weak)) void enzyme_cc_on_stop(const char *message);

/* Like `fail`, with the arguments of `printf`. It needs no heap, which may be exhausted. */
__attribute__((format(printf, 1, 2), unused)) static COLD _Noreturn void stop_with(const char *format, ...) {
  char message[8192];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (enzyme_cc_on_stop)
    enzyme_cc_on_stop(message);
  fprintf(stderr, "%s\n", message);
  abort();
}
#endif
