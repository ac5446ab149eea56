// Checks the matrices of <enzyme/sparse> against central differences, and against dense derivatives.
#include "../check.h"
#include <array>
#include <cmath>
#include <enzyme/sparse>

inline int size = 12;

inline std::vector<double> point() {
  std::vector<double> x(size);
  for (int i = 0; i < size; i++)
    x[i] = sin(1.7 * i + 0.3);
  return x;
}

inline void check_order(const enzyme::SparseMatrix<double> &matrix) {
  for (size_t row = 0; row < matrix.rows(); row++)
    for (int at = matrix.offsets()[row] + 1; at < matrix.offsets()[row + 1]; at++)
      CHECK(matrix.columns()[at - 1] < matrix.columns()[at]);
}

template <class F> void compare_hessian(const enzyme::SparseMatrix<double> &hessian, F &&f, std::vector<double> x) {
  check_order(hessian);
  const double step = 1e-4;
  auto near = [&](int row, int col, double down, double across) {
    std::vector<double> moved = x;
    moved[row] += down * step, moved[col] += across * step;
    return down * across * f(moved.data()) / (4 * step * step);
  };
  for (int i = 0; i < size; i++)
    for (int j = 0; j < size; j++)
      CHECK_CLOSE(hessian(i, j), near(i, j, 1, 1) + near(i, j, 1, -1) + near(i, j, -1, 1) + near(i, j, -1, -1), 1e-5);
}

template <class F> void compare_jacobian(const enzyme::SparseMatrix<double> &jacobian, F &&f, std::vector<double> x) {
  check_order(jacobian);
  auto output = [&](int row) {
    std::vector<double> r(size);
    f(x.data(), r.data());
    return r[row];
  };
  for (int i = 0; i < size; i++)
    for (int j = 0; j < size; j++)
      CHECK_CLOSE(jacobian(i, j), CENTRAL_DIFFERENCE(output(i), x[j]), 1e-7);
}

template <class F> void outputs_of(F *f, const double *x, double *r) { (*f)(x, r); }
template <class F> double energy_of(F *f, const double *x) { return (*f)(x); }
template <class F> void gradient_of(F *f, const double *x, double *r) {
  __enzyme_autodiff_void((void *)energy_of<F>, enzyme_const, f, x, r);
}

template <auto Map, class F> void compare_dense(const enzyme::SparseMatrix<double> &matrix, F &f) {
  for (int j = 0; j < size; j++) {
    std::vector<double> x = point(), dx(size), r(size), dr(size);
    dx[j] = 1;
    __enzyme_fwddiff_void((void *)Map, enzyme_const, &f, x.data(), dx.data(), r.data(), dr.data());
    for (int i = 0; i < size; i++)
      CHECK_CLOSE(matrix(i, j), dr[i], 1e-12);
  }
}

template <class F> void check_hessian(F f) {
  const auto hessian = enzyme::sparse_hessian(f, point());
  compare_dense<gradient_of<F>>(hessian, f);
  compare_hessian(hessian, f, point());
}

template <class F> void check_jacobian(F f) {
  const auto jacobian = enzyme::sparse_jacobian(f, point(), size);
  compare_dense<outputs_of<F>>(jacobian, f);
  compare_jacobian(jacobian, f, point());
}
