/* Products and solutions of any views. */

#pragma once

#include "libraries/blas/numbers.h"
#include "libraries/blas/orders.h"
#include "libraries/blas/views.h"

_Bool is_in_columns(View view);

/* The transpose of `expand`: adds `factor` times a whole matrix to the elements that `to` stores. */
void fold(View to, Scalar factor, View from);

/* Adds to `c` a product, or only `a` if there is no `b`. */
void multiply(Worker worker, Scalar alpha, View a, View b, View c);

/* Multiplies in place by a triangle, or by its inverse. */
void apply(Worker worker, enum Operation operation, Scalar alpha, View triangle, View b);
