// `enzyme::autodiff`, and the checks that keep its misuse to one short message.
#ifndef ENZYME_CC_DETAIL_AUTODIFF_H
#define ENZYME_CC_DETAIL_AUTODIFF_H

#include "request.h"
#include "tuple.h"

namespace enzyme {
namespace detail {

/// Stands for the activity of the result, where the caller names none.
struct Deduced {};

template <class F, class... Wrapper> using ResultOf = std::decay_t<std::invoke_result_t<F &, TypeIn<Wrapper> &...>>;

/// An argument, with room for its gradient if it is `Active`.
template <class Wrapper> struct Argument {
  Wrapper &wrapper;

  Operands operands() {
    if constexpr (is_duplicated<Wrapper>)
      return {untyped(address_of(wrapper.value)), untyped(address_of(wrapper.shadow))};
    else
      return {untyped(address_of(wrapper.value)), nullptr};
  }
};

template <class T> struct Argument<Active<T>> {
  Active<T> &wrapper;
  Slot<T> gradient{};

  Operands operands() { return {untyped(address_of(wrapper.value)), untyped(address_of(gradient.value))}; }
};

template <class... T> tuple<T...> gradients(tuple<T...> found) { return found; }

template <class... T, std::size_t... Index, class Last>
tuple<T..., Last> append(tuple<T...> found, std::index_sequence<Index...>, Last last) {
  return {get<Index>(found)..., last};
}

/// Adds the gradients of the `Active` arguments to those found so far.
template <class... T, class First, class... Rest>
auto gradients(tuple<T...> found, Argument<First> &first, Argument<Rest> &...rest) {
  if constexpr (activity_of<First> == Activity::Active)
    return gradients(append(found, std::index_sequence_for<T...>(), first.gradient.take()), rest...);
  else
    return gradients(found, rest...);
}

template <Activity OfResult, class F, class... Wrapper> auto forward_mode(F *f, Argument<Wrapper>... arguments) {
  using Result = ResultOf<F, Wrapper...>;
  if constexpr (std::is_void_v<Result>) {
    differentiate<true, void, Activity::Const, Wrapper...>(f, {{}, arguments.operands()...});
    return tuple<>();
  } else {
    Slot<Result> primal, tangent;
    constexpr Activity marked = OfResult == Activity::Const ? Activity::Const : Activity::Duplicated;
    differentiate<true, Result, marked, Wrapper...>(
        f, {{__builtin_addressof(primal.value), __builtin_addressof(tangent.value)}, arguments.operands()...});
    Result value = primal.take();
    if constexpr (OfResult == Activity::Const)
      return tuple<Result>(std::move(value));
    else if constexpr (OfResult == Activity::Duplicated)
      return tuple<Result, Result>(std::move(value), tangent.take());
    else
      return tuple<Result>(tangent.take());
  }
}

template <bool WithPrimal, Activity OfResult, class F, class... Wrapper>
auto reverse_mode(F *f, Argument<Wrapper>... arguments) {
  using Result = ResultOf<F, Wrapper...>;
  using Gradients = decltype(gradients(tuple<>(), arguments...));
  if constexpr (std::is_void_v<Result> || (OfResult == Activity::Const && !WithPrimal)) {
    differentiate<false, void, Activity::Const, Wrapper...>(f, {{}, arguments.operands()...});
    return tuple<Gradients>(gradients(tuple<>(), arguments...));
  } else {
    Slot<Result> primal, seed;
    if constexpr (OfResult == Activity::Active)
      seed.value = 1;
    differentiate<false, Result, OfResult, Wrapper...>(
        f, {{__builtin_addressof(primal.value), __builtin_addressof(seed.value)}, arguments.operands()...});
    if constexpr (WithPrimal)
      return tuple<Gradients, Result>(gradients(tuple<>(), arguments...), primal.take());
    else
      return tuple<Gradients>(gradients(tuple<>(), arguments...));
  }
}

template <class Mode, class Returned, class Result> constexpr Activity activity_of_result() {
  if (std::is_void_v<Result>)
    return Activity::Const;
  if (!std::is_same_v<Returned, Deduced>)
    return activity_of<Returned>;
  if (std::is_integral_v<Result> || std::is_enum_v<Result>)
    return Activity::Const;
  return std::is_same_v<Mode, Forward> ? Activity::DuplicatedNoNeed : Activity::Active;
}

template <class Wrapper> constexpr bool is_plain_if_active() {
  return activity_of<Wrapper> != Activity::Active || std::is_trivially_copyable_v<TypeIn<Wrapper>>;
}

enum class Misuse { None, Mode, Unwrapped, Call, ActiveForward, ActiveOwner, LostShadow, ForwardResult, ReverseResult };

/// The first mistake in a call. Later checks would only repeat it, at greater length.
template <class Mode, class Returned, class F, class... Wrapper> constexpr Misuse misuse() {
  constexpr bool is_forward = std::is_same_v<Mode, Forward>;
  if constexpr (!is_forward && !std::is_same_v<Mode, Reverse> && !std::is_same_v<Mode, ReverseWithPrimal>) {
    return Misuse::Mode;
  } else if constexpr (((activity_of<Wrapper> == Activity::Unknown) || ...)) {
    return Misuse::Unwrapped;
  } else if constexpr (std::is_member_pointer_v<F> || !std::is_invocable_v<F &, TypeIn<Wrapper> &...>) {
    return Misuse::Call;
  } else {
    using Result = ResultOf<F, Wrapper...>;
    Activity result = activity_of_result<Mode, Returned, Result>();
    if (is_forward && ((activity_of<Wrapper> == Activity::Active) || ...))
      return Misuse::ActiveForward;
    if (is_forward)
      return result == Activity::Active || result == Activity::Unknown ? Misuse::ForwardResult : Misuse::None;
    if (!(is_plain_if_active<Wrapper>() && ...))
      return Misuse::ActiveOwner;
    if (((is_duplicated<Wrapper> && !is_indirect<Wrapper>) || ...))
      return Misuse::LostShadow;
    bool has_seed = result == Activity::Active && std::is_floating_point_v<Result>;
    return has_seed || result == Activity::Const ? Misuse::None : Misuse::ReverseResult;
  }
}

template <Misuse Found> constexpr bool is_sound() {
  static_assert(Found != Misuse::Mode, "the mode must be enzyme::Forward, Reverse or ReverseWithPrimal");
  static_assert(Found != Misuse::Unwrapped,
                "wrap each argument in enzyme::Const, Active, Duplicated or DuplicatedNoNeed");
  static_assert(Found != Misuse::Call, "the function cannot be called with these arguments");
  static_assert(Found != Misuse::ActiveForward, "forward mode needs a tangent; use enzyme::Duplicated, not Active");
  static_assert(Found != Misuse::ActiveOwner,
                "enzyme::Active takes numbers and plain structs; use enzyme::Duplicated<T &>");
  static_assert(Found != Misuse::LostShadow,
                "a copy cannot receive a gradient; use enzyme::Active, or Duplicated of a pointer or a reference");
  static_assert(Found != Misuse::ForwardResult,
                "in forward mode, the result is enzyme::Const, Duplicated or DuplicatedNoNeed");
  static_assert(Found != Misuse::ReverseResult,
                "in reverse mode, the result is an Active floating-point number, or enzyme::Const");
  return Found == Misuse::None;
}

} // namespace detail

/// Differentiates the call `f(arguments...)`. `Returned` is the activity of its result, such as `Duplicated<double>`.
///
/// Reverse mode gives `{{gradients of the Active arguments...}}`, and `ReverseWithPrimal` the value after them.
/// Forward mode gives `{tangent}`, or `{value, tangent}` for a `Duplicated` result, or `{value}` for a `Const` one.
template <class Mode, class Returned = detail::Deduced, class F, class... Wrapper>
auto autodiff(F &&f, Wrapper... arguments) {
  using namespace detail;
  if constexpr (is_sound<misuse<Mode, Returned, Callee<F>, Wrapper...>()>()) {
    constexpr Activity result = activity_of_result<Mode, Returned, ResultOf<Callee<F>, Wrapper...>>();
    if constexpr (std::is_same_v<Mode, Forward>)
      return forward_mode<result>(detail::address_of(f), Argument<Wrapper>{arguments}...);
    else
      return reverse_mode<std::is_same_v<Mode, ReverseWithPrimal>, result>(detail::address_of(f),
                                                                           Argument<Wrapper>{arguments}...);
  }
}

} // namespace enzyme

#endif
