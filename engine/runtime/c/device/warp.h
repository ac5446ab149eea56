/* What the lanes of a warp compute together. */

#pragma once

#include "base/names.h"
#include "device/hardware.h"

#define DECLARE_FOR(Real)                                                                                              \
  /* Sums over `width` neighbouring lanes. That is a power of two, and all those lanes take part. */                   \
  Real sum_##Real(Lanes mask, Real term, unsigned width);                                                              \
  Real PUBLIC(exchange_idx_##Real)(Lanes, Real, int, int), PUBLIC(exchange_up_##Real)(Lanes, Real, int, int),          \
      PUBLIC(exchange_down_##Real)(Lanes, Real, int, int), PUBLIC(exchange_bfly_##Real)(Lanes, Real, int, int);

DECLARE_FOR(float)
DECLARE_FOR(double)
