// new, new[], smart pointers and destructors that take part in the computation.
#include <memory>
#include <optional>
#include <tuple>
#include "../gradient_check.h"

template <class T> class Array {
public:
  explicit Array(int size) : size_(size), items_(new T[size]()) {}
  Array(const Array &other) : Array(other.size_) { for (int i = 0; i < size_; i++) items_[i] = other.items_[i]; }
  Array &operator=(Array other) { std::swap(size_, other.size_), std::swap(items_, other.items_); return *this; }
  ~Array() { delete[] items_; }
  T &operator[](int i) { return items_[i]; }
private:
  int size_;
  T *items_;
};

static double copy_and_swap(double *x, int n) {
  Array<double> state(n);
  for (int step = 0; step < 3; step++) {
    Array<double> next = state;
    for (int i = 0; i < n; i++) next[i] += x[i] * std::cos(state[(i + 1) % n]);
    state = next;
  }
  return state[0] * state[4];
}
CHECK_GRADIENT(copy_and_swap)

struct AddsOnExit {
  double value = 1, *total = nullptr;
  ~AddsOnExit() { *total = std::sin(*total) + value * value; }
};

static double array_with_destructors(double *x, int n) {
  double total = 0;
  AddsOnExit last{x[0], &total};
  AddsOnExit *items = new AddsOnExit[n];
  for (int i = 0; i < n; i++) items[i].value = x[i], items[i].total = i % 2 ? &total : x;
  delete[] items;
  return total;
}
CHECK_GRADIENT(array_with_destructors)

static double unique_pointers(double *x, int n) {
  struct Link { double value; std::unique_ptr<Link> next; };
  struct alignas(64) Wide { double value; };
  std::unique_ptr<Link> head;
  for (int i = 0; i < n; i++) head.reset(new Link{std::make_unique<Wide>(Wide{x[i]})->value, std::move(head)});
  double product = 1;
  for (const Link *link = head.get(); link; link = link->next.get()) product = product * link->value + 1;
  return product;
}
CHECK_GRADIENT(unique_pointers)

static NOINLINE std::optional<double> root_of(double v) { return v > 0 ? std::optional(std::sqrt(v)) : std::nullopt; }
static NOINLINE std::tuple<int, double, bool> split(double v) { return {int(v), v - int(v), v < 0}; }
static double optionals_and_tuples(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    const auto [whole, part, negative] = split(x[i]);
    total += root_of(x[i]).value_or(x[0]) * part * (negative ? 2 : whole + 1);
  }
  return total;
}
CHECK_GRADIENT(optionals_and_tuples)

int main() { return 0; }
