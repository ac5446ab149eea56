/* What the models of decompositions share with the other models. */

#pragma once

#include "base/marks.h"
#include "base/names.h"
#include "base/real.h"
#include "libraries/blas/views.h"

#define ATTACH F(PUBLIC(attach))
#define DETACH F(PUBLIC(detach))

/* A new matrix of zeros. The caller frees its `at`, as it does that of a copy. */
View blank(long rows, long columns);

View copied(View view);
