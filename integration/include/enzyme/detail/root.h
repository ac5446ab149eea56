// The derivative of a root, by the implicit function theorem.
//
// The solver runs without derivatives. Its result then takes Newton steps whose values are zero, and whose derivatives
// are those of the residual. Each step makes one more order of derivative exact.
#ifndef ENZYME_CC_DETAIL_ROOT_H
#define ENZYME_CC_DETAIL_ROOT_H

#include "derivatives.h"

namespace enzyme {
namespace detail {

template <class T> __attribute__((enzyme_inactive, const)) T detached(T value) { return value; }

template <class Solve> __attribute__((enzyme_inactive)) auto solved(Solve &solve) { return detail::copy_of(solve()); }

[[noreturn]] inline void stop_root(const char *why) {
  std::fprintf(stderr, "enzyme::root: %s\n", why);
  std::abort();
}

/// Zeros that have the derivatives of the residual.
template <class Residual, class X> X slope_of(Residual &residual, const X &x) {
  const auto value = detail::copy_of(residual(x));
  if (detail::size_of(value) != detail::size_of(x))
    detail::stop_root("the residual and the root differ in size");
  return tabulate<X>(detail::size_of(x), [&](std::size_t i) {
    const Scalar<X> coordinate = detail::data_of(value)[i];
    return coordinate - detail::detached(coordinate);
  });
}

/// A constant matrix, in its factors from Gaussian elimination with partial pivoting.
template <class T> class Factors {
public:
  explicit Factors(const Matrix<T> &matrix) : n_(matrix.rows()), lu_(n_, n_), rows_(n_) {
    for (std::size_t i = 0; i < n_; i++) {
      rows_[i] = i;
      for (std::size_t j = 0; j < n_; j++)
        lu_(i, j) = detail::detached(matrix(i, j));
    }
    for (std::size_t k = 0; k < n_; k++)
      eliminate(k);
  }

  template <class X> X solve(const X &b) const {
    X solution = tabulate<X>(n_, [&](std::size_t i) { return detail::data_of(b)[rows_[i]]; });
    T *const y = detail::data_of(solution);
    for (std::size_t i = 0; i < n_; i++)
      for (std::size_t j = 0; j < i; j++)
        y[i] -= lu_(i, j) * y[j];
    for (std::size_t i = n_; i-- > 0; y[i] /= lu_(i, i))
      for (std::size_t j = i + 1; j < n_; j++)
        y[i] -= lu_(i, j) * y[j];
    return solution;
  }

private:
  void eliminate(std::size_t k) {
    const auto size = [&](std::size_t i) { return lu_(i, k) < 0 ? -lu_(i, k) : lu_(i, k); };
    std::size_t pivot = k;
    for (std::size_t i = k + 1; i < n_; i++)
      pivot = size(i) > size(pivot) ? i : pivot;
    if (!(size(pivot) > 0))
      detail::stop_root("the Jacobian of the residual is singular at the root");
    std::swap(rows_[k], rows_[pivot]);
    for (std::size_t j = 0; j < n_; j++)
      std::swap(lu_(k, j), lu_(pivot, j));
    for (std::size_t i = k + 1; i < n_; i++) {
      const T factor = lu_(i, k) /= lu_(k, k);
      for (std::size_t j = k + 1; j < n_; j++)
        lu_(i, j) -= factor * lu_(k, j);
    }
  }

  std::size_t n_;
  Matrix<T> lu_;
  std::vector<std::size_t> rows_;
};

template <class X> X detached_point(const X &x) {
  return tabulate<X>(detail::size_of(x), [&](std::size_t i) { return detail::detached(detail::data_of(x)[i]); });
}

} // namespace detail

/// What `solve()` returns: a number or a container `x` with `residual(x) == 0`. Its derivative is the one that this
/// equation implies, by all that `residual` captures. That takes the residual's Jacobian as a dense matrix.
template <class Residual, class Solve> auto root(Residual &&residual, Solve &&solve) {
  using namespace detail;
  auto x = detail::detached_point(detail::solved(solve));
  if (const int order = __enzyme_order(0)) {
    const Factors<Scalar<decltype(x)>> factors(enzyme::jacobian<Forward>(residual, x));
    for (int step = 0; step < order; step++) {
      const auto change = factors.solve(detail::slope_of(residual, x));
      for (std::size_t i = 0; i < detail::size_of(x); i++)
        detail::data_of(x)[i] -= detail::data_of(change)[i];
    }
  }
  return x;
}

/// The same for a large system. `solve_linear(x, b)` returns the `y` with `J y = b`, where `J` is the residual's
/// Jacobian at `x`. It need not be exact, because it is applied until the derivative has converged to the tolerance.
template <class Residual, class Solve, class SolveLinear>
auto root(Residual &&residual, Solve &&solve, SolveLinear &&solve_linear, double tolerance = 1e-10) {
  using namespace detail;
  const auto solution = detail::detached_point(detail::solved(solve));
  using X = std::decay_t<decltype(solution)>;
  const std::size_t n = detail::size_of(solution);
  X x = solution;
  // The program takes no step of this loop, and its derivative as many as it needs.
  while (__enzyme_order(0) < 0) {
    __enzyme_steady_state(tolerance);
    // An iterative solver would do nothing for zeros. So it gets an arbitrary vector, with and without their
    // derivatives.
    const X plain = tabulate<X>(n, [](std::size_t i) { return Scalar<X>(i * 2654435761u % 1021) / 1021 + 1; });
    X sloped = detail::slope_of(residual, x);
    for (std::size_t i = 0; i < n; i++)
      detail::data_of(sloped)[i] += detail::data_of(plain)[i];
    const X with = solve_linear(solution, sloped), without = solve_linear(solution, plain);
    for (std::size_t i = 0; i < n; i++)
      detail::data_of(x)[i] -= detail::data_of(with)[i] - detail::data_of(without)[i];
  }
  return x;
}

} // namespace enzyme

#endif
