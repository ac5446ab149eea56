// A variant holds an integer or a double in the same bytes, and is visited through a table.
#include <variant>
#include <vector>
#include "../gradient_check.h"

static double variants(double *x, int n) {
  std::vector<std::variant<int, double>> factors;
  for (int i = 0; i < n; i++) i % 3 ? factors.emplace_back(x[i]) : factors.emplace_back(i + 1);
  double product = 1;
  for (const auto &factor : factors) std::visit([&](auto value) { product *= value; }, factor);
  return product;
}
CHECK_GRADIENT(variants)

int main() { return 0; }
