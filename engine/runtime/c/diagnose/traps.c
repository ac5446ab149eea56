/* `--enzyme-trap-nan`. Stops the program at the first product with a partial derivative that the engine finds
 * spoilt, and prints its operands. */

#include "base/fail.h"
#include "base/names.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

static COLD _Noreturn void stop_at(const char *message, _Bool is_reverse, double derivative, double partial,
                                   double result, size_t count, double first, double second, double third,
                                   double fourth) {
  const double operands[] = {first, second, third, fourth};
  char note[256] = "", *end = note;
  for (size_t index = 0; index < count; index++)
    end += sprintf(end, "%s%.17g",
                   index       ? ", "
                   : count > 1 ? "note: its operands are "
                               : "note: its operand is ",
                   operands[index]);
  if (count)
    sprintf(end, ", and its value is %.17g\n", result);
  stop_with("%s\n%snote: the %s %g meets the partial derivative %g", message, note, is_reverse ? "adjoint" : "tangent",
            derivative, partial);
}

/* `count` says how many of the operands there are. */
ROLE(Passive)
INLINE void PUBLIC(passive_trap)(_Bool is_spoilt, const char *message, _Bool is_reverse, double derivative,
                                 double partial, size_t count, double result, double first, double second, double third,
                                 double fourth) {
  if (UNLIKELY(is_spoilt))
    stop_at(message, is_reverse, derivative, partial, result, count, first, second, third, fourth);
}
