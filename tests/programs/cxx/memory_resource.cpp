// A container takes its memory from a polymorphic resource of the program's own.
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

CHECK_GRADIENT(in_an_arena)

int main() {}
