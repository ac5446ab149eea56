/* Formulas of complex `Real`s that other models use. */

#pragma once

#include "base/real.h"

#include <complex.h>

#define Complex Real complex

Complex F(attach_both)(Complex value, Complex formula);
Complex F(product)(Complex x, Complex y);
Complex F(as_cexp)(Complex z);
