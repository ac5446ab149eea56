// Sparse Jacobians and Hessians, from one loop over columns that the compiler inverts.
//
// The token is null unless it has done so, and has proved that the views act as memory would. The columns are then
// computed one by one, in real memory.
#ifndef ENZYME_CC_DETAIL_SPARSE_DERIVATIVES_H
#define ENZYME_CC_DETAIL_SPARSE_DERIVATIVES_H

#include "request.h"
#include "sparse_matrix.h"
#include <iterator>
#include <memory>

extern "C" void *__enzyme_sparse_token() noexcept;
extern "C" void *__enzyme_todense_guarded(void *token, ...) noexcept;

namespace enzyme {
namespace detail {

template <class X> using ElementOf = std::decay_t<decltype(*std::data(std::declval<const X &>()))>;

template <class T> T load_unit(std::size_t offset, std::ptrdiff_t col) {
  return offset / sizeof(T) == std::size_t(col);
}
template <class T> void store_unit(T, std::size_t, std::ptrdiff_t) {}
template <class T> T load_sink(std::size_t, std::ptrdiff_t, Assembly<T> *) { return 0; }

/// A store that overwrites an output first stores into the column -1.
template <class T>
__attribute__((enzyme_sparse_accumulate)) void store_sink(T value, std::size_t offset, std::ptrdiff_t col,
                                                          Assembly<T> *assembly) {
  if (col < 0)
    assembly->clear(offset / sizeof(T));
  else
    assembly->add(offset / sizeof(T), std::size_t(col), value);
}

template <class F, class T> void write_outputs(F *f, const T *__restrict x, T *__restrict y) { (*f)(x, y); }

template <class F, class T> T energy_at(F *f, const T *x) { return (*f)(x); }

template <class F, class T> void add_gradient(F *f, const T *__restrict x, T *__restrict y) {
  __enzyme_autodiff_void((void *)energy_at<F, T>, enzyme_const, f, enzyme_dup, x, y);
}

/// The Jacobian of `Map`, whose outputs start as zero.
template <auto Map, class F, class T> bool fill(SparseMatrix<T> &matrix, F *f, const T *x, std::size_t size) {
  const std::size_t rows = matrix.rows();
  const auto cols = std::ptrdiff_t(matrix.cols());
  require(size == matrix.cols(), "the point and the matrix differ in size");
  Assembly<T> assembly(matrix);
  const std::unique_ptr<T[]> outputs(new T[rows]);
  T *const y = outputs.get();
  if (void *token = __enzyme_sparse_token()) {
    for (std::ptrdiff_t col = 0; col < cols; col++) {
      void *unit = __enzyme_todense_guarded(token, load_unit<T>, store_unit<T>, col);
      void *sink = __enzyme_todense_guarded(token, load_sink<T>, store_sink<T>, col, &assembly);
      __enzyme_fwddiff_void(subject<Map>(f), enzyme_const, f, enzyme_dup, x, unit, enzyme_dupnoneed, y, sink);
    }
    return assembly.finish();
  }
  std::vector<T> dx(size), dy(rows);
  for (std::size_t col = 0; col < size; col++) {
    std::fill_n(y, rows, T(0));
    dx[col] = 1;
    __enzyme_fwddiff_void(subject<Map>(f), enzyme_const, f, enzyme_dup, x, dx.data(), enzyme_dupnoneed, y, dy.data());
    dx[col] = 0;
    for (std::size_t row = 0; row < rows; dy[row++] = 0)
      if (dy[row] != 0)
        assembly.add(row, col, dy[row]);
  }
  return assembly.finish();
}

} // namespace detail

/// Gives `jacobian` the values at `x`. Returns false if its pattern had to grow.
template <class T, class F, class X> bool refill_jacobian(SparseMatrix<T> &jacobian, F &&f, const X &x) {
  using namespace detail;
  constexpr bool fits = std::is_invocable_v<Callee<F> &, const T *, T *>;
  static_assert(fits, "the function must take pointers to its inputs and to its outputs");
  if constexpr (fits)
    return detail::fill<write_outputs<Callee<F>, T>>(jacobian, detail::address_of(f), std::data(x),
                                                     std::size_t(std::size(x)));
}

/// Gives `hessian` the values at `x`. Returns false if its pattern had to grow.
template <class T, class F, class X> bool refill_hessian(SparseMatrix<T> &hessian, F &&f, const X &x) {
  using namespace detail;
  constexpr bool fits = std::is_invocable_r_v<T, Callee<F> &, const T *>;
  static_assert(fits, "the function must take a pointer to its inputs, and return a number");
  require(hessian.rows() == hessian.cols(), "a Hessian must be square");
  if constexpr (fits)
    return detail::fill<add_gradient<Callee<F>, T>>(hessian, detail::address_of(f), std::data(x),
                                                    std::size_t(std::size(x)));
}

/// The Jacobian at `x` of `f(inputs, outputs)`, which has `rows` outputs. They start as zero.
template <class F, class X> auto sparse_jacobian(F &&f, const X &x, std::size_t rows) {
  SparseMatrix<detail::ElementOf<X>> jacobian(rows, std::size_t(std::size(x)));
  enzyme::refill_jacobian(jacobian, f, x);
  return jacobian;
}

/// The Hessian at `x` of `f(inputs)`, with both its triangles.
template <class F, class X> auto sparse_hessian(F &&f, const X &x) {
  const auto size = std::size_t(std::size(x));
  SparseMatrix<detail::ElementOf<X>> hessian(size, size);
  enzyme::refill_hessian(hessian, f, x);
  return hessian;
}

} // namespace enzyme

#endif
