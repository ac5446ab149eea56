// Eigen's sparse matrices: assembly, products and a factorisation.
// flags: -I/usr/include/eigen3
// levels: -O2
#include <Eigen/Sparse>
#include "gradient_check.h"

static double chain(double *x, int n) {
  std::vector<Eigen::Triplet<double>> entries;
  for (int i = 0; i < n; i++) {
    entries.emplace_back(i, i, 3 + x[i]);
    entries.emplace_back(i, (i + 3) % n, x[i] * x[0]);
  }
  Eigen::SparseMatrix<double> a(n, n);
  a.setFromTriplets(entries.begin(), entries.end());
  const Eigen::SparseMatrix<double> square = a.transpose() * a;
  const Eigen::VectorXd b = a * Eigen::Map<Eigen::VectorXd>(x, n);
  return Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>(square).solve(b).sum();
}
CHECK_GRADIENT(chain)

int main() {}
