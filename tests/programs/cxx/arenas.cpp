// Arenas of the program's own: a polymorphic resource, and a vector of doubles that holds records.
// flags: -fno-strict-aliasing
#include <memory_resource>
#include <vector>
#include "../gradient_check.h"

class Arena : public std::pmr::memory_resource {
  alignas(16) char bytes[4096];
  size_t used = 0;

  void *do_allocate(size_t size, size_t) override {
    void *block = bytes + used;
    used += (size + 15) / 16 * 16;
    return block;
  }
  void do_deallocate(void *, size_t, size_t) override {}
  bool do_is_equal(const memory_resource &other) const noexcept override { return this == &other; }
};

static double in_an_arena(double *x, int n) {
  Arena arena;
  std::pmr::vector<double> squares(&arena);
  for (int i = 0; i < n; i++) squares.push_back(x[i] * x[i]);
  double sum = 0;
  for (double square : squares) sum = sum / 2 + sin(square);
  return sum;
}

struct Term {
  double weight, *factor;
};

static double among_doubles(double *x, int n) {
  std::vector<double> storage;
  for (int i = 0; i < n; i++) {
    storage.resize(2 * i + 2);
    new (&storage[2 * i]) Term{x[i] * x[i], &x[i / 2]};
  }
  const std::vector<double> copy = storage;
  double sum = 0;
  for (int i = 0; i < n; i++) {
    Term term;
    memcpy(&term, &copy[2 * i], sizeof term);
    sum += term.weight * *term.factor;
  }
  return sum;
}

CHECK_GRADIENT(in_an_arena)
CHECK_GRADIENT(among_doubles)

int main() {}
