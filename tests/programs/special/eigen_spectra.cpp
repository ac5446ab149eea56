// Eigen's eigenvalues and singular values, where its iterations end at once, and where values meet.
// flags: -I/usr/include/eigen3
// levels: -O1
// shadows: auto

// Values that meet are moved apart, which costs half of the digits.
#define TOLERANCE 2e-5
#include "eigen.h"

template <class Matrix> static double logarithm(const Matrix &a) {
  const SelfAdjointEigenSolver<Matrix> solver(a);
  const Matrix &v = solver.eigenvectors();
  return weighed((v * solver.eigenvalues().array().log().matrix().asDiagonal() * v.transpose()).eval());
}

template <class Matrix> static double rotation_and_energy(const Matrix &a) {
  const JacobiSVD<Matrix> svd(a, ComputeFullU | ComputeFullV);
  return weighed((svd.matrixU() * svd.matrixV().transpose()).eval()) + svd.singularValues().array().cube().sum();
}

static double least_squares(const MatrixXd &a, const VectorXd &b) {
  return weighed(JacobiSVD<MatrixXd>(a.leftCols(2), ComputeThinU | ComputeThinV).solve(b).eval());
}

AT_SPECIAL_MATRICES(fixed_logarithm, Matrix3d, logarithm(a))
AT_SPECIAL_MATRICES(dynamic_logarithm, MatrixXd, logarithm(a))
AT_SPECIAL_MATRICES(fixed_rotation, Matrix3d, rotation_and_energy(a))
AT_SPECIAL_MATRICES(dynamic_rotation, MatrixXd, rotation_and_energy(a) + least_squares(a, b))
