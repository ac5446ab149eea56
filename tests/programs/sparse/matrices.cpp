// The header's Jacobians and Hessians agree with central differences, and none of these loops stays dense.
// flags: -std=c++17 -Werror -I/usr/include/eigen3
#include "sparse_check.h"
#include <Eigen/SparseCore>

static double chain(const double *x) {
  double sum = 0;
  for (int i = 0; i + 1 < size; i++)
    sum += pow(x[i + 1] - x[i], 4) + sin(x[i]);
  return sum;
}

static void band(const double *x, double *r) {
  for (int i = 0; i < size; i++)
    r[i] = (i > 0 ? x[i - 1] : 0) - x[i] * x[i] + (i + 1 < size ? exp(x[i + 1]) : 0);
}

static void patterns_and_refills() {
  std::vector<double> x = point();
  auto hessian = enzyme::sparse_hessian(chain, x);
  CHECK(hessian.values().size() == size_t(3 * size - 2));
  compare_hessian(hessian, chain, x);
  x[4] = x[5];
  CHECK(enzyme::refill_hessian(hessian, chain, x));
  compare_hessian(hessian, chain, x);
  // An entry that only happens to be zero has its place from the start.
  CHECK(enzyme::sparse_hessian(chain, x).columns() == hessian.columns());

  const auto jacobian = enzyme::sparse_jacobian(band, x, size);
  compare_jacobian(jacobian, band, x);
  const Eigen::SparseMatrix<double> copy =
      jacobian.map<Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>>>();
  CHECK(copy.nonZeros() == 3 * size - 2);
  CHECK_CLOSE(copy.coeff(2, 3), exp(x[3]), 1e-14);
}

static void contacts_that_come_and_go() {
  auto contact = [](const double *x) {
    double sum = 0;
    for (int i = 0; i < size; i++)
      if (x[i] > 1)
        sum += pow(x[i] - x[(i + 5) % size], 3);
    return sum;
  };
  std::vector<double> x(size, 0.5);
  auto hessian = enzyme::sparse_hessian(contact, x);
  CHECK(hessian.values().empty());
  x[2] = 2;
  CHECK(!enzyme::refill_hessian(hessian, contact, x));
  CHECK(hessian.values().size() == 4);
  compare_hessian(hessian, contact, x);
  x[2] = 0.25;
  CHECK(enzyme::refill_hessian(hessian, contact, x));
  compare_hessian(hessian, contact, x);
}

static void meshes_and_graphs() {
  struct Vec { double x, y, z; };
  const std::vector<std::array<int, 3>> faces = {{0, 1, 2}, {2, 3, 0}, {1, 1, 3}, {3, 2, 1}};
  check_hessian([&](const double *x) {
    double sum = 0;
    for (const auto &[a, b, c] : faces) {
      const Vec *at = reinterpret_cast<const Vec *>(x), p = at[a], q = at[b], r = at[c];
      sum += sqrt(1 + pow((q.x - p.x) * (r.y - p.y) - q.z * r.z * p.z, 2));
    }
    for (int i = 0; i < size; i++)
      sum += cos(x[i]);
    return 0.5 * sum;
  });
  check_hessian([&](const double *x) {
    double sum = 0;
    for (const auto &face : faces) {
      const Eigen::Map<const Eigen::Vector3d> p(x + 3 * face[0]), q(x + 3 * face[2]);
      sum += pow((p - q).norm() - 1, 2);
    }
    return sum;
  });

  const std::vector<int> starts = {0, 2, 2, 5, 6}, neighbours = {1, 7, 2, 9, 9, 0};
  check_hessian([&](const double *x) {
    double sum = 0;
    for (size_t node = 0; node + 1 < starts.size(); node++) {
      const double own = x[node];
      for (int k = starts[node]; k < starts[node + 1]; k++)
        sum += own * own * sin(x[neighbours[k]]);
    }
    return sum;
  });
  check_jacobian([&](const double *x, double *r) {
    for (size_t node = 0; node + 1 < starts.size(); node++) {
      double product = x[node];
      for (int k = starts[node]; k < starts[node + 1]; k++)
        product = product * x[neighbours[k]] + 1;
      r[node] = sin(product);
    }
  });
}

static void grids_and_hubs() {
  check_hessian([width = size / 3](const double *x) {
    double sum = 0;
    for (int i = 1; i < size / width; i++)
      for (int j = 1; j < width; j++)
        sum += sqrt(1 + pow(x[i * width + j] - x[i * width + j - 1], 2) + pow(x[(i - 1) * width + j], 2));
    return sum;
  });
  check_hessian([](const double *x) {
    double sum = 0;
    for (int i = 1; i < size; i++)
      sum += exp(x[0] * x[i]);
    return sum;
  });
}

static void outputs_that_are_added_to_and_overwritten() {
  check_jacobian([](const double *x, double *r) {
    std::fill(r, r + size, 0.0);
    for (int i = 0; i < size; i++) {
      const double flux = x[i] * x[i * i % size];
      r[i] += flux;
      r[i] += sin(flux);
      r[i * i % size] -= flux;
    }
    r[0] = x[0] * x[0];
    r[size - 1] = 0;
  });
}

static void single_precision() {
  const std::array<float, 3> x = {1, 2, 3};
  const auto hessian = enzyme::sparse_hessian([](const float *x) { return x[0] * x[2] * x[2]; }, x);
  CHECK(hessian(0, 2) == 6 && hessian(2, 2) == 2 && hessian(1, 1) == 0);
}

int main() {
  patterns_and_refills();
  contacts_that_come_and_go();
  meshes_and_graphs();
  grids_and_hubs();
  outputs_that_are_added_to_and_overwritten();
  single_precision();
}
