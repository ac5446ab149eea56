/* Models of flang's runtime, which has no bitcode. Each is named after the function that it stands for, and takes
 * that function's arguments after those that the engine adds. They are linked only into Fortran code. */

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../names.h"

#define FORTRAN(name) INLINE PUBLIC(fortran_##name)
#define HELPER static inline INLINE

/* The engine fills in the place. */
__attribute__((noinline, cold)) _Noreturn void PASSIVE(fortran_stop)(const char *place, const char *text) {
  fprintf(stderr, "%s: error: a derivative cannot follow this Fortran code: %s [E212]\n", place ? place : "enzyme-cc",
          text);
  abort();
}

HELPER void expect(_Bool condition, const char *text) {
  if (UNLIKELY(!condition))
    PASSIVE(fortran_stop)(NULL, text);
}

#include "descriptors.h"

#include "lifetimes.h"
#include "moves.h"
#include "shadows.h"
#include "sums.h"
