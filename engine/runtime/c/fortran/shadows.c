/* Adapts the shadows that a Fortran caller passes. A derivative indexes a shadow by its primal's strides. So a
 * shadow with other strides is copied into a block that has those, and copied back afterwards. */

#include "base/fail.h"
#include "base/names.h"
#include "fortran/descriptors.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

NOINLINE Descriptor *PUBLIC(fortran_lend)(const Descriptor *primal, Descriptor *shadow, const char *message) {
  if (!primal || !primal->base)
    return shadow;
  _Bool fits = shadow && shadow->base && shadow->rank == primal->rank && shadow->size == primal->size, is_alike = 1;
  int64_t low = 0, high = primal->size;
  for (unsigned axis = 0; fits && axis < primal->rank; axis++) {
    const Dimension own = primal->dimensions[axis];
    fits = own.extent == shadow->dimensions[axis].extent;
    is_alike &= own.stride == shadow->dimensions[axis].stride;
    *(own.stride < 0 ? &low : &high) += (own.extent - 1) * own.stride;
  }
  if (!fits)
    stop_with("%s", message);
  if (is_alike || !count_of(primal))
    return shadow;
  const size_t header = sizeof(Descriptor) + (primal->rank + 1) * sizeof(Dimension);
  Descriptor *lent = (Descriptor *)allocate(header + high - low);
  *lent = *primal;
  take_shape(lent, primal);
  lent->base = (char *)lent + header - low;
  for (int64_t number = 0; number < count_of(primal); number++)
    memcpy(lent->base + offset_of(lent, number), shadow->base + offset_of(shadow, number), lent->size);
  return lent;
}

NOINLINE void PUBLIC(fortran_give_back)(Descriptor *lent, const Descriptor *shadow) {
  if (lent == shadow)
    return;
  for (int64_t number = 0; number < count_of(shadow); number++)
    memcpy(shadow->base + offset_of(shadow, number), lent->base + offset_of(lent, number), lent->size);
  free(lent);
}
