// The modes, and the wrappers that say how an argument or a result takes part in a derivative.
#ifndef ENZYME_CC_DETAIL_ACTIVITY_H
#define ENZYME_CC_DETAIL_ACTIVITY_H

#include <type_traits>
#include <utility>

namespace enzyme {

struct Forward {};
template <bool WithPrimal = false> struct ReverseMode {};
using Reverse = ReverseMode<false>;
using ReverseWithPrimal = ReverseMode<true>;

/// No derivative.
template <class T> struct Const {
  T value;
  constexpr Const(T primal) : value(std::forward<T>(primal)) {}
};

/// A value whose gradient is a result of reverse mode.
template <class T> struct Active {
  static_assert(!std::is_reference_v<T> && !std::is_pointer_v<T>,
                "enzyme::Active takes a value; use enzyme::Duplicated for a pointer or a reference");
  static_assert(!std::is_integral_v<T>, "an integer has no derivative; use enzyme::Const");

  T value;
  constexpr Active(T primal) : value(std::forward<T>(primal)) {}
};

/// A primal with its tangent, or with the shadow that its gradient is added to.
template <class T> struct Duplicated {
  T value, shadow;
  constexpr Duplicated(T primal, T derivative) : value(std::forward<T>(primal)), shadow(std::forward<T>(derivative)) {}
};

/// The same, where the caller does not need what the function writes to the primal.
template <class T> struct DuplicatedNoNeed {
  T value, shadow;
  constexpr DuplicatedNoNeed(T primal, T derivative)
      : value(std::forward<T>(primal)), shadow(std::forward<T>(derivative)) {}
};

template <class T> Const(T) -> Const<T>;
template <class T> Active(T) -> Active<T>;
template <class T> Duplicated(T, T) -> Duplicated<T>;
template <class T> Duplicated(const T *, T *) -> Duplicated<const T *>;
template <class T> DuplicatedNoNeed(T, T) -> DuplicatedNoNeed<T>;
template <class T> DuplicatedNoNeed(const T *, T *) -> DuplicatedNoNeed<const T *>;

namespace detail {

enum class Activity { Unknown, Const, Active, Duplicated, DuplicatedNoNeed };

template <Activity Kind, class T> struct Wraps {
  static constexpr Activity activity = Kind;
  using Type = T;
};

template <class T> struct Unwrap : Wraps<Activity::Unknown, T> {};
template <class T> struct Unwrap<Const<T>> : Wraps<Activity::Const, T> {};
template <class T> struct Unwrap<Active<T>> : Wraps<Activity::Active, T> {};
template <class T> struct Unwrap<Duplicated<T>> : Wraps<Activity::Duplicated, T> {};
template <class T> struct Unwrap<DuplicatedNoNeed<T>> : Wraps<Activity::DuplicatedNoNeed, T> {};

template <class Wrapper> using TypeIn = typename Unwrap<Wrapper>::Type;
template <class Wrapper> constexpr Activity activity_of = Unwrap<Wrapper>::activity;

template <class Wrapper>
constexpr bool is_duplicated =
    activity_of<Wrapper> == Activity::Duplicated || activity_of<Wrapper> == Activity::DuplicatedNoNeed;

/// Whether the wrapper refers to the caller's memory, and does not hold a copy.
template <class Wrapper>
constexpr bool is_indirect = std::is_pointer_v<TypeIn<Wrapper>> || std::is_reference_v<TypeIn<Wrapper>>;

} // namespace detail
} // namespace enzyme

#endif
