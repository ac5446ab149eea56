// Matrices at which Eigen takes shortcuts, and sums of what it computes from them.
#include "special_points.h"
#include <Eigen/Dense>

using namespace Eigen;

template <class Result> static double weighed(const Result &result) {
  double sum = 0;
  for (Index j = 0; j < result.cols(); j++)
    for (Index i = 0; i < result.rows(); i++)
      sum += (1 + 0.3 * i - 0.17 * j * j) * result(i, j);
  return sum;
}

// A matrix in columns, and then a vector.
#define IDENTITY 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 0
#define DIAGONAL 2, 0, 0, 0, 4, 0, 0, 0, 3, 0, 0, 0
#define TWO_EQUAL 2, 0, 0, 0, 2, 0, 0, 0, 5, 1, 1, 1
#define BANDED 2, -1, 0, -1, 2, -1, 0, -1, 2, 0, 0, 1
#define FULL 4, 1, 0.5, 1.2, 3, -0.7, 0.3, -0.9, 5, 1, -2, 0.5

#define AT_SPECIAL_MATRICES(name, Square, expression)                                             \
  static double name(const double *x) {                                                           \
    const Square a = Map<const Matrix3d>(x);                                                      \
    const Matrix<double, Square::RowsAtCompileTime, 1> b = Map<const Vector3d>(x + 9);            \
    return expression;                                                                            \
  }                                                                                               \
  CHECK_AT(name, 12, IDENTITY, DIAGONAL, TWO_EQUAL, BANDED, FULL)

int main() { return wrong_derivatives; }
