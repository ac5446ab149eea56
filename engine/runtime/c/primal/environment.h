/* Runs code without disturbing the program's floating-point exceptions. */

#pragma once

#ifdef __x86_64__
typedef struct {
  unsigned sse;
  unsigned short x87;
} Environment;
#else
#include <fenv.h>
typedef fenv_t Environment;
#endif

/* Keeps exceptions from trapping, and starts to watch for them. Returns the environment as it was. */
Environment hold_environment(void);

/* Whether an invalid operation, a division by zero or an overflow has happened since. */
_Bool has_raised(Environment old);

void restore_environment(Environment old);
