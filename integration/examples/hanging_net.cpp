// A square net of springs hangs from its four corners. Newton's method finds its shape, with a sparse Hessian
// that the compiler derives from the energy alone.
//
//   enzyme-cc -O2 -I/usr/include/eigen3 hanging_net.cpp
#include <Eigen/SparseCholesky>
#include <cstdio>
#include <enzyme/enzyme>
#include <enzyme/sparse>

using Eigen::Vector3d;
using Eigen::VectorXd;

constexpr int side = 40;
constexpr double spacing = 1.0 / (side - 1), stiffness = 50, anchoring = 1e4, weight = 1.0 / (side * side);

struct Net {
  struct Spring {
    int from, to;
  };
  std::vector<Spring> springs;
  std::vector<int> corners = {0, side - 1, side *(side - 1), side *side - 1};
  VectorXd flat = VectorXd::Zero(3 * side * side);

  Net() {
    for (int node = 0; node < side * side; node++) {
      const int row = node / side, column = node % side;
      flat.segment<3>(3 * node) = spacing * Vector3d(row, column, 0);
      if (column + 1 < side)
        springs.push_back({node, node + 1});
      if (row + 1 < side)
        springs.push_back({node, node + side});
    }
  }

  // The energy. The springs are short enough to be taut from the start.
  double operator()(const double *x) const {
    const auto place = [](const double *all, int node) { return Eigen::Map<const Vector3d>(all + 3 * node); };
    double energy = 0;
    for (const Spring &spring : springs)
      energy += 0.5 * stiffness * std::pow((place(x, spring.to) - place(x, spring.from)).norm() - 0.9 * spacing, 2);
    for (int corner : corners)
      energy += 0.5 * anchoring * (place(x, corner) - place(flat.data(), corner)).squaredNorm();
    for (int node = 0; node < side * side; node++)
      energy += weight * x[3 * node + 2];
    return energy;
  }
};

int main() {
  using Rows = Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>>;
  const Net net;
  const auto energy = [&](const VectorXd &x) { return net(x.data()); };
  VectorXd x = net.flat;
  enzyme::SparseMatrix<double> hessian = enzyme::sparse_hessian(net, x);
  Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> solver;
  solver.analyzePattern(hessian.map<Rows>());
  std::printf("%d unknowns, %zu entries\n", int(x.size()), hessian.values().size());

  for (int step = 0; step < 100; step++) {
    const VectorXd slope = enzyme::gradient(energy, x);
    std::printf("step %2d: energy %.9f, force %.1e\n", step, energy(x), slope.norm());
    if (slope.norm() < 1e-7) {
      std::printf("At rest, the middle hangs %.4f below the corners.\n", -x[3 * (side + 1) * (side / 2) + 2]);
      return 0;
    }
    if (!enzyme::refill_hessian(hessian, net, x))
      solver.analyzePattern(hessian.map<Rows>());
    // Slack springs make the Hessian indefinite. A shift that fades with the force keeps each step downhill.
    for (double shift = 1e-2 * slope.norm();; shift *= 4) {
      solver.setShift(shift);
      solver.factorize(hessian.map<Rows>());
      const VectorXd next = x - solver.solve(slope);
      if (solver.vectorD().minCoeff() > 0 && energy(next) <= energy(x) + 1e-12) {
        x = next;
        break;
      }
    }
  }
  return 1;
}
