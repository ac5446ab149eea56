/* Ends loans. That takes no more than forgetting them, since the tags of their floats are true all along: a shadow that
 * no loop changes any more is a row of ordinary cells. */

#include "tags/loans.h"

ROLE(Passive)
NOINLINE _Bool PUBLIC(passive_end_loans)(Loans *loans, uintptr_t start, size_t size, uintptr_t around,
                                         size_t size_around) {
  size_t kept = 0;
  _Bool is_near = 0;
  for (size_t index = 0; index < loans->count; index++) {
    const Range range = loans->all[index].range;
    if (overlaps(range, (Range){start, start + size}))
      continue;
    is_near |= overlaps(range, (Range){around, around + size_around});
    if (kept++ != index)
      loans->all[kept - 1] = loans->all[index];
  }
  loans->count = kept;
  return is_near;
}
