// A variant's float stays whole beside an integer member, however often it is copied and read.
#include <variant>
#include "../gradient_check.h"

using Number = std::variant<int, double, double *>;

struct Read {
  double operator()(int n) const { return 0.25 * n; }
  double operator()(double u) const { return sin(u); }
  double operator()(double *p) const { return *p; }
};

static double copied_in_a_handler(double *x, int n) {
  Number first = 0.5, second = x;
  try {
    second = x[1];
    if (x[n - 2] > 0) throw n;
  } catch (int) {
    first = second;
  }
  return std::visit(Read(), first) * std::visit(Read(), second);
}
CHECK_GRADIENT(copied_in_a_handler)

static double sometimes_an_integer(double *x, int n) {
  Number first = x[0], second = x[1];
  double total = 0;
  for (int i = 0; i < n; i++) {
    if (x[i] > 1) second = i;
    else if (x[i] < 0) second = x[i];
    total += std::visit(Read(), first) * std::visit(Read(), second);
    if (i % 3) first = second;
    total += std::visit(Read(), second);
  }
  return total;
}
CHECK_GRADIENT(sometimes_an_integer)

int main() { return 0; }
