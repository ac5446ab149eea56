// Treats a number and the many kinds of contiguous container alike: as a point with coordinates.
#ifndef ENZYME_CC_DETAIL_POINTS_H
#define ENZYME_CC_DETAIL_POINTS_H

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

namespace enzyme::detail {

template <template <class> class Probe, class X, class = void> constexpr bool has = false;
template <template <class> class Probe, class X> constexpr bool has<Probe, X, std::void_t<Probe<X>>> = true;

template <class X> using Indexed = std::decay_t<decltype((void)std::size(std::declval<X &>()), std::declval<X &>()[0])>;
template <class X> using Resized = decltype(std::declval<X &>().resize(0));
template <class X> using Data = decltype(std::declval<X &>().data());
template <class X> using FixedSize = decltype(std::tuple_size<X>::value);
/// Eigen's name for the vector that holds the value of a view or an expression.
template <class X> using PlainObject = typename X::PlainObject;

template <class X> constexpr bool is_point() {
  if constexpr (has<Indexed, X>)
    return std::is_floating_point_v<Indexed<X>>;
  else
    return std::is_floating_point_v<X>;
}

/// A value of the type that owns a copy of an `X`.
template <class X> auto owner() {
  if constexpr (std::is_array_v<X>)
    return std::array<Indexed<X>, std::extent_v<X>>();
  else if constexpr (has<PlainObject, X>)
    return PlainObject<X>();
  else if constexpr (std::is_floating_point_v<X> || (has<Data, X> && (has<Resized, X> || has<FixedSize, X>)))
    return X();
  else
    return std::vector<Indexed<X>>();
}

/// A class, and no mere alias, keeps the expression out of symbols and messages.
template <class X> struct Point {
  using Owner = decltype(owner<X>());
};
template <class X> using Owner = typename Point<X>::Owner;

template <class X> std::size_t size_of(const X &x) {
  if constexpr (std::is_floating_point_v<X>)
    return 1;
  else
    return static_cast<std::size_t>(std::size(x));
}

template <class X> auto *data_of(X &x) {
  if constexpr (std::is_floating_point_v<X>)
    return &x;
  else
    return x.data();
}

template <class X> using Scalar = std::remove_pointer_t<decltype(data_of(std::declval<Owner<X> &>()))>;

/// The point whose coordinates are `coordinate(0)`, `coordinate(1)` and so on.
template <class X, class Coordinate> Owner<X> tabulate(std::size_t size, Coordinate coordinate) {
  Owner<X> point;
  if constexpr (has<Resized, Owner<X>>)
    point.resize(static_cast<decltype(point.size())>(size));
  for (std::size_t i = 0; i < detail::size_of(point); i++)
    detail::data_of(point)[i] = coordinate(i);
  return point;
}

template <class X> Owner<X> zeros(std::size_t size) {
  return tabulate<X>(size, [](std::size_t) { return Scalar<X>(0); });
}

template <class X> Owner<X> copy_of(const X &x) {
  if constexpr (std::is_same_v<X, Owner<X>> || has<PlainObject, X>)
    return x;
  else
    return tabulate<X>(detail::size_of(x), [&](std::size_t i) { return x[i]; });
}

/// The copy as a function of an `X` expects it: an array as an array, and a view as a view.
template <class X> decltype(auto) present(Owner<X> &copy) {
  if constexpr (std::is_array_v<X>)
    return *reinterpret_cast<X *>(copy.data());
  else if constexpr (!std::is_same_v<X, Owner<X>> && std::is_constructible_v<X, Scalar<X> *, std::size_t>)
    return X(copy.data(), copy.size());
  else
    return (copy);
}

template <class X> using Presented = decltype(present<X>(std::declval<Owner<X> &>())) &;

} // namespace enzyme::detail

#endif
