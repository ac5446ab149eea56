// The tuple in which `enzyme::autodiff` gives its results.
//
// Unlike `std::tuple`, it lays its elements out in order, so it can be the result type of an entry point too.
#ifndef ENZYME_CC_DETAIL_TUPLE_H
#define ENZYME_CC_DETAIL_TUPLE_H

#include <cstddef>
#include <type_traits>
#include <utility>

namespace enzyme {
namespace detail {

template <std::size_t Index, class T> struct Element {
  T value;
};

template <class Indices, class... T> struct Elements;
template <std::size_t... Index, class... T>
struct Elements<std::index_sequence<Index...>, T...> : Element<Index, T>... {};

template <std::size_t Index, class T> T type_at(const Element<Index, T> &);

} // namespace detail

template <class... T> struct tuple : detail::Elements<std::index_sequence_for<T...>, T...> {
  tuple() = default;
  template <bool HasElements = sizeof...(T) != 0, class = std::enable_if_t<HasElements>>
  constexpr tuple(T... values) : detail::Elements<std::index_sequence_for<T...>, T...>{{std::forward<T>(values)}...} {}
};
template <class... T> tuple(T...) -> tuple<T...>;

template <std::size_t Index, class T> constexpr T &get(detail::Element<Index, T> &element) { return element.value; }
template <std::size_t Index, class T> constexpr const T &get(const detail::Element<Index, T> &element) {
  return element.value;
}
/// By value, so that `auto &&x = get<0>(autodiff(...))` does not dangle.
template <std::size_t Index, class T> constexpr T get(detail::Element<Index, T> &&element) {
  return std::forward<T>(element.value);
}

} // namespace enzyme

template <class... T>
struct std::tuple_size<enzyme::tuple<T...>> : std::integral_constant<std::size_t, sizeof...(T)> {};

template <std::size_t Index, class... T> struct std::tuple_element<Index, enzyme::tuple<T...>> {
  using type = decltype(enzyme::detail::type_at<Index>(std::declval<enzyme::tuple<T...>>()));
};

#endif
