/* Perturbation theory for eigenvalues and singular values. `order` says how many orders of derivatives must be
 * exact. */

#pragma once

#include "base/names.h"
#include "base/real.h"
#include "libraries/blas/views.h"

/* A copy without derivatives. */
View constant_copy(View view);

/* A whole matrix whose value is zero, and whose derivatives are the view's. */
View perturbation_of(View view);

void attach_all(View to, View values, View formulas);

static INLINE inline Real over(Real number, Real gap) { return gap == 0 ? 0 : number / gap; }

/* `change` is the perturbation of a symmetric matrix. */
void follow_eigenvalues(View change, View values, View vectors, _Bool wants_vectors, int order);

void follow_singular_values(View change, View values, View u, View v, _Bool wants_vectors, int order);
