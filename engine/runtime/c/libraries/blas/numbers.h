/* The numbers of one of BLAS's four precisions, and the names that belong to it. `build/bundles.rs` defines `LETTER`
 * and `IS_COMPLEX`, and `IS_MODEL` for the bundles of models. */

#pragma once

#include "base/names.h"
#include "base/real.h"

#define OWN(name) JOIN(PUBLIC(), JOIN(LETTER, blas_##name))

#if IS_COMPLEX
typedef Real _Complex Scalar;
#define SCALAR_OF(real, imaginary) __builtin_complex((Real)(real), (Real)(imaginary))
#define CONJUGATE(number) (~(Scalar)(number))
#else
typedef Real Scalar;
#define SCALAR_OF(real, imaginary) (real)
#define CONJUGATE(number) (number)
#endif

/* Vectors and unrolling would only make it slower to compile. */
#define SCALAR_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
