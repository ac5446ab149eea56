/* The derivatives of `lgamma`: `polygamma(0, x)` is the first. */

#pragma once

#include "base/names.h"

/* Reflects a negative argument, steps a small one up, and sums the asymptotic series. */
PURE long double PUBLIC(polygammal)(int n, long double x);

PURE double PUBLIC(polygamma)(int n, double x);
