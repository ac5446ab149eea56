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

template <class F, class X> void write_number(F *f, const Scalar<X> *x, std::size_t n, ValueOf<F, X> *y) {
  *y = evaluate<F, X>(f, x, n);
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

/// The most directions that one sweep takes.
constexpr std::size_t most_lanes = 4;

/// How many coordinates each point of the type has, or zero if they may differ.
template <class X> constexpr std::size_t fixed_size() {
  if constexpr (std::is_floating_point_v<X>)
    return 1;
  else if constexpr (has<FixedSize, Owner<X>>)
    return std::tuple_size<Owner<X>>::value;
  else
    return 0;
}

/// How many directions a sweep takes, where there is one for each coordinate of an `X`.
template <class X>
constexpr std::size_t lanes_for = fixed_size<X>() && fixed_size<X>() < most_lanes ? fixed_size<X>() : most_lanes;

/// The `m` by `n` Jacobian of such a map, from sweeps that each give some columns, or in reverse mode some rows.
template <auto Map, bool IsForward, std::size_t Lanes, class F, class T>
Matrix<T> jacobian_of(F *f, const T *x, std::size_t n, std::size_t m) {
  Matrix<T> jacobian(m, n), dx(Lanes, n), dy(Lanes, m);
  std::vector<T> y(m);
  Matrix<T> &seeds = IsForward ? dx : dy, &found = IsForward ? dy : dx;
  for (std::size_t first = 0; first < seeds.cols(); first += Lanes) {
    const std::size_t count = seeds.cols() - first < Lanes ? seeds.cols() - first : Lanes;
    for (std::size_t lane = 0; lane < count; lane++)
      seeds(lane, first + lane) = 1;
    if constexpr (IsForward)
      __enzyme_fwddiff_void(subject<Map>(f), enzyme_width, int(Lanes), enzyme_const, f, //
                            enzyme_dupv, n * sizeof(T), x, dx.data(), enzyme_const, n,  //
                            enzyme_dupv, m * sizeof(T), y.data(), dy.data(), enzyme_const, m);
    else
      __enzyme_autodiff_void(subject<Map>(f), enzyme_width, int(Lanes), enzyme_const, f, //
                             enzyme_dupv, n * sizeof(T), x, dx.data(), enzyme_const, n,  //
                             enzyme_dupv, m * sizeof(T), y.data(), dy.data(), enzyme_const, m);
    for (std::size_t lane = 0; lane < count; lane++) {
      seeds(lane, first + lane) = 0;
      for (std::size_t at = 0; at < found.cols(); at++)
        (IsForward ? jacobian(at, first + lane) : jacobian(first + lane, at)) = std::exchange(found(lane, at), T(0));
    }
  }
  return jacobian;
}

/// A row costs about twice as much as a column, and the first sweep of forward mode takes several columns at once.
constexpr bool is_wide(std::size_t n, std::size_t m) { return n > most_lanes && n > 2 * m; }

/// Stands for the mode that suits a Jacobian's shape.
struct ByShape {};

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

/// The pair of `f(x)` and the gradient, from one evaluation.
template <class F, class X> auto value_and_gradient(F &&f, const X &x) {
  using namespace detail;
  if constexpr (is_map<Callee<F>, X, true>()) {
    using Value = ValueOf<Callee<F>, X>;
    const std::size_t n = detail::size_of(x);
    Owner<X> point = detail::copy_of(x), result = zeros<X>(n);
    Value value = 0, seed = 1;
    Callee<F> *callee = detail::address_of(f);
    __enzyme_autodiff_void(subject<write_number<Callee<F>, X>>(callee), enzyme_const, callee, //
                           enzyme_dup, detail::data_of(point), detail::data_of(result), enzyme_const, n, enzyme_dup,
                           &value, &seed);
    return std::pair<Value, Owner<X>>(value, std::move(result));
  }
}

/// The Jacobian of `f` at `x`: a row for each output, and a column for each input. It takes reverse mode if there are
/// far fewer rows than columns, unless `Mode` is `Forward` or `Reverse`.
template <class Mode = detail::ByShape, class F, class X> auto jacobian(F &&f, const X &x) {
  using namespace detail;
  if constexpr (is_map<Callee<F>, X, false>()) {
    const Owner<X> point = detail::copy_of(x);
    const auto *coordinates = detail::data_of(point);
    const std::size_t n = detail::size_of(x);
    const std::size_t m = detail::size_of(evaluate<Callee<F>, X>(detail::address_of(f), coordinates, n));
    using Y = ValueOf<Callee<F>, X>;
    constexpr auto map = write_value<Callee<F>, X>;
    // Where the types settle the mode, only one derivative is compiled.
    constexpr bool is_free = std::is_same_v<Mode, ByShape>;
    static_assert(is_free || std::is_same_v<Mode, Forward> || std::is_same_v<Mode, Reverse>,
                  "the mode must be enzyme::Forward or enzyme::Reverse");
    constexpr std::size_t columns = fixed_size<X>(), rows = fixed_size<Y>();
    if constexpr (std::is_same_v<Mode, Forward> || (is_free && columns && !is_wide(columns, rows)))
      return jacobian_of<map, true, lanes_for<X>>(detail::address_of(f), coordinates, n, m);
    else if constexpr (!is_free || rows == 1 || (columns && rows))
      return jacobian_of<map, false, lanes_for<Y>>(detail::address_of(f), coordinates, n, m);
    else
      return is_wide(n, m) ? jacobian_of<map, false, rows ? lanes_for<Y> : 2>(detail::address_of(f), coordinates, n, m)
                           : jacobian_of<map, true, lanes_for<X>>(detail::address_of(f), coordinates, n, m);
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
    return jacobian_of<write_gradient<Callee<F>, X>, true, lanes_for<X>>(detail::address_of(f), detail::data_of(point),
                                                                         n, n);
  }
}

} // namespace enzyme

#endif
