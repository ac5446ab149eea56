/* Stops the program where a model cannot do what flang would. */

#include "fortran/stops.h"

#include "base/fail.h"
#include "base/names.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

/* The engine fills in the place. */
ROLE(Passive)
COLD _Noreturn void PUBLIC(passive_fortran_stop)(const char *place, const char *text) {
  stop_with("%s: error: a derivative cannot follow this Fortran code: %s [E212]", place ? place : "enzyme-cc", text);
}

INLINE void expect(_Bool condition, const char *text) {
  if (UNLIKELY(!condition))
    PUBLIC(passive_fortran_stop)(NULL, text);
}

/* Gives a bound procedure its host's variables. */
INLINE void PUBLIC(fortran_bind)(void **variable, void *host) {
  expect(!*variable || *variable == host, "it passes an internal procedure that another call of its host has passed");
  *variable = host;
}
