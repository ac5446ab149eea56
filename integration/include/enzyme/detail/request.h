// Turns wrapped arguments into one call of an entry point.
//
// The function that is differentiated is an adapter that takes only addresses, the result's among them. So no
// request depends on how the ABI passes the user's types.
#ifndef ENZYME_CC_DETAIL_REQUEST_H
#define ENZYME_CC_DETAIL_REQUEST_H

#include "../enzyme.h"
#include "activity.h"
#include <cstddef>
#include <new>

namespace enzyme::detail {

/// What a pointer to the function or the function object points to.
template <class F> using Callee = std::remove_pointer_t<std::remove_reference_t<F>>;

/// A pointer stands for itself, and anything else travels by address.
template <class T> constexpr auto *address_of(T &value) {
  if constexpr (std::is_pointer_v<T>)
    return value;
  else
    return __builtin_addressof(value);
}

template <class T> using Address = std::remove_pointer_t<std::remove_reference_t<T>> *;

template <class T> constexpr decltype(auto) value_at(Address<T> &address) {
  if constexpr (std::is_pointer_v<std::remove_reference_t<T>>)
    return (address);
  else
    return *address;
}

template <class T> void *untyped(T *pointer) { return (void *)pointer; }

template <class F, class Result, class... T> void adapter(F *f, Result *result, Address<T>... arguments) {
  if constexpr (std::is_void_v<Result>)
    (void)(*f)(value_at<T>(arguments)...);
  else
    ::new (result) Result((*f)(value_at<T>(arguments)...));
}

/// The adapter's address. For a plain function it depends on `f`, which makes the compiler serve the request at the
/// call that names the function. The derivative then calls `f` directly, and not every function of its type.
template <auto Adapter, class F> void *subject(F *f) { return std::is_function_v<F> && !f ? nullptr : (void *)Adapter; }

/// Zeroed room for a value that the request writes.
template <class T> struct Slot {
  union {
    T value;
  };
  Slot() { __builtin_memset(untyped(__builtin_addressof(value)), 0, sizeof(T)); }
  ~Slot() {}

  T take() {
    T taken(std::move(value));
    value.~T();
    return taken;
  }
};

/// The addresses of an argument or a result. A constant has no shadow.
struct Operands {
  void *primal, *shadow;
};

/// A request lists a marker, a primal and perhaps a shadow for each argument. They are numbered from `3 * argument`.
enum Part : std::size_t { marker_part, primal_part, shadow_part, part_count };

template <Activity... Kind> struct Layout {
  static constexpr Activity activities[] = {Kind...};
  static constexpr std::size_t size = ((Kind == Activity::Const ? 2 : 3) + ...);

  static constexpr std::size_t number_at(std::size_t position) {
    for (std::size_t number = 0;; number++) {
      bool is_absent = number % part_count == shadow_part && activities[number / part_count] == Activity::Const;
      if (!is_absent && position-- == 0)
        return number;
    }
  }

  template <std::size_t Position> static constexpr std::size_t argument = number_at(Position) / part_count;
  template <std::size_t Position> static constexpr std::size_t part = number_at(Position) % part_count;
  template <std::size_t Position>
  static constexpr void *marker = activities[argument<Position>] == Activity::Const              ? &enzyme_const
                                  : activities[argument<Position>] == Activity::DuplicatedNoNeed ? &enzyme_dupnoneed
                                                                                                 : &enzyme_dup;
};

/// A marker must stand in the call itself. Clang folds these constant conditions even at `-O0`, so each one does.
#define ENZYME_CC_OPERAND(Position)                                                                                    \
  (List::template part<Position> == marker_part   ? List::template marker<Position>                                    \
   : List::template part<Position> == primal_part ? operands[List::template argument<Position>].primal                 \
                                                  : operands[List::template argument<Position>].shadow)

template <bool IsForward, auto Adapter, class List, class F, std::size_t... Position>
void request(F *f, const Operands *operands, std::index_sequence<Position...>) {
  if constexpr (IsForward)
    __enzyme_fwddiff_void(subject<Adapter>(f), &enzyme_const, f, ENZYME_CC_OPERAND(Position)...);
  else
    __enzyme_autodiff_void(subject<Adapter>(f), &enzyme_const, f, ENZYME_CC_OPERAND(Position)...);
}

#undef ENZYME_CC_OPERAND

/// Differentiates `f`. The operands of its result come before those of its arguments.
template <bool IsForward, class Result, Activity OfResult, class... Wrapper, class F>
void differentiate(F *f, const Operands (&operands)[1 + sizeof...(Wrapper)]) {
  using List = Layout<OfResult, activity_of<Wrapper>...>;
  request<IsForward, adapter<F, Result, TypeIn<Wrapper>...>, List>(f, operands, std::make_index_sequence<List::size>());
}

} // namespace enzyme::detail

#endif
