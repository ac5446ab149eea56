// The likelihood of a Gaussian process by Eigen, for the processor at hand: products and a Cholesky factor of 256 rows.
#include "check.h"
#include <Eigen/Dense>

enum { POINTS = 256, INPUTS = 3 };

static const Eigen::MatrixXd features = Eigen::MatrixXd::Random(POINTS, POINTS) / 16;

static double likelihood(const double *x) {
  const Eigen::MatrixXd scaled = features * (x[0] * Eigen::MatrixXd::Identity(POINTS, POINTS) + x[1] * features);
  Eigen::MatrixXd covariance = scaled * scaled.transpose();
  covariance.diagonal().array() += x[2];
  const Eigen::LLT<Eigen::MatrixXd> factor(covariance);
  // The solver skips the entries that are zero.
  Eigen::VectorXd observed = features.col(0);
  observed.head(POINTS / 2).setConstant(x[0] - 1);
  return observed.dot(factor.solve(observed)) + 2 * factor.matrixLLT().diagonal().array().log().sum();
}

static void gradient(const double *x, double *dx) { __enzyme_autodiff((void *)likelihood, enzyme_dup, x, dx); }

int main() {
  const char *const names[INPUTS] = {"scale", "mixing", "noise"};
  double x[INPUTS] = {1, 0.5, 0.1};
  const Problem problem{likelihood, gradient, INPUTS, names, 1e-5, 1e-6};
  return check(&problem, x);
}
