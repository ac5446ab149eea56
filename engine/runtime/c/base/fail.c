/* Stops a program on a CPU. */

#include "base/fail.h"

#include <stdio.h>
#include <stdlib.h>

COLD _Noreturn void fail(const char *message) { stop_with("%s", message); }
