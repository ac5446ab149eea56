// Gradients, Jacobians, Hessians and Hessian-vector products in one line.
//
// The requests are made on plain arrays of coordinates. Each evaluation builds the caller's container anew from
// them, so no container needs a shadow, and a function may overwrite its argument.
#ifndef ENZYME_CC_DETAIL_DERIVATIVES_H
#define ENZYME_CC_DETAIL_DERIVATIVES_H

#include "points.h"
#include "request.h"
#include <cstdio>
#include <cstdlib>

namespace enzyme {

/// A dense matrix, stored row by row.
template <class T> class Matrix {
public:
  Matrix(std::size_t rows, std::size_t cols) : rows_(rows), cols_(cols), entries_(rows * cols) {}

  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  T *data() { return entries_.data(); }
  const T *data() const { return entries_.data(); }
  T *operator[](std::size_t row) { return data() + row * cols_; }
  const T *operator[](std::size_t row) const { return data() + row * cols_; }
  T &operator()(std::size_t row, std::size_t col) { return (*this)[row][col]; }
  const T &operator()(std::size_t row, std::size_t col) const { return (*this)[row][col]; }

private:
  std::size_t rows_, cols_;
  std::vector<T> entries_;
};

namespace detail {

template <class F, class X> using ValueOf = std::decay_t<std::invoke_result_t<F &, Presented<X>>>;

template <class F, class X, class T = Scalar<X>> auto evaluate(F *f, const T *x, std::size_t n) {
  Owner<X> copy = tabulate<X>(n, [x](std::size_t i) { return x[i]; });
  auto &&argument = present<X>(copy);
  if constexpr (std::is_same_v<ValueOf<F, X>, Owner<ValueOf<F, X>>>)
    return (*f)(argument);
  else
    return detail::copy_of((*f)(argument));
}

/// These two map the `n` coordinates at `x` to the `m` at `y`.
template <class F, class X, class T = Scalar<X>>
void write_value(F *f, const T *x, std::size_t n, T *y, std::size_t m) {
  auto value = evaluate<F, X>(f, x, n);
  for (std::size_t i = 0; i < m && i < detail::size_of(value); i++)
    y[i] = static_cast<T>(detail::data_of(value)[i]);
}

template <class F, class X, class T = Scalar<X>>
void write_gradient(F *f, const T *x, std::size_t n, T *y, std::size_t m) {
  for (std::size_t i = 0; i < m; i++)
    y[i] = 0;
  __enzyme_autodiff_void((void *)evaluate<F, X>, enzyme_const, f, enzyme_dup, x, y, enzyme_const, n);
}

/// How many columns of a Jacobian one sweep gives.
constexpr std::size_t lanes = 4;

/// The `m` by `n` Jacobian of such a map.
template <auto Map, class F, class T> Matrix<T> jacobian_of(F *f, const T *x, std::size_t n, std::size_t m) {
  Matrix<T> jacobian(m, n), dx(lanes, n), dy(lanes, m);
  std::vector<T> y(m);
  for (std::size_t first = 0; first < n; first += lanes) {
    const std::size_t count = n - first < lanes ? n - first : lanes;
    for (std::size_t lane = 0; lane < count; lane++)
      dx(lane, first + lane) = 1;
    __enzyme_fwddiff_void(subject<Map>(f), enzyme_width, int(lanes), enzyme_const, f, //
                          enzyme_dupv, n * sizeof(T), x, dx.data(), enzyme_const, n,  //
                          enzyme_dupv, m * sizeof(T), y.data(), dy.data(), enzyme_const, m);
    for (std::size_t lane = 0; lane < count; lane++) {
      dx(lane, first + lane) = 0;
      for (std::size_t row = 0; row < m; row++)
        jacobian(row, first + lane) = dy(lane, row);
    }
  }
  return jacobian;
}

/// Whether `f` maps an `X` to a number, or else to any point. Says why if it does not.
template <class F, class X, bool ToNumber> constexpr bool is_map() {
  constexpr bool takes_point = is_point<X>();
  static_assert(takes_point, "the point must be a floating-point number, or a contiguous container of them");
  if constexpr (takes_point) {
    constexpr bool is_callable = std::is_invocable_v<F &, Presented<X>>;
    static_assert(is_callable, "the function cannot be called with the point as its only argument");
    if constexpr (is_callable) {
      constexpr bool gives_point = is_point<ValueOf<F, X>>();
      constexpr bool has_shape = !ToNumber || !gives_point || std::is_floating_point_v<ValueOf<F, X>>;
      static_assert(gives_point, "the function must return a floating-point value");
      static_assert(has_shape, "the function returns a container; use enzyme::jacobian");
      return gives_point && has_shape;
    }
  }
  return false;
}

} // namespace detail

/// The gradient of `f` at `x`, in the shape of `x`.
template <class F, class X> auto gradient(F &&f, const X &x) {
  using namespace detail;
  if constexpr (is_map<Callee<F>, X, true>()) {
    const std::size_t n = detail::size_of(x);
    Owner<X> point = detail::copy_of(x), result = zeros<X>(n);
    Callee<F> *callee = detail::address_of(f);
    __enzyme_autodiff_void(subject<evaluate<Callee<F>, X>>(callee), enzyme_const, callee, //
                           enzyme_dup, detail::data_of(point), detail::data_of(result), enzyme_const, n);
    return result;
  }
}

/// The Jacobian of `f` at `x`: a row for each output, and a column for each input.
template <class F, class X> auto jacobian(F &&f, const X &x) {
  using namespace detail;
  if constexpr (is_map<Callee<F>, X, false>()) {
    const Owner<X> point = detail::copy_of(x);
    const auto *coordinates = detail::data_of(point);
    const std::size_t n = detail::size_of(x);
    const std::size_t m = detail::size_of(evaluate<Callee<F>, X>(detail::address_of(f), coordinates, n));
    return jacobian_of<write_value<Callee<F>, X>>(detail::address_of(f), coordinates, n, m);
  }
}

/// The Hessian of `f` at `x` times `direction`, in the shape of `x`. The Hessian itself is never formed.
template <class F, class X, class V> auto hvp(F &&f, const X &x, const V &direction) {
  using namespace detail;
  constexpr bool has_direction = is_point<V>();
  static_assert(has_direction, "the direction must be a floating-point number, or a contiguous container of them");
  if constexpr (has_direction && is_map<Callee<F>, X, true>()) {
    const std::size_t n = detail::size_of(x);
    if (detail::size_of(direction) != n) {
      std::fputs("enzyme::hvp: the point and the direction differ in size\n", stderr);
      std::abort();
    }
    const Owner<V> given = detail::copy_of(direction);
    Owner<X> point = detail::copy_of(x), slope = zeros<X>(n), product = zeros<X>(n);
    Owner<X> along = tabulate<X>(n, [&](std::size_t i) { return static_cast<Scalar<X>>(detail::data_of(given)[i]); });
    Callee<F> *callee = detail::address_of(f);
    __enzyme_fwddiff_void(subject<write_gradient<Callee<F>, X>>(callee), enzyme_const, callee, //
                          enzyme_dup, detail::data_of(point), detail::data_of(along), enzyme_const, n, enzyme_dup,
                          detail::data_of(slope), detail::data_of(product), enzyme_const, n);
    return product;
  }
}

/// The Hessian of `f` at `x`, which is a number if `x` is one.
template <class F, class X> auto hessian(F &&f, const X &x) {
  using namespace detail;
  if constexpr (std::is_floating_point_v<X>) {
    return enzyme::hvp(f, x, X(1));
  } else if constexpr (is_map<Callee<F>, X, true>()) {
    const Owner<X> point = detail::copy_of(x);
    const std::size_t n = detail::size_of(x);
    return jacobian_of<write_gradient<Callee<F>, X>>(detail::address_of(f), detail::data_of(point), n, n);
  }
}

} // namespace enzyme

#endif
