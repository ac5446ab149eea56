/* Matrices in a GPU's memory, and the arithmetic that cuBLAS does on them. A vector is a matrix of one row. */

#pragma once

#include "base/real.h"

/* It is stored by columns, unless it is transposed. */
typedef struct {
  Real *data;
  int rows, columns, stride;
  _Bool is_transposed;
} Matrix;

void await_device(void);

Matrix transposed(Matrix it);

/* `to = factor * left * right + kept * to`. Without a right factor, the left one stands alone. */
void multiply_add(Real factor, Matrix left, const Matrix *right, Real kept, Matrix to);

/* A new matrix without gaps, which holds the product. Free it with `gpu_free_device`. */
Matrix new_product(Matrix left, const Matrix *right);

/* The sum of the products of the elements of `weights` with those of the product. */
Real weigh(Matrix weights, Matrix left, const Matrix *right);
