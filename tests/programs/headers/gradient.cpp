// enzyme::gradient over numbers and each kind of container.
// flags: -std=c++20 -Wall -Wextra -Wpedantic -Werror
#include "check.h"
#include <cmath>
#include <enzyme/enzyme>
#include <span>

static double ends(std::span<const double> x) { return x.front() * x.back(); }
static double overwrites(double *x) { return x[0] *= x[1]; }

int main() {
  CHECK_CLOSE(enzyme::gradient([](double x) { return std::sin(x); }, 0.5), std::cos(0.5), 1e-15);

  // What the closure holds is constant, even where it is the point itself.
  const std::vector<double> x{1, 2, 3};
  auto dot = [&x](const std::vector<double> &y) {
    double sum = 0;
    for (std::size_t i = 0; i < y.size(); i++)
      sum += x[i] * y[i];
    return sum;
  };
  CHECK(enzyme::gradient(dot, x) == x);
  CHECK(enzyme::gradient(dot, std::vector<double>()).empty());
  CHECK(enzyme::gradient(ends, std::span(x)) == (std::vector<double>{3, 0, 1}));

  auto product = [](const auto &y) { return y[0] * y[1]; };
  CHECK(enzyme::gradient(product, std::array{2.0f, 5.0f}) == (std::array{5.0f, 2.0f}));
  double plain[] = {2, 5};
  CHECK(enzyme::gradient(product, std::span(plain)) == (std::vector<double>{5, 2}));
  CHECK(enzyme::gradient(overwrites, plain) == (std::array{5.0, 2.0}) && plain[0] == 2);
}
