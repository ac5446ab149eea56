// Each of Eigen's kernels, on matrices that are large enough to reach it, with zero entries among them.
// flags: -I/usr/include/eigen3 -march=native
// levels: -O1
// shadows: auto
#include "eigen.h"

enum { N = 12 };
using InRows = Matrix<double, Dynamic, Dynamic, RowMajor>;

static double kernels(const double *x) {
  const MatrixXd a = Map<const MatrixXd>(x, N, N);
  const InRows b = Map<const InRows>(x + 7, N, N);
  const VectorXd v = Map<const VectorXd>(x + 3, N);
  MatrixXd c = x[0] * a * b, triangle = a + 4 * MatrixXd::Identity(N, N);
  c.noalias() += a.triangularView<UnitUpper>() * b;
  c.noalias() += a * b.selfadjointView<Upper>();
  c.selfadjointView<Lower>().rankUpdate(a, 0.5);
  triangle.triangularView<Lower>().solveInPlace(c);
  triangle.triangularView<Upper>().solveInPlace<OnTheRight>(c);
  const VectorXd w = a * v + b * v + triangle.triangularView<Upper>().solve(v);
  return weighed(c) + weighed(w);
}
SUBJECT_WITHIN(kernels, N * N + 7, -INFINITY, INFINITY, 1e-6)

static __attribute__((constructor)) void check_kernels() {
  double x[N * N + 7];
  for (int i = 0; i < N * N + 7; i++)
    x[i] = (i * i % 7 - 2) * 0.25;
  check_at(&subject_kernels, x);
}
