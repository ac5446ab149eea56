/* The linear steps in which the verbs state their tangents. In the formulas, a prime marks a shadow. */

#pragma once

#include "libraries/blas/call.h"
#include "libraries/blas/numbers.h"
#include "libraries/blas/views.h"

/* A copy is in rows if its original is, and else in columns, so that both are read in order. */
Matrix copy_of(Call *call, View view);

/* The matrix's value, as the reverse sweep can read it: a copy, unless the original stays intact. */
View kept(Call *call, Matrix matrix);

/* The value a b, as a constant. */
Matrix product(Call *call, Matrix a, Matrix b);

/* c' = beta c' */
void rescale(Call *call, Matrix c, Scalar beta);

/* A zeroed shadow of the rule's own. */
Matrix temporary(Call *call, long rows, long columns);

/* c' += alpha a' b, or alpha a' without a `b` */
void add_term(Call *call, Matrix c, Scalar alpha, Matrix a, const Matrix *b);

/* c' += alpha (a' b + a b') */
void add_terms(Call *call, Matrix c, Scalar alpha, Matrix a, Matrix b);

/* c' += weight' a b, or weight' a without a `b`. Under a weight of zero, the operands need not have been set. */
void add_weighed(Call *call, Matrix c, Matrix weight, Matrix a, const Matrix *b);

/* x' is not defined: NaN in forward mode, and in reverse mode a stop if it is needed. */
void leave_undefined(Call *call, Matrix x);

/* x' = alpha triangle x' */
void multiply_by(Call *call, Matrix x, Scalar alpha, Matrix triangle);

/* x' = triangle \ x' */
void divide_by(Call *call, Matrix x, Matrix triangle);

/* Exchanges the rows of x' as the pivots say. */
void permute(Call *call, Matrix x, const int *pivots, long count, _Bool is_backwards);

/* x' = the Fourier transform of the columns of x' */
void transform(Call *call, Matrix x, _Bool is_inverse);
