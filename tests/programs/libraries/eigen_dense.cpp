// Eigen's products, factorisations and array mathematics, with its SIMD code on.
// flags: -I/usr/include/eigen3
// levels: -O0 -O2
#include <Eigen/Dense>
#include "gradient_check.h"

using namespace Eigen;

template <typename Matrix> static Matrix well_conditioned(const double *x, int n, int size) {
  Matrix a(size, size);
  for (int i = 0; i < size * size; i++)
    a(i) = 0.3 * x[i % n] * x[(i / n + 1) % n] + 3 * (i % (size + 1) == 0);
  return a;
}

static double fixed(double *x, int n) {
  const Matrix4d a = well_conditioned<Matrix4d>(x, n, 4);
  const Map<Vector4d> b(x + 4);
  return (a.inverse() * b).sum() + (a * a.transpose()).llt().solve(b).norm() + 0.01 * a.determinant() + a.householderQr().solve(b)(2);
}
CHECK_GRADIENT(fixed)

static double dynamic(double *x, int n) {
  const MatrixXd a = well_conditioned<MatrixXd>(x, n, 3 * n), square = a * a.transpose();
  const VectorXd b = Map<VectorXd>(x, n).replicate(3, 1);
  return square.llt().solve(b).sum() + a.partialPivLu().solve(b).squaredNorm() + a.householderQr().solve(b)(1) + a.inverse()(2, 3);
}
CHECK_GRADIENT(dynamic)

static double arrays(double *x, int n) {
  Map<ArrayXd> a(x, n);
  const ArrayXd b = a.exp() + a.abs().log() * a.square().sqrt() + a.abs().pow(a) + a.tanh() * a.sin() + a.max(0.5) * a.floor();
  a = (a > 0).select(b, a.inverse());
  return b.maxCoeff() * b.mean();
}
CHECK_GRADIENT(arrays)

static double float_arrays(double *x, int n) {
  const ArrayXf a = Map<ArrayXd>(x, n).cast<float>();
  return 0.1 * (a.exp() + a.abs().log() * a.cos() + a.abs().sqrt() + a.tanh() * a.sin() + a.abs().rsqrt()).sum();
}
CHECK_FLOAT_GRADIENT(float_arrays)

int main() {}
