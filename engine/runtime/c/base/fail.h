/* The way out when a derivative would be wrong, or cannot be computed. A GPU has its own definition, in
 * `device/fail.c`. */

#pragma once

#include "base/names.h"

/* Prints the message, and stops the program. */
#ifdef __NVPTX__
_Noreturn void fail(const char *message);
#else
COLD _Noreturn void fail(const char *message);
#endif
