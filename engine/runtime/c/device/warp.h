/* The lanes of a warp. */

#pragma once

#include "base/names.h"

/* Sums over `width` neighbouring lanes. That is a power of two, and all those lanes take part. */
float sum_float(unsigned mask, float term, unsigned width);
double sum_double(unsigned mask, double term, unsigned width);
enum { WARP = 32 };

static INLINE inline unsigned own_lane(void) { return __nvvm_read_ptx_sreg_laneid(); }
