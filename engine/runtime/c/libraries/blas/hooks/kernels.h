/* The product that the models of decompositions call. It is a routine with a hook of its own. */

#pragma once

#include "base/real.h"
#include "libraries/blas/numbers.h"

#if !IS_COMPLEX
/* c += alpha a b, for whole matrices in the `STRIDED` spelling. */
void OWN(strided_product)(long m, long n, long k, const Real *alpha, Real *a, long a_down, long a_across, long a_part,
                          long a_rest, Real *b, long b_down, long b_across, long b_part, long b_rest, Real *c,
                          long c_down, long c_across, long c_part, long c_rest);
#endif
