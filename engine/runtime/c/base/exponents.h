/* The model of `frexp`, in terms of any library's functions. */

#pragma once

#include "base/names.h"

#define MODEL_OF_FREXP(Real, name, ilogb, ldexp)                                                                       \
  Real MODEL(name)(Real x, int *exponent) {                                                                            \
    *exponent = x == 0 || !__builtin_isfinite(x) ? 0 : ilogb(x) + 1;                                                   \
    return ldexp(x, -*exponent);                                                                                       \
  }
