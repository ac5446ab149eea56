/* Bessel's functions. `derivative` says how often each is differentiated by its order. */

#pragma once

#include "base/names.h"

#define DECLARE_BESSEL(name)                                                                                           \
  PURE double PUBLIC(name)(int derivative, double order, double x);                                                    \
  PURE long double PUBLIC(name##l)(int derivative, long double order, long double x);

DECLARE_BESSEL(bessel_j)
DECLARE_BESSEL(bessel_y)
DECLARE_BESSEL(bessel_i)
DECLARE_BESSEL(bessel_k)
DECLARE_BESSEL(scaled_bessel_i)
DECLARE_BESSEL(scaled_bessel_k)
