/* The type `Real`, for files that are compiled once for each precision. `build/bundles.rs` defines `REAL_BYTES`. */

#pragma once

#include "abi/kinds.h"
#include "base/names.h"

#if REAL_BYTES == 4
#define Real float
#define REAL_KIND SINGLE_NUMBER
#define SUFFIX f
#elif REAL_BYTES == 8
#define Real double
#define REAL_KIND DOUBLE_NUMBER
#define SUFFIX
#elif REAL_BYTES == 16
#define Real long double
#define SUFFIX l
#else
#error "REAL_BYTES must be 4, 8 or 16"
#endif

/* The name with libm's suffix for `Real`. */
#define F(name) JOIN(name, SUFFIX)
